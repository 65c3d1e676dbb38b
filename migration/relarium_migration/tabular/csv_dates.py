"""Reads dates and times, however they are spelled, and never guesses the order of day and month."""

import polars as pl

from relarium_migration.schema_file import TableEntry
from relarium_migration.tabular.csv_column import Reading, TextColumn
from relarium_migration.tabular.storable import IN_UTC

_MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_MONTHS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, 9)
}
_NAME = "|".join(sorted(_MONTHS, key=len, reverse=True))
_PART = rf"[0-9]{{1,2}}|{_NAME}"
_CLOCK = (
    r"(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-5][0-9])"
    r"(?:[.,](?<fraction>[0-9]{1,6})0*)?)?\s?(?<half>[ap]m)?"
    r"\s?(?<zone>z|utc|gmt|(?<sign>[-+])(?<hours>[0-9]{2}):?(?<minutes>[0-9]{2})?)?"
)
DATE = (
    rf"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<a>[0-9]{{4}}|{_PART})(?:st|nd|rd|th)?"
    rf"(?<mark>[-/. ]) ?(?<b>{_PART})(?:st|nd|rd|th)?[-/., ] ?(?<c>[0-9]{{4}}|[0-9]{{1,2}})"
    rf"(?:(?:t|,? +){_CLOCK})?$"
)
# Versions, sort codes and the like are three small numbers too.
_SHORT_DATE = r"^([0-9]{1,2}/[0-9]{1,2}/|[0-9]{2}[-.][0-9]{2}[-.])[0-9]{2}\b"
_ISO_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_ISO_TIME = r"([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6})?"
_ORDERS = ("dmy", "mdy", "ymd")


def read_dates(column: TextColumn, entry: TableEntry) -> Reading | None:
    text = column.text
    if column.all_match(rf"^{_ISO_TIME}$"):
        return Reading(text.str.to_time("%H:%M:%S%.f"))
    # The commonest spellings, several times as fast as by their parts.
    if column.all_match(rf"^{_ISO_DAY}$"):
        return _if_valid(column, Reading(text.str.to_date("%Y-%m-%d", strict=False)))
    if column.all_match(rf"^{_ISO_DAY}[ T]{_ISO_TIME}Z?$"):
        spaced = text.str.replace("T", " ", literal=True).str.strip_suffix("Z")
        moments = spaced.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        return _if_valid(column, Reading(moments))
    if not column.all_match(DATE):
        return None
    parts = _Parts(text)
    is_plausible = parts.has_name | text.str.contains(_SHORT_DATE)
    if column.first(parts.is_short & is_plausible.not_()):
        return None
    orders = [entry.date_order] if entry.date_order else _ORDERS
    days_by_order = {order: parts.day(order, entry) for order in orders}
    valid = [days for days in days_by_order.values() if column.first(days.is_null()) is None]
    if not valid:
        return None
    if len(valid) > 1:
        differs = pl.any_horizontal(valid[0] != days for days in valid[1:])
        if column.first(differs):
            fits = (f'"{o}"' for o, days in days_by_order.items() if any(days is v for v in valid))
            question = "is a different day in each order of day, month and year"
            raise column.doubt(differs, question, f"date_order = {' or '.join(fits)}")
    if entry.earliest_year is None and column.first(parts.is_short):
        setting = "earliest_year = 1950 (or whichever year no date precedes)"
        raise column.doubt(parts.is_short, "does not say its century", setting)
    if column.first(parts["hour"].is_not_null()) is None:
        return Reading(valid[0])
    moments = valid[0].cast(pl.Datetime("us")) + parts.time_in_utc()
    is_shifted = (parts.number("hours") + parts.number("minutes")) > 0
    return _if_valid(column, Reading(moments, (IN_UTC,) * bool(column.first(is_shifted))))


def _if_valid(column: TextColumn, reading: Reading) -> Reading | None:
    return None if column.first(reading.values.is_null()) else reading


class _Parts:
    """The groups of `DATE` in each value."""

    def __init__(self, text: pl.Expr) -> None:
        self._groups = text.str.to_lowercase().str.extract_groups(DATE)
        self.has_name = self._is_name("a") | self._is_name("b")
        self.is_short = ~(self._is_year("a") | self._is_year("c"))

    def __getitem__(self, group: str) -> pl.Expr:
        return self._groups.struct.field(group)

    def number(self, group: str) -> pl.Expr:
        return self[group].cast(pl.Int64).fill_null(0)

    def day(self, order: str, entry: TableEntry) -> pl.Expr:
        """Null where it is no valid date. `order` counts only where the spelling leaves it open."""
        is_dotted = (self["mark"] == ".") & pl.lit(entry.date_order is None)
        spelled = (
            pl.when(self._is_year("a")).then(pl.lit("ymd"))
            .when(self._is_name("a")).then(pl.lit("mdy"))
            .when(self._is_name("b") | is_dotted).then(pl.lit("dmy"))
            .otherwise(pl.lit(order))
        )  # fmt: skip
        a, b, c = (self._value(group) for group in "abc")
        year = pl.when(spelled == "ymd").then(a).otherwise(c)
        month = pl.when(spelled == "mdy").then(a).otherwise(b)
        day = pl.when(spelled == "dmy").then(a).when(spelled == "mdy").then(b).otherwise(c)
        earliest = entry.earliest_year or 2000
        year = pl.when(self.is_short).then(earliest + (year - earliest) % 100).otherwise(year)
        written = pl.concat_str(year.cast(pl.String).str.zfill(4), month, day, separator="-")
        return written.str.to_date("%Y-%m-%d", strict=False)

    def time_in_utc(self) -> pl.Expr:
        hour, minute, half = self.number("hour"), self.number("minute"), self["half"]
        is_valid = (minute < 60) & (hour <= pl.when(half.is_null()).then(23).otherwise(12))
        hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
        east = pl.when(self["sign"] == "-").then(-1).otherwise(1)
        offset = east * (60 * self.number("hours") + self.number("minutes"))
        seconds = 60 * (60 * hour + minute - offset) + self.number("second")
        fraction = self["fraction"].str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
        return pl.when(is_valid).then(seconds * 10**6 + fraction).cast(pl.Duration("us"))

    def _value(self, group: str) -> pl.Expr:
        number = self[group].cast(pl.Int64, strict=False)
        return number.fill_null(self[group].replace_strict(_MONTHS, default=None))

    def _is_name(self, group: str) -> pl.Expr:
        return self[group].is_in(list(_MONTHS))

    def _is_year(self, group: str) -> pl.Expr:
        return self[group].str.contains("^[0-9]{4}$")
