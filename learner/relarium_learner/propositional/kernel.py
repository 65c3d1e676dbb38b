"""Kernel ridge regression, for tasks of few rows. Its leave-one-out predictions have a closed
form, so it is validated and fitted on every training row at once. It takes no related labels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from relarium_learner.features.related import Floats
from relarium_learner.features.terms import Op
from relarium_learner.learner import Allowance
from relarium_learner.problem import Rows
from relarium_learner.propositional.inputs import Items, Matrices, Scaler, cells, sources
from relarium_learner.propositional.lesson import Lesson, Values, View
from relarium_learner.propositional.material import COUNTED, Material
from relarium_learner.propositional.member import Fitted

MOST_ROWS = 3_000
SECONDS_A_CUBED_ROW = 1.5e-10
LINEAR_RANGE = 1.5
FEW_ROWS = 1_000
"""Up to here, several widths of the kernel are tried."""
WIDTHS = (0.5, 0.0, 2.0)
"""Over the mean squared distance. 0 stands for the linear kernel."""
PENALTIES = np.logspace(-3, 2, 11)
_BAGS: dict[str, tuple[Op | None, ...]] = {
    "bags": COUNTED,
    "text": (Op.SENSE,),
    "neighbours": (None,),
    "shapes": (Op.COLOURS,),
}


@dataclass(frozen=True)
class Space:
    """Rows as points."""

    terms: Rows
    scaler: Scaler
    trust: Floats
    items: tuple[Items, ...]
    item_trust: Floats

    def __call__(self, view: View) -> Matrices:
        nothing = sparse.csr_array((len(view.rows), 0), dtype=np.float32)
        bags = (i.directions(view) * t for i, t in zip(self.items, self.item_trust, strict=True))
        numbers = self.scaler(cells(view, self.terms), LINEAR_RANGE) * self.trust
        return numbers, sparse.hstack([nothing, *bags], "csr")


@dataclass(frozen=True)
class Machine:
    space: Space
    numbers: Floats
    bags: sparse.csr_array
    """The training rows."""
    spread: float
    width: float
    duals: Floats
    means: Floats

    def predict(self, view: View) -> Values:
        found = []
        for rows in np.array_split(view.rows, len(view.rows) // MOST_ROWS + 1):
            points = self.space(View(view.table, rows, view.related[:0], view.owners))
            products = _products(points, (self.numbers, self.bags))
            squares = _squares(points), _squares((self.numbers, self.bags))
            found.append(_kernel(products, *squares, self.spread, self.width) @ self.duals)
        return (np.vstack(found) + self.means).astype(np.float64)


def spaces(material: Material) -> Iterator[tuple[str, Space]]:
    view, numbers = _training(material), material.columns.numbers

    def space(terms: Rows, items: list[Items]) -> Space:
        scaler = Scaler.of(cells(view, terms))
        trusts = terms[scaler.columns], np.array([one.source for one in items], np.int64)
        return Space(
            terms, scaler, material.trust(trusts[0]), tuple(items), material.trust(trusts[1])
        )

    if len(numbers) or material.categories:
        yield "numbers", space(numbers, material.categories)
    for name, ops in _BAGS.items():
        if bags := material.bags_of(*ops):
            yield name, space(numbers[:0], bags)


def seconds_needed(lesson: Lesson) -> float:
    return SECONDS_A_CUBED_ROW * len(lesson.targets) ** 3


def fit_kernel(material: Material, space: Space, allowance: Allowance) -> Fitted:
    lesson, view = material.lesson, _training(material)
    points, means = space(view), lesson.targets.mean(0)
    products, squares = _products(points, points), _squares(points)
    spread = float(squares.mean() - products.mean()) or 1.0
    targets, best = lesson.targets - means, None
    for width in WIDTHS if len(targets) <= FEW_ROWS else WIDTHS[:1]:
        if best is not None and allowance.seconds_left < 0:
            break
        kernel = _kernel(products, squares, squares, spread, width)
        values, vectors = linalg.eigh(kernel, overwrite_a=True, check_finite=False, driver="evd")
        turned, squared = vectors.T @ targets, vectors**2
        for penalty in PENALTIES:
            inverses = 1 / (values.clip(0) + np.float32(penalty))
            duals = vectors @ (inverses[:, None] * turned)
            left_out = (lesson.targets - duals / (squared @ inverses)[:, None])[lesson.checked]
            if best is None or lesson.loss(left_out) < best[0]:
                best = lesson.loss(left_out), left_out, width, duals
    assert best is not None
    _, left_out, width, duals = best
    parts = np.concatenate([((m.T @ duals) * (m.T @ targets)).sum(1) for m in points])
    counted = (np.full(len(items.items), items.source) for items in space.items)
    origins = np.concatenate([space.terms[space.scaler.columns], *counted])
    weights = np.bincount(origins, parts, sources(lesson.table)[2]).clip(0)
    machine = Machine(space, *points, spread, width, duals, means)
    return Fitted(
        left_out.astype(np.float64), (machine,), weights.astype(np.float64), gives_scores=True
    )


def _training(material: Material) -> View:
    rows = material.lesson.split.training_rows
    return View(material.lesson.table, rows, np.zeros((0, 0), np.float32), rows[:0])


def _products(ours: Matrices, theirs: Matrices) -> Floats:
    products: Floats = ours[0] @ theirs[0].T
    # Items that many rows hold are multiplied faster as dense columns.
    is_common = np.bincount(theirs[1].indices, minlength=theirs[1].shape[1]) > len(theirs[0]) / 40
    products += ours[1][:, is_common].toarray() @ theirs[1][:, is_common].toarray().T
    products += (ours[1][:, ~is_common] @ theirs[1][:, ~is_common].T).toarray()
    return products


def _squares(points: Matrices) -> Floats:
    squares: Floats = (points[0] ** 2).sum(1) + (points[1] * points[1]).sum(1)
    return squares


def _kernel(products: Floats, ours: Floats, theirs: Floats, spread: float, width: float) -> Floats:
    """The 1 leaves room for an intercept."""
    if not width:
        return products / np.float32(spread) + 1
    distances = (ours[:, None] + theirs - 2 * products).clip(0)
    kernel: Floats = np.exp(distances * np.float32(-width / (2 * spread))) + 1
    return kernel
