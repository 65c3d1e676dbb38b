"""Values in a form that is equal wherever the server takes them to be equal."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relarium.keys import parse_values
from relarium.schema import Column, Kind


def collated(values: pl.Series, column: Column) -> pl.Series:
    """Follows the collation on trailing spaces, case and accents, but not on a language's rules."""
    if column.kind is not Kind.TEXT or column.collation is None:
        return values
    traits = column.collation.split("_")
    if "nopad" not in traits:
        values = values.str.strip_chars_end(" ")
    if "ci" in traits:
        values = values.str.to_lowercase()
    is_unicode = traits[0].startswith("utf")
    ignores_accents = "ai" in traits or ("ci" in traits and "as" not in traits and is_unicode)
    if ignores_accents and values.str.len_bytes().sum() > values.str.len_chars().sum():
        values = values.str.normalize("NFD").str.replace_all(r"\p{Mn}", "")
    return values


def value_ranks(values: pl.Series) -> NDArray[np.int64]:
    """Numbers the distinct values from 1. NULL is 0."""
    return values.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()


def stacked(own: pl.Series, theirs: pl.Series) -> pl.Series:
    """A key's column above its parent's, in a type in which SQL would compare the two."""
    sides = (own, theirs)
    common: pl.DataType
    if own.dtype == theirs.dtype:
        common = own.dtype
    elif all(side.dtype.is_integer() for side in sides):
        common = pl.Int128()
    elif any(side.dtype.is_temporal() for side in sides):
        common = pl.Datetime("us")
    elif any(side.dtype.is_numeric() for side in sides):
        common = pl.Float64()
    else:
        common = pl.Binary()
    return pl.concat([_cast(side, common) for side in sides])


def _cast(values: pl.Series, dtype: pl.DataType) -> pl.Series:
    if values.dtype == pl.String and dtype.is_temporal():
        return parse_values(values, dtype)
    return values.cast(dtype, strict=False)
