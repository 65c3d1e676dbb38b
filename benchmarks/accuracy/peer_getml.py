"""getML's FastProp."""

import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.accuracy.plan import CATEGORY, DEPTH, NUMBER, ROW, TIME, TREE_INPUTS, Link, Plan

NO_ROW = -1
FEATURES = 200
MOST_TARGETS = 10
"""It has no loss for many classes, so it selects features against the commonest, one by one."""
HUB_ROWS = 100
"""For each target row. Its time grows with the pairs of rows that a path joins."""


def start_engine(home: Path) -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SystemExit("getML's engine reports its use, so it runs only where no network is.")
    import getml

    getml.engine.launch(
        allow_push_notifications=False, launch_browser=False, home_directory=str(home), quiet=True
    )
    getml.engine.set_project("accuracy")


@dataclass(frozen=True)
class Settings:
    threads: int
    most_frequent: int = 0
    """How many values of each category it counts."""
    hubs: bool = True
    """Whether a path may go up to a parent and down again to very many rows."""


class FastProp:
    """A database that has been sent to the engine."""

    def __init__(self, plan: Plan, frames: Mapping[str, pd.DataFrame], settings: Settings) -> None:
        self.plan, self.frames, self.settings = plan, frames, settings
        self.joined: set[str] = set()
        # Its own columns reach the trees as they are. Its dates are compared with those of others.
        self.own = frames[plan.target].filter(regex=TREE_INPUTS)
        self.population = frames[plan.target].drop(columns=list(self.own))
        self._placeholder(plan.target, "population", DEPTH, None)
        above = {plan.target}
        for _ in range(DEPTH):
            above |= {link.parent for link in plan.links if link.child in above}
        # It refuses a NULL among the numbers that a target row takes from its parents.
        filled = {t: _filled(frames[t]) for t in above - {plan.target}}
        self.tables = {t: _send(t, filled.get(t, frames[t])) for t in self.joined}

    def builder(self, rows: NDArray[Any], labels: NDArray[Any]) -> Callable[[], Any]:
        """Sends the labels. What it returns fits on `rows` and transforms every target row."""
        targets = {"target": labels.astype(float)}
        if self.plan.is_classification:
            commonest = np.argsort(-np.bincount(labels), kind="stable")
            classes = commonest[: 1 if len(commonest) == 2 else MOST_TARGETS]
            targets = {f"target{code}": (labels == code).astype(float) for code in classes}
        training = _send("training", self.population.iloc[rows].assign(**targets))
        every = _send("every", self.population.assign(**dict.fromkeys(targets, 0.0)))
        return partial(self._build, training, every)

    def _build(self, training: Any, every: Any) -> Any:
        import getml

        learner = getml.feature_learning.FastProp(
            loss_function=getml.feature_learning.loss_functions.SquareLoss,
            num_features=FEATURES,
            n_most_frequent=self.settings.most_frequent,
            num_threads=self.settings.threads,
        )
        model = getml.data.DataModel(self._placeholder(self.plan.target, "population", DEPTH, None))
        pipeline = getml.Pipeline(
            data_model=model, feature_learners=[learner], include_categorical=True
        )
        pipeline.fit(training, self.tables, check=False)
        # As an array, its result would lack the categories of the parents.
        return pipeline.transform(every, self.tables, df_name="features")

    def fetch(self, made: Any) -> pd.DataFrame:
        """What a builder left in the engine, beside the target table's own columns."""
        inputs = [*made.roles.numerical, *made.roles.categorical]
        matrix: pd.DataFrame = made.to_pandas()[inputs]
        return pd.concat([self.own, matrix], axis=1)

    def _placeholder(
        self, table: str, name: str, hops: int, came_by: tuple[Link, bool] | None
    ) -> Any:
        import getml

        relationship = getml.data.relationship
        columns = list((self.population if came_by is None else self.frames[table]).columns)
        placeholder = getml.data.Placeholder(name, _roles(columns))
        for link in self.plan.links if hops else ():
            if link.child == table and came_by != (link, False):
                parent = self._placeholder(link.parent, link.parent, hops - 1, (link, True))
                placeholder.join(parent, on=(link.key, ROW), relationship=relationship.many_to_one)
                self.joined.add(link.parent)
            if link.parent == table and self._descends(link, came_by):
                child = self._placeholder(link.child, link.child, hops - 1, (link, False))
                placeholder.join(child, on=(ROW, link.key))
                self.joined.add(link.child)
        return placeholder

    def _descends(self, link: Link, came_by: tuple[Link, bool] | None) -> bool:
        """`came_by` is the link that led to the parent, and whether it was followed upwards."""
        if came_by is None or not came_by[1]:
            return True
        up = came_by[0]
        if up == link and link.is_one_to_one:
            return False
        children = self.frames[link.child][link.key].value_counts()
        reached = self.frames[up.child][up.key].map(children).fillna(0).mean()
        return self.settings.hubs or bool(reached <= HUB_ROWS)


def _filled(frame: pd.DataFrame) -> pd.DataFrame:
    """With one more row, which is the parent of the rows that have none."""
    frame = frame.reindex(range(len(frame) + 1)).assign(**{ROW: [*frame[ROW], NO_ROW]})
    frame = frame.fillna(dict.fromkeys(frame.filter(regex=f"^{CATEGORY}").columns, ""))
    return frame.fillna(frame.filter(regex=f"^{NUMBER}").mean().fillna(0))


def _roles(columns: list[str]) -> dict[str, list[str]]:
    starts: dict[str, str | tuple[str, ...]] = {
        "join_key": (ROW, "key"),
        "numerical": NUMBER,
        "categorical": CATEGORY,
        "time_stamp": TIME,
        "target": "target",
    }
    return {role: [c for c in columns if c.startswith(start)] for role, start in starts.items()}


def _send(name: str, frame: pd.DataFrame) -> Any:
    import getml

    keys = frame.filter(regex="^key").fillna(NO_ROW).astype(int)  # A NULL has made them floats.
    return getml.DataFrame.from_pandas(frame.assign(**keys), name, _roles(list(frame.columns)))
