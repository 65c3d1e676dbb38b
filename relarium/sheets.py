"""Opens a file of predictions, whatever its format, as named columns of text."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from relarium.errors import first_few
from relarium.faults import SubmissionError, TooLargeError
from relarium.keys import comparable
from relarium.spellings import resolve_classes
from relarium.task import PREDICTION, Task, probability_column

MEGABYTE = 1_000_000
LEAST_CELL_BYTES = 8
"""A cell takes memory however short it is, so it counts as this much toward the unpacked size."""

_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
_SEPARATORS = ",;\t| "
_LINES_BEFORE_HEADER = 10
_LONGEST_HEADER = 100_000


@dataclass(frozen=True)
class Sheet:
    cells: pl.DataFrame
    """The key, `prediction`, and the probabilities that are given, under the task's names."""
    separator: str = ","


def suffix_of(start: bytes) -> str:
    """The ending for the name of a file that starts with these bytes."""
    if start.startswith(_GZIP):
        return "csv.gz"
    return "parquet" if start.startswith(_PARQUET) else "csv"


def open_sheet(task: Task, content: bytes, megabytes: int | None = None) -> Sheet:
    """`megabytes` bounds what the file may unpack to."""
    if content.startswith(_GZIP):
        content = _gunzip(content, megabytes)
    if content.startswith(_PARQUET):
        return Sheet(_read_parquet(task, content, megabytes))
    return _read_csv(task, content, megabytes)


def _check_size(size: int, megabytes: int | None) -> None:
    if megabytes is not None and size > megabytes * MEGABYTE:
        raise TooLargeError(
            f"The predictions unpack to more than this site's limit of {megabytes} MB. "
            "Send only the tested folds, and only the columns that are scored."
        )


def _gunzip(content: bytes, megabytes: int | None) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(content)) as file:
            while chunk := file.read(MEGABYTE):
                unpacked.write(chunk)
                _check_size(unpacked.tell(), megabytes)
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable("gzip", error) from None
    return unpacked.getvalue()


