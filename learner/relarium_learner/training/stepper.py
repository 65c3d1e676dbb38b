"""AdamW with clipping, warm-up and a moving average, on all weights as one array.

A network has thousands of small weights, and a call for each would cost as much as the network.
"""

import copy
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from relarium_learner.training.recipe import Recipe

_Module = TypeVar("_Module", bound=nn.Module)


class Stepper(Generic[_Module]):
    def __init__(self, network: _Module, recipe: Recipe) -> None:
        self.network, self.recipe, self.steps = network, recipe, 0
        self._average = copy.deepcopy(network).eval().requires_grad_(False)
        self._weights, lookups = _flatten(network)
        self._averages, _ = _flatten(self._average)
        self._gradients = torch.zeros_like(self._weights)
        for weight in network.parameters():
            weight.grad = self._gradients.as_strided(
                weight.shape, weight.stride(), weight.storage_offset()
            )
        arrays = [self._weights, self._gradients, *self._weights.new_zeros(2, len(self._weights))]
        self._groups = [
            (
                boost,
                [[array[part]] for array in arrays],
                [self._weights.new_zeros((), dtype=torch.float32)],
            )
            for boost, part in ((recipe.category_boost, slice(lookups)), (1, slice(lookups, None)))
            if len(self._weights[part])
        ]

    def step(self, loss: Tensor) -> None:
        self._gradients.zero_()
        loss.backward()  # type: ignore[no-untyped-call]
        recipe, self.steps = self.recipe, self.steps + 1
        excess = self._gradients.dot(self._gradients).sqrt().clamp(min=1).float()
        for boost, (weights, gradients, means, squares), counter in self._groups:
            adamw(
                *(weights, gradients, means, squares, [], counter),
                fused=True,
                grad_scale=excess,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=boost * recipe.learning_rate * min(self.steps / recipe.warm_up_steps, 1),
                weight_decay=recipe.weight_decay,
                eps=1e-8,
                maximize=False,
            )
        # The average spans a tenth of the steps so far, so it does not cling to the start.
        self._averages.lerp_(
            self._weights, 1 - min(self.steps / (self.steps + 10), recipe.average_decay)
        )

    def average(self) -> _Module:
        """In evaluation mode. Later steps change it."""
        for kept, current in zip(self._average.buffers(), self.network.buffers(), strict=True):
            kept.copy_(current)
        return self._average

    def snapshot(self) -> list[Tensor]:
        return [array.clone() for array in (self._averages, *self.average().buffers())]

    def restore(self, snapshot: list[Tensor]) -> _Module:
        """The average as it was."""
        for array, kept in zip((self._averages, *self._average.buffers()), snapshot, strict=True):
            array.copy_(kept)
        return self._average


def _flatten(network: nn.Module) -> tuple[Tensor, int]:
    """Makes the weights views of one array. The lookups come first: also returns their length."""
    lookups = [module.weight for module in network.modules() if isinstance(module, nn.Embedding)]
    weights = list(dict.fromkeys([*lookups, *network.parameters()]))
    flat = torch.cat([weight.detach().flatten() for weight in weights])
    for weight, part in zip(
        weights, flat.split_with_sizes([w.numel() for w in weights]), strict=True
    ):
        weight.data = part.view(weight.shape)
    return flat, sum(weight.numel() for weight in set(lookups))
