"""A multi-layer perceptron on the features: the thesis's stand-in for CILP++."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse, special
from torch import Tensor, nn

from relarium_learner.features.related import Floats
from relarium_learner.propositional.lesson import Aim, Part, Values, View
from relarium_learner.propositional.linear import Design, design
from relarium_learner.propositional.material import Material
from relarium_learner.propositional.member import Course, Predictor, Weights
from relarium_learner.training.devices import prepare_device

CHANNELS = 64
DROPOUT = 0.2
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.05
FIRST_LAYER_BOOST = 3
"""Its inputs are small, so its weights must grow large."""
AVERAGE_DECAY = 0.95
MOST_ITEMS = 4_000


@dataclass(frozen=True)
class Perceptron:
    """It predicts without torch."""

    design: Design
    layers: tuple[Floats, ...]
    """Weights and biases in turn. The last two take the inputs straight to the outputs."""
    aim: Aim

    def predict(self, view: View) -> Values:
        return self.apply(*self.design(view))

    def apply(self, numbers: Floats, bags: sparse.csr_array) -> Values:
        first, *rest = self.layers
        hidden = numbers @ first[: numbers.shape[1]] + bags @ first[numbers.shape[1] :] + rest[0]
        hidden, straight = np.split(hidden, [len(rest[1])], axis=1)
        hidden = (hidden * special.expit(hidden)) @ rest[1] + rest[2]
        outputs = ((hidden * special.expit(hidden)) @ rest[3] + straight).astype(np.float64)
        if not self.aim.is_classes:
            return outputs  # type: ignore[no-any-return]
        return special.softmax(outputs + np.log(self.aim.prior), axis=1)  # type: ignore[no-any-return]


def perceptron(material: Material) -> Course:
    rows = len(material.lesson.targets)
    batch = int(np.clip(rows // 8, 64, 512))
    stride = max(10, min(rows // batch, 100))
    enrol = partial(_Pupil, design(material, MOST_ITEMS), material.lesson.aim, batch)
    return Course(enrol, stride, 400 * stride, 5 * stride)


class _Pupil:
    def __init__(
        self, design: Design, aim: Aim, batch: int, part: Part, seed: int, threads: int
    ) -> None:
        self._design, self._aim, self._batch, self._part = design, aim, batch, part
        self._numbers, self._bags = design(part.training)
        self._held = None if part.validation is None else design(part.validation)
        self._device, self._random = prepare_device(), np.random.default_rng(seed)
        # Its own generator, since the parts run side by side.
        self._draws = torch.Generator(self._device).manual_seed(seed)
        inputs, outputs = self._numbers.shape[1] + self._bags.shape[1], len(aim.prior)
        size = np.sqrt((self._numbers**2).sum() + (self._bags.data**2).sum() + 1) / np.sqrt(
            len(part.targets)
        )
        first = self._random.normal(0, 1 / size, (inputs, CHANNELS + outputs))
        first[:, CHANNELS:] = 0
        second = self._random.normal(0, CHANNELS**-0.5, (CHANNELS, CHANNELS))
        zeros = [np.zeros(shape) for shape in (CHANNELS + outputs, CHANNELS, (CHANNELS, outputs))]
        self._layers = [
            nn.Parameter(self._tensor(layer)) for layer in (first, zeros[0], second, *zeros[1:])
        ]
        self._average = self._kept = [layer.detach().clone() for layer in self._layers]
        groups: list[dict[str, Any]] = [
            {"params": self._layers[:1], "lr": FIRST_LAYER_BOOST * LEARNING_RATE},
            {"params": self._layers[1:]},
        ]
        self._optimiser = torch.optim.AdamW(
            groups, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )
        self._targets, self._steps = self._tensor(part.targets), 0
        self._offset = self._tensor(np.log(aim.prior)) if aim.is_classes else None

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(np.asarray(values, np.float32)).to(self._device)

    def _activate(self, hidden: Tensor) -> Tensor:
        is_kept = torch.rand(hidden.shape, generator=self._draws, device=self._device) > DROPOUT
        return nn.functional.silu(hidden).mul(is_kept / (1 - DROPOUT))

    def advance(self, steps: int) -> None:
        first, bias, second, second_bias, last = self._layers
        for _ in range(steps):
            rows = self._random.integers(len(self._numbers), size=self._batch)
            inputs = self._tensor(np.hstack([self._numbers[rows], self._bags[rows].toarray()]))
            hidden = torch.addmm(bias, inputs, first)
            deep = self._activate(
                torch.addmm(second_bias, self._activate(hidden[:, :CHANNELS]), second)
            )
            outputs, targets = torch.addmm(hidden[:, CHANNELS:], deep, last), self._targets[rows]
            if self._offset is None:
                loss = nn.functional.mse_loss(outputs, targets)
            else:
                loss = nn.functional.cross_entropy(outputs + self._offset, targets)
            self._optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()
            self._steps += 1
            for average, layer in zip(self._average, self._layers, strict=True):
                average.lerp_(layer.detach(), max(1 - AVERAGE_DECAY, 3 / (self._steps + 2)))

    def _model(self, layers: list[Tensor]) -> Perceptron:
        return Perceptron(self._design, tuple(layer.cpu().numpy() for layer in layers), self._aim)

    def validation(self) -> Values:
        assert self._held is not None
        return self._model(self._average).apply(*self._held)

    def keep(self) -> None:
        self._kept = [layer.clone() for layer in self._average]

    def finish(self) -> tuple[Predictor, Weights]:
        model, view = self._model(self._kept), self._part.training
        # A feature's straight weights stand for all that the network does with it.
        straight, targets = model.layers[0][:, CHANNELS:], self._part.targets
        return model, self._design.weights(view, (self._numbers, self._bags), straight, targets)
