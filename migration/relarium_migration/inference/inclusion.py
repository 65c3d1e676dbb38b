"""How many of a column's values a key holds, from one streaming pass over the key."""

from collections.abc import Sequence

import polars as pl

from relarium_migration.inference.profile import PROBES, Column, Table


class Probes:
    """The probes of all columns in one frame, so that no pair of columns needs a join."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        parts = [
            column.probes.to_frame("probe").with_columns(owner=pl.lit(i, pl.UInt32))
            for i, column in enumerate(columns)
        ]
        none = pl.DataFrame(schema={"probe": pl.UInt64, "owner": pl.UInt32})
        self._probes = pl.concat([none, *parts], rechunk=True)
        self._pool = self._probes["probe"].unique()

    def shares_in(self, table: Table, key: Column) -> dict[Column, float]:
        """For each column that has any value in the key, the share of its distinct values."""
        values = table.frame.select(key.fingerprint)
        if table.rows > len(self._pool):
            values = values.filter(pl.first().is_in(self._pool.implode())).unique()
        held = values.collect(engine="streaming").to_series()
        counts = self._probes.filter(pl.col("probe").is_in(held.implode())).group_by("owner").len()
        return {self._columns[i]: n / len(self._columns[i].probes) for i, n in counts.iter_rows()}


def _tuples(frame: pl.LazyFrame, columns: Sequence[Column]) -> pl.LazyFrame:
    whole = frame.filter(*(column.values.is_not_null() for column in columns))
    parts = (column.fingerprint.alias(str(i)) for i, column in enumerate(columns))
    return whole.select(pl.struct(parts).hash())


def tuple_probes(table: Table, columns: Sequence[Column]) -> pl.Series:
    drawn = _tuples(table.sample, columns).collect(engine="streaming").to_series()
    return drawn.unique().bottom_k(PROBES)


def tuple_shares(table: Table, key: Sequence[Column], probes: Sequence[pl.Series]) -> list[float]:
    """For each set of probes, the share that a composite key holds."""
    wanted = pl.first().is_in(pl.concat(probes).implode())
    held = _tuples(table.frame, key).filter(wanted).collect(engine="streaming").to_series()
    return [int(some.is_in(held.implode()).sum()) / max(len(some), 1) for some in probes]
