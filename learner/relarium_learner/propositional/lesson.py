"""One fold's training rows, parted for validation, with the features that each part may see."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from relarium_learner.constant import prior
from relarium_learner.data.coders import Scale
from relarium_learner.features.related import Floats, Known
from relarium_learner.features.table import FeatureTable
from relarium_learner.problem import Rows, Split

PARTS = 5
LOTS = 2 * PARTS
"""A training row is told the labels of the other lots."""
ENOUGH_VALIDATION_ROWS = 3_000
MOST_VALIDATION_ROWS = 20_000
MANY_ROWS = 100_000
"""With more, one lot validates and nothing is fitted twice."""
RELATED_WORK_A_SECOND, MOST_SECONDS, CALL_WIDTH = 3e7, 120, 8
"""A call costs as much as that many more outputs."""
MOST_TOLD_CLASSES = 8
"""With more, a relation gives the shares of the most frequent, and the place of its favourite."""

Labels = NDArray[np.int64] | NDArray[np.float64]
Values = NDArray[np.float64]
"""[rows, outputs]: the probability of each class, or the label in deviations from its mean."""


@dataclass(frozen=True)
class Aim:
    """What a model's outputs mean."""

    prior: Values
    """The share of each class, or the mean."""
    scale: float
    """The labels' deviation, or 0 if they are classes."""

    @classmethod
    def of(cls, split: Split) -> "Aim":
        if split.classes:
            return cls(prior(split), 0.0)
        scale = Scale.of(split.training_labels.astype(np.float64))
        return cls(np.array([scale.mean * scale.unit]), scale.deviation * scale.unit)

    @property
    def is_classes(self) -> bool:
        return not self.scale

    @property
    def constant(self) -> Values:
        return self.prior if self.is_classes else np.zeros(1)

    def targets(self, labels: Labels) -> Floats:
        """The outputs of a perfect model."""
        if self.is_classes:
            return np.asarray(labels[:, None] == np.arange(len(self.prior)), np.float32)
        return np.asarray((labels[:, None] - self.prior) / self.scale, np.float32)

    def forecast(self, values: Values) -> Values:
        return values if self.is_classes else values * self.scale + self.prior


@dataclass(frozen=True)
class View:
    """Some target rows, as a model sees them."""

    table: FeatureTable
    rows: Rows
    related: Floats
    """[rows, features] of the labels of related rows."""
    owners: Rows
    """For each of those features, its relation."""


@dataclass(frozen=True)
class Part:
    training: View
    targets: Floats
    validation: View | None = None
    """None when every training row is fitted."""


def is_told(lots: Rows, own: int, is_temporal: bool) -> NDArray[np.bool_]:
    """Whose labels a row of that lot may see."""
    return np.asarray(lots < own if is_temporal else lots != own)


def view(table: FeatureTable, aim: Aim, asks: Iterable[tuple[Rows, Labels, Rows]]) -> View:
    """Each ask is of known rows, their labels, and the rows that are told of those alone."""
    asking, told, widths = [], [], []
    for rows, labels, own in asks:
        blocks = []
        if table.related:
            known = Known(rows, aim.targets(labels) - aim.constant.astype(np.float32))
            blocks = [_told(*related.features(known, own), aim) for related in table.related]
        asking.append(own)
        told.append(np.hstack([np.zeros((len(own), 0), np.float32), *blocks]))
        widths = [block.shape[1] for block in blocks]
    owners = np.repeat(np.arange(len(widths)), np.array(widths, np.int64))
    return View(table, np.concatenate(asking), np.vstack(told), owners)


def _told(labels: Floats, support: Floats, aim: Aim) -> Floats:
    if len(aim.prior) == 2:
        labels = labels[:, 1:]
    elif len(aim.prior) > MOST_TOLD_CLASSES:
        by_size = np.argsort(-aim.prior, kind="stable")
        labels = labels[:, by_size]
        favourite = [labels.argmax(1), labels.max(1)]
        labels = np.column_stack([labels[:, :MOST_TOLD_CLASSES], *favourite]).astype(np.float32)
    return np.hstack([labels, support])


