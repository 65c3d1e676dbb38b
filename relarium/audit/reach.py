"""A sample of the labelled rows, and the rows that join them, read within a fixed budget."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from relarium.audit.labels import Labels
from relarium.audit.paths import Join, joins_from, key_columns
from relarium.audit.values import Integers, codes, firsts, pairs
from relarium.schema import Column, Kind, Schema, Table
from relarium.task import Hidden, Target

SAMPLE_ROWS = 4_000
FEWEST_FOLLOWED = 200
MOST_JOINED_ROWS = 12_000
MOST_JOINS = 2

_ROW, _COUNT, _HASH, _KEY = "row", "count", "hash", "key"


@dataclass(frozen=True)
class Reach:
    """The rows of one table that a path joins to the sample, in the sample's order."""

    table: Table
    path: tuple[Join, ...]
    frame: pl.DataFrame
    followed: int
    """The path was followed from this many rows at the start of the sample."""
    thinned: bool = False
    """Whether some of those rows' matches were left out."""

    @cached_property
    def rows(self) -> Integers:
        """For each joined row, its labelled row's position in the sample."""
        return self.frame[_ROW].cast(pl.Int64).to_numpy()

    @cached_property
    def starts(self) -> Integers:
        """The first joined row of each labelled row."""
        return firsts(self.rows)

    @property
    def has_many(self) -> bool:
        """Whether any labelled row has several matches."""
        return len(self.rows) > len(self.starts)

    @property
    def route(self) -> str:
        """The path as the end of a sentence."""
        if not self.path:
            return ""
        return f", joining {self.path[0].source.name} to {' to '.join(map(str, self.path))}"

    def values(self, column: str) -> pl.Series:
        return self.frame[_alias(self.table, column)]

    def columns(self, target: Target) -> Iterator[tuple[Hidden, pl.Series]]:
        """All but the target, and the joined columns, which were seen in the table before."""
        seen = self.path[-1].columns if self.path else (target.column,)
        for position, column in enumerate(self.table.columns):
            values = self.frame.get_column(f"c{position}", default=None)
            if values is not None and column.name not in seen:
                yield Hidden(table=self.table.name, column=column.name), values

    def independent(self, labels: Labels) -> Integers:
        """The `starts`, less those that only repeat another's parent and label."""
        if not self.path:
            return self.starts
        keys = codes(self.frame[_KEY].gather(self.starts))
        return self.starts[np.sort(firsts(pairs(keys, labels.codes[self.rows[self.starts]])))]


