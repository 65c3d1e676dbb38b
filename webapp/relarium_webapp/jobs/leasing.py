"""Hands out jobs, and records what becomes of them.

A writer first adds to the revision JOBS. The lock on that row orders the writers of all workers.
"""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select, text, update
from sqlalchemy.dialects.mysql import insert

from relarium.catalogue.tables import JOBS, boards, entries, jobs, revise, tokens
from relarium.catalogue.tokens import Author
from relarium.errors import NotFoundError
from relarium.records import Job, JobState
from relarium_webapp.boards import BoardVersion, find_board, open_boards
from relarium_webapp.datasets import list_datasets
from relarium_webapp.jobs.messages import Change, Offer, Selection
from relarium_webapp.jobs.reading import (
    IS_CURRENT,
    IS_FAILED,
    IS_RUNNING,
    NOW,
    RECORDS,
    record,
    results,
    scored_models,
)
from relarium_webapp.memory import remembered
from relarium_webapp.rates import check_rate
from relarium_webapp.refusals import ConflictError, ForbiddenError
from relarium_webapp.site import Site

_Work = tuple[BoardVersion, str]
_RUNNING = JobState.RUNNING.value


def claim_job(site: Site, author: Author, offer: Offer) -> Job | None:
    """A learner that finds nothing to do takes no lock, writes nothing and reads no entry."""
    scored = [(b, scored_models(site, b, author.is_learner)) for b in _smallest_first(site)]
    lacking = [(b, model) for model in offer.models for b, done in scored if model not in done]
    with site.catalogue.connect() as connection:
        if not any(_untaken(connection, author, lacking)):
            return None
    check_rate(site, author, jobs.c.started_at)
    with site.catalogue.begin() as connection:
        connection.execute(revise(JOBS))
        for board, model in _untaken(connection, author, lacking):
            # Its holder may have submitted and let go since this request read the entries.
            result = results(board, author.is_learner).where(entries.c.model == model)
            if connection.scalar(result.limit(1)) is None:
                number = _lease(connection, author, board, model, offer.seconds)
                break
        else:
            return None
    return _find(site, number)


def change_job(site: Site, author: Author, number: int, change: Change) -> Job:
    """A lease that ran out still holds until the job is claimed again."""
    if not (rows := site.read(RECORDS.where(jobs.c.id == number))):
        raise NotFoundError(f"There is no job {number}.")
    row = rows[0]
    if row["token_id"] != author.token_id:
        raise ForbiddenError(f"Only the token that claimed job {number} can change it.")
    if change.state in (JobState.RUNNING, JobState.FAILED):
        find_board(site, row["board"]).admit(row["version"])
    lost = ConflictError(f"Lease {change.lease} of job {number} has ended. Claim another job.")
    if row["lease"] != change.lease:
        raise lost
    if row["told"] == change.state != JobState.RUNNING:  # It was sent again after a lost answer.
        return record(site, row)
    is_held = (jobs.c.id == number, jobs.c.lease == change.lease, jobs.c.state == _RUNNING)
    with site.catalogue.begin() as connection:
        if not row["state"] == change.state == JobState.RUNNING:  # No page shows a mere renewal.
            connection.execute(revise(JOBS))
        if not connection.execute(update(jobs).where(*is_held).values(_values(change))).rowcount:
            raise lost
    return _find(site, number)


def retry_jobs(site: Site, author: Author, selection: Selection) -> int:
    own = (jobs.c.token_id == author.token_id, jobs.c.model.in_(selection.models))
    failed = update(jobs).where(*own, IS_FAILED, select(boards).where(IS_CURRENT).exists())
    with site.catalogue.begin() as connection:
        connection.execute(revise(JOBS))
        afresh = failed.values(state=JobState.WAITING.value, attempts=0, cause="")
        return connection.execute(afresh).rowcount


@remembered
def _smallest_first(site: Site) -> list[BoardVersion]:
    rows = {dataset.name: dataset.row_count for dataset in list_datasets(site)}
    listed = (board for board in open_boards(site) if board.task.dataset in rows)
    return sorted(listed, key=lambda board: rows[board.task.dataset])


def _untaken(connection: Connection, author: Author, lacking: list[_Work]) -> Iterator[_Work]:
    """A failure binds only its own token, and the site's learner waits for no other token."""
    is_heeded = tokens.c.is_learner if author.is_learner else tokens.c.revoked_at.is_(None)
    rows = connection.execute(
        select(*jobs.c["board", "version", "model"])
        .join_from(jobs, tokens)
        .where((IS_RUNNING & is_heeded) | (IS_FAILED & (jobs.c.token_id == author.token_id)))
    )
    taken = set(map(tuple, rows))
    return ((b, model) for b, model in lacking if (b.name, b.version, model) not in taken)


def _lease(
    connection: Connection, author: Author, board: BoardVersion, model: str, seconds: int
) -> int:
    key = {"board": board.name, "version": board.version, "model": model}
    key_of_job = {**key, "token_id": author.token_id}
    held = {"state": _RUNNING, "cause": "", "started_at": NOW, "expires_at": _after(seconds)}
    first = insert(jobs).values(**key_of_job, **held, lease=1, attempts=1)
    connection.execute(
        first.on_duplicate_key_update(**held, lease=jobs.c.lease + 1, attempts=jobs.c.attempts + 1)
    )
    number: int = connection.scalars(select(jobs.c.id).filter_by(**key_of_job)).one()
    return number


def _values(change: Change) -> dict[str, Any]:
    if change.state is JobState.RUNNING:
        return {"expires_at": _after(change.seconds)}
    ended = {"state": change.state.value, "expires_at": NOW}
    if change.state is JobState.FAILED:
        return ended | {"cause": change.cause}
    return ended | {"attempts": jobs.c.attempts - 1 if change.state is JobState.WAITING else 0}


def _after(seconds: int) -> ColumnElement[Any]:
    return func.timestampadd(text("SECOND"), seconds, NOW)


def _find(site: Site, number: int) -> Job:
    return record(site, site.read(RECORDS.where(jobs.c.id == number))[0])
