"""Keys and labels as typed values, and the way back to them from the text of a CSV file."""

from collections.abc import Sequence

import polars as pl

from relarium.task import Task


def comparable(values: pl.Series) -> pl.Series:
    """The values in a form that survives a CSV file: bytes as hex, empty text as NULL."""
    if values.dtype == pl.Binary:
        values = values.bin.encode("hex")
    if values.dtype == pl.String:
        return values.replace("", None)
    return values


def key_frame(rows: pl.DataFrame, source: Sequence[str], names: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame(
        [comparable(rows[column].alias(name)) for column, name in zip(source, names, strict=True)]
    )


def task_keys(task: Task, rows: pl.DataFrame) -> pl.DataFrame:
    """The key of each row of the target table."""
    return key_frame(rows, task.key_source, task.key)


def class_names(labels: pl.Series) -> pl.Series:
    """Each label as `Task.classes` spells it."""
    return labels.cast(pl.String)


def parse_values(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Read text as `dtype`. What is no such value becomes NULL."""
    if dtype == pl.String:
        return comparable(text)
    text = text.str.strip_chars()
    if dtype.is_integer():
        return text.str.replace(r"\.0*$", "").cast(dtype, strict=False)
    if dtype.is_temporal():
        # Tools drop a midnight, or add one, and separate the time by a space or a T.
        padded = text.str.replace(r"^(\d{4}-\d\d-\d\d)$", "${1} 00:00:00").str.replace("T", " ")
        moments = padded.str.strip_suffix("Z").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
        return moments.cast(dtype)
    return text.cast(dtype, strict=False)
