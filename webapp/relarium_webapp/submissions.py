"""Scores and stores submissions. Each function returns the entry's number, after the commit."""

import hashlib
import json
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from sqlalchemy import func, select
from sqlalchemy.dialects.mysql import insert

from relarium.catalogue.tables import diagnoses, entries, revise
from relarium.catalogue.tokens import Author
from relarium.diagnosis import Diagnosis
from relarium.errors import NotFoundError
from relarium.records import File, Provenance
from relarium.scoring import score_predictions
from relarium.sheets import suffix_of
from relarium_webapp.boards import BoardVersion
from relarium_webapp.claims import Claim, Report
from relarium_webapp.rates import check_rate
from relarium_webapp.site import Site


def submit_predictions(
    site: Site, board: BoardVersion, author: Author, claim: Claim, upload: BinaryIO
) -> int:
    content = upload.read()
    answers = pl.read_parquet(site.files.path(board.answers_sha256), glob=False)
    megabytes = site.settings.max_unpacked_mb
    verdict = score_predictions(board.task, answers, content, megabytes=megabytes)
    return _store(
        site,
        board,
        author,
        claim,
        substance=verdict.fingerprint,
        content=content,
        diagnosis=verdict.diagnosis,
        provenance=Provenance.REPRODUCED if author.is_learner else Provenance.SCORED,
        metrics=verdict.metrics,
        intervals=verdict.intervals,
        losses=np.array(verdict.losses, "<f8").tobytes(),
        ignored_rows=verdict.ignored_rows,
    )


def submit_report(site: Site, board: BoardVersion, author: Author, report: Report) -> int:
    board.admit(report.version)
    report.check_against(board.task)
    return _store(
        site,
        board,
        author,
        report,
        substance=f"{report.metric}={report.value!r}",
        content=None,
        diagnosis=None,
        provenance=Provenance.SELF_REPORTED,
        metrics={report.metric: report.value},
        intervals={},
        ignored_rows=0,
    )


def find_predictions(site: Site, number: int) -> File:
    """An entry's file, as it was first sent."""
    standing = (entries.c.id == number, entries.c.withdrawn_at.is_(None))
    rows = site.read(select(entries.c.predictions_sha256).where(*standing))
    if not (rows and (sha256 := rows[0]["predictions_sha256"])):
        raise NotFoundError(f"There is no entry {number} with predictions.")
    path = site.files.path(sha256)
    with path.open("rb") as file:
        name = f"entry-{number}.{suffix_of(file.read(8))}"
    return File(name=name, sha256=sha256, size=path.stat().st_size)


def _store(
    site: Site,
    board: BoardVersion,
    author: Author,
    claim: Claim,
    substance: str,
    content: bytes | None,
    diagnosis: Diagnosis | None,
    **values: Any,
) -> int:
    """A resend is the same entry: it takes what is newly told, and returns if it was withdrawn."""
    identity = [board.name, board.version, author.token_id, claim.model, claim.run_seed, substance]
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
    numbered = select(entries.c.id).where(entries.c.digest == digest)
    if not site.read(numbered):
        check_rate(site, author)
        if content is not None:
            values["predictions_sha256"] = site.files.put("predictions", content).sha256
    new = insert(entries).values(
        board=board.name,
        version=board.version,
        token_id=author.token_id,
        model=claim.model,
        seed=claim.run_seed,
        digest=digest,
        created_at=func.utc_timestamp(),
        **({"details": {}} | claim.told | values),
    )
    retold = {name: new.inserted[name] for name in (*claim.told, "ignored_rows")}
    with site.catalogue.begin() as connection:
        connection.execute(revise(board.name))
        connection.execute(new.on_duplicate_key_update(withdrawn_at=None, **retold))
        number: int = connection.scalars(numbered).one()
        if diagnosis is not None:
            made = insert(diagnoses).values(entry_id=number, record=diagnosis.model_dump())
            connection.execute(made.on_duplicate_key_update(record=made.inserted.record))
    return number
