"""Reads numbers, keys and classes as pandas, R and spreadsheets spell them.

The task's own spelling always wins. Another is taken only where it can mean one value alone.
"""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from relarium.faults import SubmissionError
from relarium.keys import parse_values

_MISSING = ["", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "None", "\\N"]
_EXACT_FLOATS = 2**53
# R and spreadsheets keep 15 significant digits.
_ROUNDING = 1e-14
_GROUPED = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d. %m. %Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y")
_SHORT_DAYS = ("%d.%m.%y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y", "%d-%b-%Y", "%d %b %Y")
_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")


def read_numbers(text: pl.Series, separator: str) -> pl.Series:
    """Floats. What is no number becomes NULL."""
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count() and separator != ";":
        return numbers
    return _with_points(text, separator).cast(pl.Float64, strict=False)


def _with_points(text: pl.Series, separator: str) -> pl.Series:
    text = text.str.strip_chars().str.replace("\N{MINUS SIGN}", "-", literal=True)
    commas, points = (text.filter(text.str.contains(mark, literal=True)) for mark in ",.")
    # Semicolons go with decimal commas. The other mark may then be one between thousands.
    foreign = points if separator == ";" else commas
    if len(commas) and len(points):
        doubt = " and ".join(dict.fromkeys([commas[0][:40], points[0][:40]]))
    elif len(foreign) and foreign.str.contains(_GROUPED).all():
        is_clear = separator == ";" and len(points) == text.count()
        doubt = "" if is_clear else foreign[0]
    else:
        doubt = ""
    if doubt:
        raise SubmissionError(
            f"The column {text.name} holds {doubt}, so its decimal mark is unclear. "
            "Write numbers with a decimal point, and no mark between thousands."
        )
    return text.str.replace(",", ".", literal=True) if len(commas) else text


def resolve_classes(text: pl.Series, classes: Sequence[str], separator: str) -> pl.Series:
    """The number of each class in `classes`, or NULL."""
    names, text = pl.Series(classes, dtype=pl.String), text.fill_null("")
    codes = range(len(classes))
    found = text.replace_strict(names, codes, default=None, return_dtype=pl.Int64)
    if not found.has_nulls():
        return found
    near = _respell(text, names, separator)
    return found.fill_null(near.replace_strict(names, codes, default=None, return_dtype=pl.Int64))


def resolve_keys(text: pl.Series, known: pl.Series, separator: str) -> tuple[pl.Series, pl.Series]:
    """One column of keys, typed as `known` is, and whether each cell is no such value at all."""
    if known.dtype == pl.String:
        return _text_keys(text, known, separator), pl.repeat(False, len(text), eager=True)
    if known.dtype.is_temporal():
        values = _moments(text, known)
    elif known.dtype.is_float():
        values = _nearest(read_numbers(_bits(text), separator).cast(known.dtype), known)
    else:
        values = _exact_numbers(text, known.dtype, separator)
    unread = values.is_null() & ~_is_missing(text) if values.has_nulls() else values.is_null()
    return values.alias(text.name), unread


def _is_missing(text: pl.Series) -> pl.Series:
    return text.fill_null("").str.strip_chars().is_in(_MISSING)


def _bits(text: pl.Series) -> pl.Series:
    return text.str.replace(r"(?i)^\s*true\s*$", "1").str.replace(r"(?i)^\s*false\s*$", "0")


def _exact_numbers(text: pl.Series, dtype: pl.DataType, separator: str) -> pl.Series:
    if dtype.is_integer() and not (values := text.cast(dtype, strict=False)).has_nulls():
        return values
    text = _with_points(_bits(text), separator)
    floats, values = text.cast(pl.Float64, strict=False), parse_values(text, dtype)
    safe = floats.set(~(floats.abs() < _EXACT_FLOATS).fill_null(False), None)
    values = values.fill_null(safe.cast(dtype, strict=False))
    # A cast rounds, and 0.7 is not the key 1.
    is_kept = (values.cast(pl.Float64) - floats).abs() <= floats.abs() * _ROUNDING
    return values.set(~is_kept.fill_null(False), None)


