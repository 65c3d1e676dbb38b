"""Reads numbers, with either decimal mark and with separators of thousands."""

from collections.abc import Collection

import polars as pl

from relarium_migration.tabular.csv_column import Reading, TextColumn
from relarium_migration.tabular.frames import measured

_SPACERS = " '\u2019\u00a0\u202f\u2009"
_MINUS = "\u2212"
_BOOKKEEPERS_MINUS = r"^\((.*)\)$|^(.*)-$"
_LABEL = r"^(\+[0-9 ]{8,}|\([0-9]+\)|[0-9]+-|[Ii]nf(inity)?)$"  # Telephone numbers, list marks.
_DOUBLE_DIGITS = 15
_DECIMAL_DIGITS = 38


def _pattern(mark: str, separator: str) -> str:
    """A leading zero makes a code, not a number."""
    grouped = rf"[1-9][0-9]{{0,2}}([{separator}{_SPACERS}][0-9]{{3}})+"
    if separator == ",":
        grouped += r"|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}"  # As in India.
    digits = rf"(0|[1-9][0-9]*|{grouped})([{mark}][0-9]+)?|[{mark}][0-9]+"
    signed = rf"[-+{_MINUS}]?(({digits})([eE][-+]?[0-9]{{1,3}})?|[Ii]nf(inity)?)"
    return rf"^({signed}|\(({digits})\)|({digits})-)$"


NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def decimal_marks(column: TextColumn, given: str | None) -> list[str]:
    """The marks with which every value is a number."""
    return [mark for mark in given or NUMBER if column.all_match(NUMBER[mark])]


def read_numbers(column: TextColumn, marks: list[str], usual: Collection[str]) -> Reading | None:
    """`usual` are the marks that the rest of the file points to."""
    text, mark = column.text, marks[0]
    is_punctuated = text.str.contains("[.,]")
    if len(marks) > 1 and (found := column.first(is_punctuated)):
        if len(usual) != 1:
            question = f"may be a fraction or {found[1].replace('.', '').replace(',', '')}"
            raise column.doubt(is_punctuated, question, 'decimal = "." or decimal = ","')
        (mark,) = usual
    separators = f"[{_SPACERS}{',' if mark == '.' else '.'}]"
    plain = text.str.replace_all(separators, "").str.replace_many({mark: ".", _MINUS: "-"})
    if column.all_match(rf"[{mark}]0$"):  # How pandas writes integers that have gaps.
        plain = plain.str.strip_suffix(".0")
    plain = plain.str.replace(_BOOKKEEPERS_MINUS, "-${1}${2}")
    double = plain.cast(pl.Float64, strict=False)
    whole, scale, has_exponent, is_rounded, is_grouped, fits, is_label = measured(
        column.rows,
        plain.str.extract("^[-+]?([0-9]*)").str.len_bytes().max(),
        plain.str.extract(r"\.([0-9]*)").str.len_bytes().max(),
        plain.str.contains("[eEf]").any(),
        _is_rounded(plain, double).any(),
        text.str.contains(separators).any(),
        (double.is_finite() | plain.str.contains("f")).all(),
        text.str.contains(_LABEL).all(),
    )
    scale = scale or 0
    if is_label or not fits:
        return None
    remarks = ("Separators of thousands left out",) * is_grouped
    remarks += ("Read with a decimal comma",) * bool(scale and mark == ",")
    if not scale and not has_exponent:
        integers = plain.cast(pl.Int64, strict=False)
        if whole < 19 or column.first(integers.is_null()) is None:
            return Reading(integers, remarks)
    elif has_exponent or not is_rounded:
        return Reading(double, remarks)
    if whole + scale > _DECIMAL_DIGITS:
        return None
    return Reading(plain.cast(pl.Decimal(whole + scale, scale)), remarks)


def _is_rounded(plain: pl.Expr, double: pl.Expr) -> pl.Expr:
    """Whether a double would not give the same digits back."""

    def digits(number: pl.Expr) -> pl.Expr:
        return number.str.replace_all(r"[eE].*|[-+.]", "").str.strip_chars("0")

    return (plain.str.len_bytes() > _DOUBLE_DIGITS) & (
        digits(plain) != digits(double.cast(pl.String))
    )