@dataclass(frozen=True)
class Reader:
    schema: Schema
    target: Target
    frames: Mapping[str, pl.LazyFrame]

    def sample(self, is_classification: bool) -> Reach:
        """The labelled rows whose keys hash lowest."""
        table = self.schema.table(self.target.table)
        label = pl.col(_alias(table, self.target.column))
        usable = label.is_not_null() if is_classification else label.cast(pl.Float64).abs() < 1e100
        key = [pl.col(_alias(table, name)) for name in table.primary_key] or [pl.all()]
        rows = self._scan(table).filter(usable).with_columns(pl.struct(key).hash().alias(_HASH))
        frame = rows.bottom_k(SAMPLE_ROWS, by=_HASH).collect(engine="streaming")
        frame = frame.sort(_HASH, label).drop(_HASH).with_row_index(_ROW)
        return Reach(table, (), frame, len(frame))

    def around(self, start: Reach, labels: Labels) -> Iterator[Reach]:
        """`start` and all that lies within reach of it. Only one path is in memory at a time."""
        yield start
        if len(start.path) == MOST_JOINS:
            return
        for join in joins_from(self.schema, start.table, self.target):
            if join.table.name in self.frames and (reach := self._follow(start, join, labels)):
                yield from self.around(reach, labels)

    def _follow(self, start: Reach, join: Join, labels: Labels) -> Reach | None:
        scan = self._scan(join.table)
        near, far = _matching(join, start.frame.schema, scan.collect_schema())
        names = [key.meta.output_name() for key in near]
        links = start.frame.select(_ROW, *near).drop_nulls().unique(maintain_order=True)
        links = links.with_columns(pl.struct(names).rank("dense").alias(_KEY))
        if links.is_empty():
            return None
        rows = links[_ROW].cast(pl.Int64).to_numpy()
        # Nothing beyond a key says more about a row than the key does, which rules out the hubs.
        if not labels.could_follow(rows, codes(links[_KEY])):
            return None

        def matches(links: pl.DataFrame) -> pl.LazyFrame:
            # Unlike a join, this filter runs while the file is decoded.
            wanted = (
                key.is_in(links[name].unique().implode())
                for key, name in zip(far, names, strict=True)
            )
            found = scan.filter(*wanted).with_columns(far)
            return found.join(links.lazy().select(names), on=names, how="semi")

        counts = matches(links).group_by(names).len(_COUNT).collect(engine="streaming")
        links = links.join(counts, on=names).sort(_ROW)
        over = links.filter(pl.col(_COUNT).cast(pl.Int64).cum_sum() > MOST_JOINED_ROWS)[_ROW]
        followed = min(start.followed, max(over[0], FEWEST_FOLLOWED) if len(over) else SAMPLE_ROWS)
        links = links.filter(pl.col(_ROW) < followed)
        if links.is_empty():
            return None
        found = matches(links).with_columns(pl.struct(pl.all()).hash().alias(_HASH))
        stride = -(-int(links[_COUNT].cast(pl.Int64).sum()) // MOST_JOINED_ROWS)
        if stride > 1:
            found = _thin(found, names, stride)
        frame = links.join(found.collect(engine="streaming"), on=names).sort(_ROW, _KEY, _HASH)
        if frame.is_empty():
            return None
        return Reach(join.table, (*start.path, join), frame, followed, start.thinned or stride > 1)

    def _scan(self, table: Table) -> pl.LazyFrame:
        """Columns are renamed by position, since Polars takes some names for patterns."""
        frame = self.frames[table.name]
        stored = {
            name: (at, dtype) for at, (name, dtype) in enumerate(frame.collect_schema().items())
        }
        keys = key_columns(table)
        keys.update(
            name
            for child in self.schema.tables
            for key in child.foreign_keys
            if key.parent == table.name
            for name in key.parent_columns
        )
        return frame.select(
            _plain(*stored[column.name]).alias(f"c{position}")
            for position, column in enumerate(table.columns)
            if column.name in keys or not _is_bulky(column)
        )


def _thin(found: pl.LazyFrame, key: list[str], stride: int) -> pl.LazyFrame:
    """About one distinct row in `stride`, and at least one for each key."""
    lowest = found.group_by(key).agg(pl.col(_HASH).min()).collect(engine="streaming")[_HASH]
    kept = (pl.col(_HASH) % stride == 0) | pl.col(_HASH).is_in(lowest.implode())
    return found.filter(kept).unique(_HASH)


def _alias(table: Table, column: str) -> str:
    return f"c{table.column_names.index(column)}"


def _is_bulky(column: Column) -> bool:
    return column.kind is Kind.GEOMETRY or "blob" in column.sql_type.lower()


def _plain(position: int, dtype: pl.DataType) -> pl.Expr:
    if dtype in (pl.Boolean, pl.Null):
        return pl.nth(position).cast(pl.Int8)
    if dtype in (pl.Categorical, pl.Enum):
        return pl.nth(position).cast(pl.String)
    return pl.nth(position)


def _matching(join: Join, near: pl.Schema, far: pl.Schema) -> tuple[list[pl.Expr], list[pl.Expr]]:
    """Both sides of a join, in a form in which they are equal when SQL holds them equal."""
    sides: tuple[list[pl.Expr], list[pl.Expr]] = ([], [])
    for at, (source, column) in enumerate(zip(join.source_columns, join.columns, strict=True)):
        names = _alias(join.source, source), _alias(join.table, column)
        types = near[names[0]], far[names[1]]
        collations = join.source.column(source).collation, join.table.column(column).collation
        for side, name, dtype in zip(sides, names, types, strict=True):
            key = pl.col(name)
            if types[0] != types[1]:
                if all(each.is_integer() for each in types):
                    key = key.cast(pl.Int128)
                elif any(each.is_numeric() for each in types) and pl.Binary not in types:
                    key = key.cast(pl.Float64, strict=False)
                elif all(each in (pl.Date, pl.Datetime) for each in types):
                    key = key.cast(pl.Datetime("us"))
                elif dtype != pl.Binary:
                    key = key.cast(pl.String).cast(pl.Binary)
            elif dtype == pl.String and any((each or "").endswith("_ci") for each in collations):
                key = key.str.to_lowercase().str.strip_chars_end(" ")
            side.append(key.alias(f"k{at}"))
    return sides
