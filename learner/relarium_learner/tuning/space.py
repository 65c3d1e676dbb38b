"""What is searched (thesis 5.3.3)."""

from dataclasses import dataclass, replace
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from relarium.frozen import Frozen
from relarium_learner.blueprint.size import Size
from relarium_learner.options import Options
from relarium_learner.sampling.reach import Reach
from relarium_learner.training.recipe import Recipe

MOST_LAYERS = 5
USUAL_LAYERS = 3
LEAST_BATCH_POWER, MOST_BATCH_POWER = 4, 14
BATCH_DOUBLINGS = 8
"""The thesis scales the batch by a factor from 1 to 2^8."""


class Choice(Frozen):
    """One point of the space."""

    learning_rate: float
    batch_power: int
    channels: int
    layers: int
    head_layers: int
    head_norm: bool

    @property
    def batch(self) -> int:
        return 1 << self.batch_power

    def settings(self) -> dict[str, Any]:
        """As a user reads them."""
        named = self.model_dump(exclude={"batch_power"})
        return {"learning_rate": self.learning_rate, "batch": self.batch} | named

    def options(self, seed: int, fan_out: tuple[int, ...]) -> Options:
        """With a stated reach, the seed and the fold alone decide the validation rows."""
        size = Size(self.channels, head_layers=self.head_layers, head_norm=self.head_norm)
        recipe = replace(
            Recipe(self.learning_rate), smallest_batch=self.batch, largest_batch=self.batch
        )
        return Options(seed=seed, size=size, recipe=recipe, reach=Reach(fan_out))


@dataclass(frozen=True)
class Space:
    training_rows: int
    has_layers: bool

    def distributions(self) -> dict[str, BaseDistribution]:
        layers = (1, MOST_LAYERS) if self.has_layers else (0, 0)
        return {
            "learning_rate": FloatDistribution(5e-5, 2e-3, log=True),
            "batch_power": IntDistribution(*self._batch_powers()),
            "channels": CategoricalDistribution([16, 32, 64]),
            "layers": IntDistribution(*layers),
            "head_layers": IntDistribution(1, 3),
            "head_norm": CategoricalDistribution([False, True]),
        }

    def usual(self) -> Choice:
        """The point that is nearest to the untuned model."""
        recipe, size, (least, most) = Recipe(), Size(), self._batch_powers()
        power = recipe.batch_size(self.training_rows).bit_length() - 1
        return Choice(
            learning_rate=recipe.learning_rate,
            batch_power=min(max(power, least), most),
            channels=size.channels,
            layers=USUAL_LAYERS * self.has_layers,
            head_layers=size.head_layers,
            head_norm=size.head_norm,
        )

    def _batch_powers(self) -> tuple[int, int]:
        """The largest batch is at most half of the training rows."""
        most = min(max(self.training_rows.bit_length() - 2, LEAST_BATCH_POWER), MOST_BATCH_POWER)
        return max(most - BATCH_DOUBLINGS, LEAST_BATCH_POWER), most
