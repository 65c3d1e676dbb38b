"""Runs every check on every table within reach, and reports each leak once."""

from collections.abc import Iterable, Mapping

import polars as pl

from relarium.audit.copies import find_copies
from relarium.audit.determinants import find_determinants
from relarium.audit.labels import Labels
from relarium.audit.reach import Reach, Reader
from relarium.audit.references import find_references
from relarium.audit.sums import find_sums
from relarium.schema import Schema
from relarium.task import Finding, Hidden, LeakKind, Target

# A sum comes before a copy, because parts in fixed proportion also pair off with their total.
_SUREST_FIRST = (
    LeakKind.FOREIGN_KEY,
    LeakKind.SUM,
    LeakKind.COPY,
    LeakKind.SPELLING,
    LeakKind.DETERMINANT,
)


def audit(
    schema: Schema, target: Target, is_classification: bool, frames: Mapping[str, pl.LazyFrame]
) -> tuple[Finding, ...]:
    """What may give the target away, whether or not a task hides it. `frames` has each table."""
    found = [(0, finding) for finding in find_references(schema, target)]
    reader = Reader(schema, target, frames)
    sample = reader.sample(is_classification)
    if sample.followed:
        suspects = sum(len(table.columns) for table in schema.tables)
        labels = Labels.of(target, is_classification, sample.values(target.column), suspects)
        for reach in reader.around(sample, labels):
            if _is_cut(reach, {place for _, finding in found for place in finding.hides}):
                continue
            findings = (
                *find_copies(reach, labels),
                *find_sums(sample, reach, labels),
                *find_determinants(reach, labels),
            )
            found += [(len(reach.path), finding) for finding in findings]
    found.sort(key=lambda pair: (_SUREST_FIRST.index(pair[1].kind), pair[0]))
    return _once_each(finding for _, finding in found)


def _is_cut(reach: Reach, hidden: set[Hidden]) -> bool:
    """A key that copies the target lends that to every column beyond it, until it is hidden."""
    return any(
        Hidden(table=join.source.name, column=column) in hidden
        for join in reach.path
        for column in join.source_columns
    )


def _once_each(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Drop a finding whose columns an earlier one has named."""
    named: set[Hidden] = set()
    kept = []
    for finding in findings:
        if not named.issuperset(finding.places):
            named.update(finding.places)
            kept.append(finding)
    return tuple(kept)
