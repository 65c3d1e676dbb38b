"""The keys, folds and labels of the target's rows: all that is held of a whole table."""

import math
from dataclasses import dataclass

import polars as pl

from relarium.local.frames import order, take
from relarium.local.targets import label_rows
from relarium.task import FOLD
from relarium_learner.online.expressions import as_series, typed
from relarium_learner.online.server import Server
from relarium_learner.online.store import Store
from relarium_learner.problem import row_hashes


@dataclass(frozen=True)
class Targets:
    """Both frames have the order of `read_problem`, so a row has one position in every mode."""

    labelled: pl.DataFrame
    """As `Problem.targets`."""
    names: pl.DataFrame
    """Each row's mark and then its primary key, if any, in the form that parameters take."""


def read_targets(server: Server, folds: bytes) -> Targets:
    view, task = server.view, server.view.task
    columns = [view.column(view.target, name) for name in (*task.key_source, task.target.column)]
    selected = [server.mark(view.target), *(server.value(view.target, c.name) for c in columns)]
    marks, plain = pl.Series(dtype=pl.Int64), [as_series([], column) for column in columns]
    for chunk in server.stream(f"SELECT {', '.join(selected)} FROM {server.table(view.target)}"):
        first, *others = zip(*chunk, strict=True)
        marks.append(pl.Series(first, dtype=pl.Int64))
        for series, values, column in zip(plain, others, columns, strict=True):
            series.append(as_series(values, column))
    rows = pl.DataFrame(list(map(typed, plain, columns)))
    places = order([row_hashes(rows, task.key_source), rows[task.target.column]])
    names = [marks, *plain[: len(view.primary_key(view.target))]]
    numbered = pl.DataFrame([series.alias(str(place)) for place, series in enumerate(names)])
    return Targets(label_rows(task, take(rows, places), folds), take(numbered, places))


def find_present(store: Store, targets: Targets) -> float:
    """As `Database.present`."""
    view = store.view
    if not view.is_temporal:
        return math.inf
    is_known = targets.labelled[FOLD].is_between(0, min(view.task.tested_folds) - 1)
    known = targets.names.to_series().filter(is_known).sort()
    present = -math.inf
    if known.is_empty():
        return present
    selected = f"{store.mark(view.target)}, {store.moment(view.target)}"
    for chunk in store.stream(f"SELECT {selected} FROM {store.table(view.target)}"):
        marks, moments = map(pl.Series, zip(*chunk, strict=True))
        nearest = known.gather(known.search_sorted(marks).clip(0, len(known) - 1))
        present = max([present, *moments.filter(nearest == marks)])
    return present
