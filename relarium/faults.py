"""The ways in which a file of predictions is refused."""

from collections.abc import Sequence

import polars as pl

from relarium.errors import RelariumError


class SubmissionError(RelariumError):
    """The predictions do not fit the task."""


class TooLargeError(RelariumError):
    """A body, or what it unpacks to, is over its limit."""


class Faults:
    """Gathers what is wrong with a file, so that one answer can tell all of it."""

    def __init__(self) -> None:
        self._found: list[str] = []

    def note(self, rows: pl.DataFrame, shown: Sequence[str], fault: str, noun: str) -> None:
        if rows.is_empty():
            return
        examples = "; ".join(
            ", ".join(f"{name}={_brief(row[name])}" for name in shown)
            for row in rows.head(3).iter_rows(named=True)
        )
        count = f"1 {noun} is" if len(rows) == 1 else f"{len(rows):,} {noun}s are"
        self._found.append(f"{count} {fault}: {examples}{'; …' if len(rows) > 3 else '.'}")

    def refuse_if_any(self) -> None:
        if self._found:
            raise SubmissionError(" ".join(self._found))


def _brief(value: object) -> str:
    text = "" if value is None else str(value)[:40]
    return text if text == text.strip() and text.isprintable() else repr(text)
