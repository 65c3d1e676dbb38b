"""Reads and ranks a board's entries, and withdraws one."""

from bisect import bisect_left
from datetime import UTC

from sqlalchemy import RowMapping, func, select, update

from relarium.catalogue.tables import entries, tokens
from relarium.catalogue.tokens import Author
from relarium.errors import NotFoundError
from relarium.metrics import LOWER_IS_BETTER
from relarium.records import Entry
from relarium.standings import Board
from relarium_webapp.boards import BoardVersion, at_version, find_board
from relarium_webapp.refusals import ForbiddenError
from relarium_webapp.site import Site

_STANDING = entries.c.withdrawn_at.is_(None)


def scoreboard(site: Site, board: BoardVersion, base_url: str) -> Board:
    rows = site.read(
        select(entries, tokens.c.name.label("author"))
        .join_from(entries, tokens)
        .where(entries.c.board == board.name, entries.c.version == board.version, _STANDING)
        .order_by(entries.c.id)
    )
    metric = board.task.metric
    ranked = rank([_entry(row, base_url) for row in rows], metric)
    return Board(name=board.name, version=board.version, metric=metric, entries=ranked)


def rank(unranked: list[Entry], metric: str) -> tuple[Entry, ...]:
    """The checked entries, best first, then the rest. Equal scores share a rank."""
    sign = 1 if metric in LOWER_IS_BETTER else -1

    def loss(entry: Entry) -> float:
        return sign * entry.metrics.get(metric, sign * float("inf"))

    ordered = sorted(unranked, key=loss)
    checked = [entry for entry in ordered if entry.provenance.is_ranked]
    losses = [loss(entry) for entry in checked]
    return (
        *(e.model_copy(update={"rank": bisect_left(losses, loss(e)) + 1}) for e in checked),
        *(entry for entry in ordered if not entry.provenance.is_ranked),
    )


def find_entry(site: Site, number: int, base_url: str) -> tuple[Entry, BoardVersion]:
    row = _row(site, number)
    board = at_version(site, find_board(site, row["board"]), row["version"])
    for entry in scoreboard(site, board, base_url).entries:
        if entry.id == number:
            return entry, board
    raise NotFoundError(f"Entry {number} was withdrawn by its author.")


def withdraw(site: Site, number: int, author: Author) -> None:
    if _row(site, number)["token_id"] != author.token_id:
        raise ForbiddenError(f"Only the token that sent entry {number} can withdraw it.")
    change = update(entries).where(entries.c.id == number, _STANDING)
    with site.catalogue.begin() as connection:
        connection.execute(change.values(withdrawn_at=func.utc_timestamp()))


def _row(site: Site, number: int) -> RowMapping:
    if rows := site.read(select(entries).where(entries.c.id == number)):
        return rows[0]
    raise NotFoundError(f"There is no entry {number}.")


def _entry(row: RowMapping, base_url: str) -> Entry:
    made = {"url": f"{base_url}entry/{row['id']}"}
    return Entry.model_validate(
        {**row, **made, "created_at": row["created_at"].replace(tzinfo=UTC)}
    )
