"""A column's values in the forms that detection and encoding share."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relarium.collation import collated
from relarium.keys import comparable, parse_values
from relarium.schema import Column, Kind

SEPARATOR = "[,;|]"
SECONDS_A_DAY = 86_400


def present(values: pl.Series) -> pl.Series:
    """On a small table, each call of Polars costs more than its work."""
    return values.drop_nulls() if values.has_nulls() else values


def as_numbers(values: pl.Series) -> NDArray[np.float64]:
    """NaN stands for NULL, and for whatever is no finite number."""
    if values.dtype.is_temporal():
        values = values.cast(pl.Datetime("us"))
    numbers = values.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def as_days(values: pl.Series, column: Column) -> NDArray[np.float64]:
    """Since 1970. A number is taken for seconds, as a TIME is read and as Unix counts."""
    if column.kind is Kind.TEXT:
        values = parse_values(values, pl.Datetime("us"))
    return as_numbers(values) / (SECONDS_A_DAY * (1e6 if values.dtype.is_temporal() else 1))


def as_names(values: pl.Series, column: Column) -> pl.Series:
    """Text that is equal where the server takes the values to be equal."""
    if values.dtype.is_decimal():  # Its text would depend on the scale.
        values = values.cast(pl.Float64)
    if values.dtype == pl.Binary:
        return comparable(values)
    return collated(values, column).cast(pl.String)


def as_spelt(values: pl.Series, column: Column) -> pl.Series:
    """Text with its case and accents."""
    return as_names(values, column.model_copy(update={"collation": None}))


def as_lists(values: pl.Series, column: Column) -> pl.Series:
    """The distinct parts of each value."""
    parts = as_names(values, column).str.replace_all(SEPARATOR, ",").str.split(",")
    items = parts.list.eval(pl.element().str.strip_chars())
    return items.list.filter(pl.element() != "").list.unique(maintain_order=True)
