"""Lays out an entry's settings and details, which may be any JSON, as tables of text."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from relarium.explanation import EXPLANATION, Explanation
from relarium.records import Entry

MOST_COLUMNS = 20
ABSENT = "\N{EN DASH}"


@dataclass(frozen=True)
class Told:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


def told_tables(entry: Entry) -> list[Told]:
    """The seed and an explanation are left out of the details, since the page shows them apart."""
    apart = {"seed", EXPLANATION} if Explanation.within(entry.details) else {"seed"}
    details = {name: value for name, value in entry.details.items() if name not in apart}
    return [*tabulate("Settings", entry.settings), *tabulate("Details", details)]


def tabulate(title: str, facts: Mapping[str, Any]) -> list[Told]:
    """A list of like records, such as the folds, is a table of its own. The rest share one."""
    pairs, grids = [], []
    for name, value in _flatten(facts):
        if grid := _grid(f"{title}: {name}", value):
            grids.append(grid)
        else:
            pairs.append((name, _text(value)))
    return [Told(title, ("Name", "Value"), pairs), *grids] if pairs else grids


def _grid(title: str, value: Any) -> Told | None:
    if not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        return None
    records = [dict(_flatten(item)) for item in value]
    columns = list(dict.fromkeys(name for record in records for name in record))
    # Records that share few names would make a huge table of empty cells.
    if not 0 < len(columns) <= MOST_COLUMNS:
        return None
    rows = [[_text(record.get(name)) for name in columns] for record in records]
    return Told(title, columns, rows)


def _flatten(facts: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in facts.items():
        if isinstance(value, dict) and value:
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _text(value: Any) -> str:
    if value in (None, [], {}):
        return ABSENT
    if isinstance(value, str):
        return value
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return ", ".join(map(_text, value))
    return json.dumps(value, ensure_ascii=False)
