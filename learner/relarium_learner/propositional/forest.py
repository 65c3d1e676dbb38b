"""Extremely randomised trees. One tree serves every class, so many classes cost little."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from relarium_learner.features.related import Floats
from relarium_learner.kernels.compiling import kernel
from relarium_learner.propositional.inputs import Scaler, sources
from relarium_learner.propositional.lesson import Aim, Part, Values, View
from relarium_learner.propositional.material import Dense, Material
from relarium_learner.propositional.member import Course, Predictor, Weights

MOST_ROWS, MOST_LEAVES = 12_000, 3_000
"""Of one tree."""
TRIED_SHARE, TRIED_COLUMNS, MOST_TRIED_CELLS = 0.4, (40, 150), 100_000
"""At one node."""
Nodes = NDArray[np.int32]


@dataclass(frozen=True)
class Forest:
    inputs: Dense
    scaler: Scaler
    roots: Nodes
    nodes: Nodes
    """[nodes, 3]: the column, and the nodes for at most and for above the threshold."""
    thresholds: NDArray[np.float64]
    values: sparse.csr_array
    """[nodes, outputs]"""

    def predict(self, view: View) -> Values:
        matrix = np.ascontiguousarray(self.scaler(self.inputs(view)))
        leaves = _descend(matrix, self.roots, self.nodes, self.thresholds)
        values: Values = sum(self.values[tree] for tree in leaves).toarray()  # type: ignore[union-attr]
        return values / len(leaves)


def forest(material: Material) -> Course:
    scaler = Scaler.of(material.dense(material.lesson.parts[0].training))
    return Course(partial(_Pupil, material.dense, scaler, material.lesson.aim), 10, 100, 100)


class _Pupil:
    def __init__(
        self, inputs: Dense, scaler: Scaler, aim: Aim, part: Part, seed: int, threads: int
    ) -> None:
        self._inputs, self._scaler, self._aim, self._part = inputs, scaler, aim, part
        self._matrix = np.asfortranarray(scaler(inputs(part.training)))
        self._labels = part.targets.argmax(1) if aim.is_classes else part.targets[:, 0]
        if part.validation is not None:
            self._held = np.ascontiguousarray(scaler(inputs(part.validation)))
            self._sums = np.zeros((len(self._held), len(aim.prior)))
        self._random = np.random.RandomState(seed)
        self._nodes: list[Nodes] = []
        self._thresholds: list[NDArray[np.float64]] = []
        self._values: list[sparse.csr_array] = []
        self._gains = np.zeros(self._matrix.shape[1])

    def advance(self, steps: int) -> None:
        (rows, width), aim = self._matrix.shape, self._aim
        kind = ExtraTreeClassifier if aim.is_classes else ExtraTreeRegressor
        most = np.clip(MOST_TRIED_CELLS // rows, *TRIED_COLUMNS)
        tried = int(np.clip(TRIED_SHARE * width, min(width, 2), most))
        for _ in range(steps):
            model = kind(
                max_features=tried,
                min_samples_leaf=max(2, min(rows, MOST_ROWS) // MOST_LEAVES),
                random_state=self._random,
            )
            drawn = self._random.rand(rows) < MOST_ROWS / rows if rows > MOST_ROWS else None
            with config_context(skip_parameter_validation=True):
                tree = model.fit(self._matrix, self._labels, drawn, check_input=False).tree_
            values = np.zeros((tree.node_count, len(aim.prior)), np.float32)
            values[:, model.classes_ if aim.is_classes else [0]] = tree.value[:, 0]
            values[tree.children_left >= 0] = 0
            nodes = np.column_stack([tree.feature, tree.children_left, tree.children_right])
            self._nodes.append(nodes.astype(np.int32))
            self._thresholds.append(tree.threshold.copy())
            self._values.append(sparse.csr_array(values))
            self._gains += tree.compute_feature_importances(normalize=False)
            if self._part.validation is not None:
                self._sums += values[tree.apply(self._held)]

    def validation(self) -> Values:
        return self._sums / len(self._nodes)

    def keep(self) -> None:
        """More trees do no harm, so all are kept."""

    def finish(self) -> tuple[Predictor, Weights]:
        roots = np.cumsum([0, *map(len, self._nodes[:-1])]).astype(np.int32)
        arrays = np.vstack(self._nodes), np.concatenate(self._thresholds)
        found = Forest(
            self._inputs, self._scaler, roots, *arrays, sparse.vstack(self._values, "csr")
        )
        view = self._part.training
        origins = self._inputs.sources(view)[self._scaler.columns]
        return found, np.bincount(origins, self._gains, sources(view.table)[2]).astype(np.float64)


@kernel
def _descend(matrix: Floats, roots: Nodes, nodes: Nodes, thresholds: NDArray[np.float64]) -> Nodes:
    """[trees, rows] of leaves. A node names its children by their places in its own tree."""
    leaves = np.empty((len(roots), len(matrix)), np.int32)
    for tree, root in enumerate(roots):
        for row in range(len(matrix)):
            at = root
            while nodes[at, 1] >= 0:
                at = root + nodes[at, 1 if matrix[row, nodes[at, 0]] <= thresholds[at] else 2]
            leaves[tree, row] = at
    return leaves
