"""Reads a board's entries, and withdraws one."""

from datetime import UTC

from anyio import from_thread
from sqlalchemy import RowMapping, func, select, update

from relarium.catalogue.tables import diagnoses, entries, revise, tokens
from relarium.catalogue.tokens import Author
from relarium.diagnosis import Diagnosis
from relarium.errors import NotFoundError
from relarium.records import Entry
from relarium.standings import Board
from relarium_webapp.boards import BoardVersion, at_version, find_board
from relarium_webapp.ranking.board import read_standings
from relarium_webapp.ranking.tries import read_order
from relarium_webapp.refusals import ForbiddenError
from relarium_webapp.site import Site

_STANDING = entries.c.withdrawn_at.is_(None)
_RECORDS = select(
    *(column for column in entries.c if column is not entries.c.losses),
    tokens.c.name.label("author"),
).join_from(entries, tokens)


def scoreboard(site: Site, board: BoardVersion, base_url: str) -> Board:
    ranks = read_order(site, board).entry_ranks
    here = _RECORDS.where(entries.c.board == board.name, entries.c.version == board.version)
    rows = {row["id"]: row for row in site.read(here)}
    listed = [_entry(rows[n], rank, base_url) for n, rank in ranks.items()]
    return Board(**dict(read_standings(site, board)), entries=tuple(listed))


def find_entry(site: Site, number: int, base_url: str) -> tuple[Entry, BoardVersion]:
    row = _row(site, number)
    board = at_version(site, find_board(site, row["board"]), row["version"])
    if row["withdrawn_at"] is not None:
        raise NotFoundError(f"Entry {number} was withdrawn by its author.")
    if number not in read_order(site, board).entry_ranks:
        # It was stored after this request began, perhaps by this very request.
        from_thread.run(site.revisions.refresh)
    return _entry(row, read_order(site, board).entry_ranks.get(number), base_url), board


def find_diagnosis(site: Site, number: int) -> Diagnosis | None:
    """A self-reported score has none."""
    stored = select(diagnoses.c.record).join_from(diagnoses, entries)
    rows = site.read(stored.where(entries.c.id == number, _STANDING))
    return Diagnosis.model_validate(rows[0]["record"]) if rows else None


def withdraw(site: Site, number: int, author: Author) -> None:
    row = _row(site, number)
    if row["token_id"] != author.token_id:
        raise ForbiddenError(f"Only the token that sent entry {number} can withdraw it.")
    change = update(entries).where(entries.c.id == number, _STANDING)
    with site.catalogue.begin() as connection:
        connection.execute(revise(row["board"]))
        connection.execute(change.values(withdrawn_at=func.utc_timestamp()))


def _row(site: Site, number: int) -> RowMapping:
    if rows := site.read(_RECORDS.where(entries.c.id == number)):
        return rows[0]
    raise NotFoundError(f"There is no entry {number}.")


def _entry(row: RowMapping, rank: int | None, base_url: str) -> Entry:
    made = {"url": f"{base_url}entry/{row['id']}", "rank": rank}
    return Entry.model_validate(
        {**row, **made, "created_at": row["created_at"].replace(tzinfo=UTC)}
    )
