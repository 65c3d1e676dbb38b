"""A hash of a dataset that depends on its tables, keys and values, and not on the order of rows."""

import hashlib
import zlib
from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relarium.hashing import mix
from relarium.schema import Schema

_NULL = np.uint64(0x6E756C6C6E756C6C)


def rows_hash(rows: pl.DataFrame) -> int:
    """The hashes of a table's batches add up to the table's."""
    hashes = np.zeros(len(rows), np.uint64)
    for named in rows:
        column = named.alias("values")  # Polars would take a name such as * for a pattern.
        hashes = mix(hashes ^ np.where(column.is_null().to_numpy(), _NULL, _words(column)))
    return int(hashes.sum())


def data_hash(schema: Schema, row_hashes: Mapping[str, int]) -> str:
    digest = hashlib.sha256()
    for table in schema.tables:
        columns = [(column.name, column.kind.value) for column in table.columns]
        keys = [(key.columns, key.parent, key.parent_columns) for key in table.foreign_keys]
        facts = (table.name, columns, table.primary_key, keys, row_hashes[table.name] % 2**64)
        digest.update(ascii(facts).encode())
    return digest.hexdigest()[:16]


def _words(column: pl.Series) -> NDArray[np.uint64]:
    if column.dtype in (pl.String, pl.Binary):
        coded = column.cast(pl.Binary).fill_null(b"").rechunk().to_arrow().dictionary_encode()
        distinct = pl.Series(coded.dictionary).to_list()
        sums = np.fromiter(map(zlib.crc32, distinct), np.uint64, len(distinct))
        return sums.take(pl.Series(coded.indices).to_numpy())
    if column.dtype.is_float():
        return column.cast(pl.Float64).fill_null(0).to_numpy().view(np.uint64)
    return column.to_physical().fill_null(0).cast(pl.UInt64, wrap_numerical=True).to_numpy()
