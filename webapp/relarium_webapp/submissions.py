"""Scores and stores submissions. Each function returns the entry's number, after the commit."""

import hashlib
import json
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from sqlalchemy import func, select
from sqlalchemy.dialects.mysql import insert

from relarium.catalogue.tables import entries
from relarium.catalogue.tokens import Author
from relarium.records import Provenance
from relarium.scoring import score_predictions
from relarium_webapp.boards import BoardVersion
from relarium_webapp.claims import Claim, Report
from relarium_webapp.site import Site


def submit_predictions(
    site: Site, board: BoardVersion, author: Author, claim: Claim, upload: BinaryIO
) -> int:
    csv = upload.read()
    answers = pl.read_parquet(site.files.path(board.answers_sha256), glob=False)
    verdict = score_predictions(board.task, answers, csv)
    kept = site.files.put("predictions.csv", csv)
    return _store(
        site,
        board,
        author,
        substance=kept.sha256,
        model=claim.model,
        provenance=Provenance.REPRODUCED if author.is_learner else Provenance.SCORED,
        metrics=verdict.metrics,
        intervals=verdict.intervals,
        details=claim.details,
        losses=np.array(verdict.losses, "<f8").tobytes(),
        seed=seed if isinstance(seed := claim.details.get("seed"), int) else None,
        ignored_rows=verdict.ignored_rows,
        predictions_sha256=kept.sha256,
    )


def submit_report(site: Site, board: BoardVersion, author: Author, report: Report) -> int:
    board.admit(report.version)
    report.check_against(board.task)
    return _store(
        site,
        board,
        author,
        substance=f"{report.metric}={report.value!r}",
        model=report.model,
        provenance=Provenance.SELF_REPORTED,
        metrics={report.metric: report.value},
        intervals={},
        details=report.all_details,
        ignored_rows=0,
    )


def _store(site: Site, board: BoardVersion, author: Author, substance: str, **values: Any) -> int:
    """A resend is the same entry: it takes the new details, and returns if it was withdrawn."""
    identity = [board.name, board.version, author.token_id, values["model"], substance]
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
    new = insert(entries).values(
        board=board.name,
        version=board.version,
        token_id=author.token_id,
        digest=digest,
        created_at=func.utc_timestamp(),
        **values,
    )
    with site.catalogue.begin() as connection:
        connection.execute(
            new.on_duplicate_key_update(details=new.inserted.details, withdrawn_at=None)
        )
        number: int = connection.scalars(
            select(entries.c.id).where(entries.c.digest == digest)
        ).one()
    return number
