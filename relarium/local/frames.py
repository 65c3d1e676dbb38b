"""Frames in the caller's library, and operations that take no column's name for a pattern."""

from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from typing import Any

import polars as pl

from relarium.errors import RelariumError, unknown

Converter = Callable[[pl.DataFrame], Any]


def _to_pandas(frame: pl.DataFrame) -> Any:
    # pandas would hold decimals as Python objects, which no model takes.
    floats = (c.cast(pl.Float64) if c.dtype.is_decimal() else c for c in frame.get_columns())
    return pl.DataFrame(floats).to_arrow().to_pandas(date_as_object=False)


_LIBRARIES: dict[str, tuple[tuple[str, ...], Converter]] = {
    "polars": ((), lambda frame: frame),
    "arrow": (("pyarrow",), pl.DataFrame.to_arrow),
    "pandas": (("pandas", "pyarrow"), _to_pandas),
}


def converter(library: str) -> Converter:
    if library not in _LIBRARIES:
        raise unknown("frame library", library, _LIBRARIES)
    needed, convert = _LIBRARIES[library]
    if missing := [name for name in needed if find_spec(name) is None]:
        raise RelariumError(f"Frames of {library} need more: pip install {' '.join(missing)}")
    return convert


def pick(rows: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    columns = [rows[name] for name in names]
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=len(rows))


def order(columns: Sequence[pl.Series]) -> pl.Series:
    """The positions that sort rows by these columns."""
    numbered = pl.DataFrame([column.alias(str(place)) for place, column in enumerate(columns)])
    return numbered.select(pl.arg_sort_by(numbered.columns, maintain_order=True)).to_series()


def take(rows: pl.DataFrame, positions: Any) -> pl.DataFrame:
    is_blank = not rows.width or not len(positions)
    taken: pl.DataFrame = rows.clear() if is_blank else rows[positions]
    return taken if rows.width else pl.DataFrame(height=len(positions))


def free_name(name: str, taken: Iterable[str]) -> str:
    lowered = {other.lower() for other in taken}
    while name.lower() in lowered:
        name += "_"
    return name
