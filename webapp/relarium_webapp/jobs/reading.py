"""Reads jobs as they stand now, and which models a board already has."""

from datetime import UTC

from sqlalchemy import ColumnElement, RowMapping, Select, and_, case, func, select

from relarium.catalogue.tables import boards, entries, jobs, tokens
from relarium.records import Job, JobState, Provenance
from relarium_webapp.boards import BoardVersion, find_board
from relarium_webapp.site import Site

MOST_ATTEMPTS = 3
MOST_LISTED = 5000
ABANDONED = f"Its learner fell silent in each of {MOST_ATTEMPTS} attempts."

NOW = func.utc_timestamp()
# Nobody is there to write that a lease ran out, so every reader works it out from the clock.
_IS_EXPIRED = and_(jobs.c.state == JobState.RUNNING.value, jobs.c.expires_at < NOW)
_IS_ABANDONED = and_(_IS_EXPIRED, jobs.c.attempts >= MOST_ATTEMPTS)
IS_RUNNING = and_(jobs.c.state == JobState.RUNNING.value, jobs.c.expires_at >= NOW)
IS_FAILED = (jobs.c.state == JobState.FAILED.value) | _IS_ABANDONED
IS_CURRENT = and_(boards.c.name == jobs.c.board, boards.c.version == jobs.c.version, boards.c.open)

RECORDS = select(
    *(column for column in jobs.c if column.name not in ("state", "cause")),
    jobs.c.state.label("told"),
    case(
        (_IS_ABANDONED, JobState.FAILED.value),
        (_IS_EXPIRED, JobState.WAITING.value),
        else_=jobs.c.state,
    ).label("state"),
    case((_IS_ABANDONED, ABANDONED), else_=jobs.c.cause).label("cause"),
    tokens.c.name.label("author"),
    tokens.c.is_learner,
).join_from(jobs, tokens)


def list_jobs(site: Site, board: str | None, most: int = MOST_LISTED) -> list[Job]:
    """The running and the failed that still lack a result. The site's own come first."""
    here: list[ColumnElement[bool]] = []
    if board is not None:
        here.append(jobs.c.board == find_board(site, board).name)
    rows = site.read(
        RECORDS.join(boards, IS_CURRENT)
        .where(IS_RUNNING | IS_FAILED, tokens.c.revoked_at.is_(None), *here)
        .order_by(tokens.c.is_learner.desc(), IS_RUNNING.desc(), jobs.c.id)
        .limit(most)
    )
    return [
        record(site, row)
        for row in rows
        if row["model"]
        not in scored_models(site, find_board(site, row["board"]), row["is_learner"])
    ]


def record(site: Site, row: RowMapping) -> Job:
    task = find_board(site, row["board"]).task
    times = {name: row[name].replace(tzinfo=UTC) for name in ("started_at", "expires_at")}
    return Job.model_validate({**row, **times, "dataset": task.dataset, "task": task.name})


def scored_models(site: Site, board: BoardVersion, for_learner: bool) -> frozenset[str]:
    def read() -> frozenset[str]:
        return frozenset(row["model"] for row in site.read(results(board, for_learner).distinct()))

    return board.recall(site, (scored_models, for_learner), read)


def results(board: BoardVersion, for_learner: bool) -> Select[str]:
    """The model of each entry that makes a job needless. The site's learner trusts only its own."""
    ranked = [kind for kind in Provenance if kind.is_ranked]
    trusted = [Provenance.REPRODUCED] if for_learner else ranked
    return select(entries.c.model).where(
        entries.c.board == board.name,
        entries.c.version == board.version,
        entries.c.withdrawn_at.is_(None),
        entries.c.provenance.in_([kind.value for kind in trusted]),
    )