class Lesson:
    def __init__(
        self, table: FeatureTable, split: Split, seed: int, seconds: float = math.inf
    ) -> None:
        """Relations are left out that would take much of the `seconds`."""
        self.split, self.aim = split, Aim.of(split)
        # Seeded by the fold, so that a fold comes out the same alone as among the others.
        random = np.random.default_rng([seed, split.fold])
        self.seed = int(random.integers(2**30))
        self.targets = self.aim.targets(split.training_labels)
        slices = split.training_slices
        self.is_temporal = slices is not None and bool(slices.min() < slices.max())
        self.lots = np.asarray(slices, np.int64) if self.is_temporal else _deal(split, random)
        self.held_out: list[Rows] = []
        self.kept: list[Rows] = []
        """For each part, positions among the training rows: those that validate, and that train."""
        for held, kept in self._partings():
            if sum(map(len, self.held_out)) < ENOUGH_VALIDATION_ROWS and len(held) and len(kept):
                self.held_out.append(random.permutation(held)[:MOST_VALIDATION_ROWS])
                self.kept.append(kept)
        self.checked = np.concatenate([np.zeros(0, np.int64), *self.held_out])
        calls = LOTS * (len(self.held_out) + self.wants_refit) or 1
        work = min(seconds, MOST_SECONDS) * RELATED_WORK_A_SECOND
        self.table = table.relating(work / calls / (len(self.aim.prior) + CALL_WIDTH))

    @property
    def wants_refit(self) -> bool:
        """Whether the parts' models miss the latest training rows, or too many."""
        return self.is_temporal or len(self.checked) < len(self.targets) <= MANY_ROWS

    @property
    def is_independent(self) -> bool:
        """Whether to leave one row out is a fair trial of a model."""
        groups = self.split.training_groups
        is_grouped = groups is not None and len(np.unique(groups)) < 0.95 * len(groups)
        return not is_grouped and not self.is_temporal

    @cached_property
    def parts(self) -> list[Part]:
        return [self._part(kept, held) for kept, held in zip(self.kept, self.held_out, strict=True)]

    @cached_property
    def whole(self) -> Part:
        return self._part(np.arange(len(self.targets)), None)

    @cached_property
    def tested(self) -> View:
        split = self.split
        ask = split.training_rows, split.training_labels, split.tested_rows
        return view(self.table, self.aim, [ask])

    def loss(self, values: Values) -> float:
        """The squared error on the first of the `checked` rows, as a share of the constant's."""
        targets = self.targets[self.checked[: len(values)]]
        return float(
            ((values - targets) ** 2).sum() / (((self.aim.constant - targets) ** 2).sum() or 1)
        )

    def _partings(self) -> list[tuple[Rows, Rows]]:
        lots = self.lots
        if self.is_temporal:  # The latest slices, each from those before it.
            latest = np.unique(lots)[:0:-1][:2]
            return [(np.flatnonzero(lots == s), np.flatnonzero(lots < s)) for s in latest]
        parts = lots if len(lots) > MANY_ROWS else lots % PARTS
        return [(np.flatnonzero(parts == p), np.flatnonzero(parts != p)) for p in range(PARTS)]

    def _view(self, asks: Iterable[tuple[Rows, Rows]]) -> View:
        """Of positions among the training rows: those that are known, and those that ask."""
        rows, labels = self.split.training_rows, self.split.training_labels
        return view(self.table, self.aim, ((rows[k], labels[k], rows[own]) for k, own in asks))

    def _part(self, kept: Rows, held: Rows | None) -> Part:
        lots = self.lots[kept]
        asks = (
            (kept[is_told(lots, n, self.is_temporal)], kept[lots == n]) for n in np.unique(lots)
        )
        targets = self.targets[kept[np.argsort(lots, kind="stable")]]
        return Part(self._view(asks), targets, None if held is None else self._view([(kept, held)]))


def _deal(split: Split, random: np.random.Generator) -> Rows:
    """Lots that are each spread over the labels' range, and part no group."""
    order = random.permutation(len(split.training_rows))
    order = order[np.argsort(split.training_labels[order], kind="stable")]
    lots = np.empty(len(order), np.int64)
    if split.training_groups is None:
        lots[order] = np.arange(len(order)) % LOTS
    else:
        _, firsts, groups = np.unique(split.training_groups[order], True, True)
        lots[order] = firsts.argsort().argsort()[groups] % LOTS
    return lots