def _nearest(values: pl.Series, known: pl.Series) -> pl.Series:
    """Each value, or the known one that it is a rounding of."""
    levels, given = known.drop_nulls().unique().sort().to_numpy(), values.to_numpy()
    if not len(levels):
        return values
    after = np.searchsorted(levels, given).clip(max=len(levels) - 1)
    low, high = levels[(after - 1).clip(min=0)], levels[after]
    nearest = np.where(np.abs(given - low) < np.abs(given - high), low, high)
    is_near = np.abs(given - nearest) <= np.abs(nearest) * _ROUNDING
    return pl.Series(np.where(is_near, nearest, given), dtype=known.dtype).fill_nan(None)


def _moments(text: pl.Series, known: pl.Series) -> pl.Series:
    text = text.str.strip_chars().str.replace(r" ?(UTC|GMT|\+00(:?00)?)$", "")
    moments = parse_values(text, pl.Datetime("us"))
    moments = moments.set((moments.dt.year() < 100).fill_null(False), None)
    if len(odd := text.filter(moments.is_null() & ~_is_missing(text)).unique().sort()):
        local = text.replace_strict(odd, _local_moments(odd, known), default=None)
        moments = moments.fill_null(local.cast(moments.dtype))
    values = moments.cast(known.dtype)
    return values.set((values.cast(moments.dtype) != moments).fill_null(False), None)


def _local_moments(text: pl.Series, known: pl.Series) -> pl.Series:
    """By the one layout of dates under which the most of them are known."""
    listed = known.cast(pl.Datetime("us")).unique().implode()
    readings = []
    for day in _DAYS + _SHORT_DAYS:
        parts = (text.str.to_datetime(day + time, time_unit="us", strict=False) for time in _TIMES)
        reading = pl.select(pl.coalesce(*parts)).to_series()
        readings.append((int(reading.is_in(listed).sum()), reading))
    (most, best), (next_most, rival), *_ = sorted(readings, key=lambda pair: -pair[0])
    if most == next_most > 0 and not best.equals(rival):
        raise SubmissionError(
            f"In the column {text.name}, {text.filter(best.ne_missing(rival))[0]} may start with "
            "the day or the month. Write dates as YYYY-MM-DD."
        )
    return best


def _text_keys(text: pl.Series, known: pl.Series, separator: str) -> pl.Series:
    values = parse_values(text, pl.String())
    is_known = values.is_in(known.implode(), nulls_equal=True)
    if is_known.all():
        return values
    known = known.unique()
    near = _respell(values, known.drop_nulls(), separator).fill_null(values)
    # Tools write a NULL as NA, and read the text NA as a NULL.
    if len(blanks := known.filter(_is_missing(known))) == 1:
        near = near.set(_is_missing(values), blanks[0])
    return values.zip_with(is_known, near)


def _respell(text: pl.Series, known: pl.Series, separator: str) -> pl.Series:
    """The one of `known` that each text is another spelling of, or NULL."""
    given = text.unique().drop_nulls()
    numerals = _numerals(given)
    if separator == ";":
        numerals = _numerals(given.str.replace(",", ".", literal=True))
    steps: list[tuple[pl.Series, Callable[[pl.Series], pl.Series]]] = [
        (_trimmed(given), _trimmed),
        (numerals, _numerals),
        (_truths(given, "true", "false"), lambda names: _truths(names, "true|t|1", "false|f|0")),
    ]
    found = pl.repeat(None, len(given), dtype=pl.String, eager=True)
    for forms, form_of in steps:
        theirs = form_of(known)
        if (is_clear := theirs.is_not_null() & theirs.is_unique()).any():
            old, new = theirs.filter(is_clear), known.filter(is_clear)
            found = found.fill_null(forms.replace_strict(old, new, default=None))
    return text.replace_strict(given, found, default=None, return_dtype=pl.String)


def _trimmed(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.normalize("NFC")


def _numerals(text: pl.Series) -> pl.Series:
    numbers = text.str.strip_chars().cast(pl.Float64, strict=False)
    return numbers.set(~(numbers.abs() < _EXACT_FLOATS).fill_null(False), None)


def _truths(text: pl.Series, true: str, false: str) -> pl.Series:
    is_true, is_false = (text.str.contains(rf"(?i)^\s*({w})(\.0+)?\s*$") for w in (true, false))
    return is_true.cast(pl.Int8).set(~(is_true | is_false), None)