def _read_parquet(task: Task, content: bytes, megabytes: int | None) -> pl.DataFrame:
    try:
        types = pl.read_parquet_schema(io.BytesIO(content))
        places = _find_columns(task, list(types))
        names = {list(types)[place]: name for name, place in places.items()}
        if nested := [name for name in names if types[name].is_nested()]:
            raise SubmissionError(f"The column {nested[0]} holds lists. Give one value a cell.")
        if megabytes is not None:
            _check_size(_declared_size(content), megabytes)
        typed = pl.scan_parquet(content).select(pl.nth(*places.values())).collect()
        cells = pl.DataFrame(
            [comparable(values.alias(names[values.name])).cast(pl.String) for values in typed]
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        raise _unreadable("Parquet", error) from None
    # A long text that a dictionary repeats is in no declared size.
    _check_size(sum(int(text.str.len_bytes().cast(pl.Int64).sum()) for text in cells), megabytes)
    return cells


def _declared_size(content: bytes) -> int:
    import pyarrow.parquet  # Only a site sets a limit, and the plain install lacks pyarrow.

    file = pyarrow.parquet.read_metadata(io.BytesIO(content))
    groups = [file.row_group(number) for number in range(file.num_row_groups)]
    chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
    return sum(max(c.total_uncompressed_size, c.num_values * LEAST_CELL_BYTES) for c in chunks)


def _read_csv(task: Task, content: bytes, megabytes: int | None) -> Sheet:
    try:
        lines = io.StringIO(content.decode("utf-8-sig"), newline="")
    except UnicodeDecodeError as error:
        raise SubmissionError(
            f"The predictions are not a readable CSV file: byte {error.start:,} is not UTF-8. "
            "Save them as CSV in UTF-8, which may be gzipped, or as Parquet."
        ) from None
    header_line, separator = _find_header(task, lines)
    header, body = _split(header_line, separator), lines.read()
    if header_line.endswith("\r"):
        body = body.replace("\r", "\n")
    first = body[:_LONGEST_HEADER].partition("\n")[0]
    fields = _split(first, separator)
    if first[:1] == header_line[0] == '"' and len(fields) == len(header) + 1 and fields[-1]:
        header = ["", *header]  # R's write.table gives its row names no heading.
    places = _find_columns(task, header)
    _check_size(body.count("\n") * len(header) * LEAST_CELL_BYTES, megabytes)
    numbered = separator.join(map(str, range(len(header))))
    try:
        # Every column is read, so that a line with a field too many is an error.
        table = pl.read_csv(f"{numbered}\n{body}".encode(), separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError as error:
        if "more fields" in str(error):
            raise SubmissionError(
                f"A line has more fields than the header's {len(header)}. "
                f"Put quotes around each value that holds {separator!r}."
            ) from None
        raise _unreadable("CSV", error) from None
    is_blank = pl.all_horizontal(pl.all().fill_null("").str.strip_chars() == "")
    table = table.filter(~is_blank)
    return Sheet(
        pl.DataFrame([table[str(at)].alias(name) for name, at in places.items()]), separator
    )


def _find_header(task: Task, lines: io.StringIO) -> tuple[str, str]:
    """The first line that names `prediction` beside another column, and its separator."""
    seen = []
    for _ in range(_LINES_BEFORE_HEADER):
        seen.append(line := lines.readline(_LONGEST_HEADER))
        for separator in _SEPARATORS:
            names = [_plain(name) for name in _split(line, separator)]
            if PREDICTION in names and (separator != " " or _plain(task.key[0]) in names):
                return line, separator
    if not (first := next(filter(str.strip, seen), "")):
        raise SubmissionError("The predictions are not a readable CSV file: it is empty.")
    raise _lacking(task, [PREDICTION], _split(first, max(_SEPARATORS[:3], key=first.count)))


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _plain(name: str) -> str:
    """A heading, less what differs when R or a person rewrites it."""
    return re.sub(r"^x(?=[\d_])", "", re.sub(r"\W", ".", name.strip().casefold()))


def _find_columns(task: Task, header: Sequence[str]) -> dict[str, int]:
    """The place in the header of each column that is scored."""
    needed = [*task.key, PREDICTION]
    wanted = dict.fromkeys([*needed, *map(probability_column, task.classes)])
    near: dict[str, list[str]] = {}
    for name in wanted:
        near.setdefault(_plain(name), []).append(name)
    places: dict[str, int] = {}
    for place, heading in enumerate(header):
        name = heading
        if heading not in wanted:
            is_probability = bool(task.classes) and heading.strip().startswith("p_")
            if is_probability:
                name = _probability_heading(task, heading, near.get(_plain(heading), []))
            elif len(like := near.get(_plain(heading), [])) == 1 and like[0] not in header:
                name = like[0]
            else:
                continue
        if name in places:
            raise SubmissionError(f"The header names {name} twice. Keep one of the two columns.")
        places[name] = place
    if missing := [name for name in needed if name not in places]:
        raise _lacking(task, missing, header)
    return places


def _probability_heading(task: Task, heading: str, like: Sequence[str]) -> str:
    label = pl.Series([heading.strip().removeprefix("p_")])
    if (code := resolve_classes(label, task.classes, ",")[0]) is not None:
        return probability_column(task.classes[code])
    if len(like) == 1:
        return like[0]
    raise SubmissionError(
        f"The column {heading[:60]!r} is the probability of no class. Remove it, or name it "
        f"as one of {first_few(repr(probability_column(name)) for name in task.classes)}."
    )


def _lacking(task: Task, missing: Sequence[str], header: Sequence[str]) -> SubmissionError:
    return SubmissionError(
        f"The header lacks {first_few(missing)}. It has "
        f"{first_few(repr(name[:60]) for name in header)}, and needs "
        f"{', '.join([*task.key, PREDICTION])}."
    )


def _unreadable(kind: str, error: BaseException) -> SubmissionError:
    cause = str(error).partition("\n")[0][:200]
    return SubmissionError(f"The predictions are not a readable {kind} file: {cause}.")
