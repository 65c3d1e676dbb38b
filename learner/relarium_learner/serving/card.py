"""All of a saved model but its weights. Importing this module does not import torch."""

from dataclasses import dataclass
from typing import ClassVar

from pydantic import JsonValue

from relarium.errors import RelariumError
from relarium.frozen import Frozen
from relarium.settings import load_settings
from relarium_learner.blueprint.size import Size
from relarium_learner.data.codebook import Codebook
from relarium_learner.manifest import Manifest
from relarium_learner.models import MODELS, check_model
from relarium_learner.sampling.reach import Reach
from relarium_learner.serving.packing import Arrays


class NetworkCard(Frozen):
    size: Size
    reach: Reach
    batch_size: int
    prior: tuple[float, ...]
    scale: float | None
    has_weights: tuple[bool, ...]
    """For each member of the ensemble. One without weights is the constant."""


class BlendCard(Frozen):
    plan: dict[str, JsonValue]
    """A `FeaturePlan`, less its codebook."""
    blend: JsonValue
    """As `packing` writes it."""


class ModelCard(Manifest):
    FILE: ClassVar[str] = "model.json"
    OPTION: ClassVar[str] = "--save"

    seed: int
    classes: tuple[str, ...]
    is_constant: bool
    fitted: NetworkCard | BlendCard
    weights_sha256: str = ""

    def trusted_model(self, named: str | None) -> str:
        """The model to build. A file alone never chooses code or a text model to load."""
        text_model = self.codebook.text_model
        if text_model is not None and text_model != load_settings().text_model:
            raise RelariumError(
                f"This model embeds text with {text_model!r}. "
                "If you trust that, set RELARIUM_TEXT_MODEL to it."
            )
        if self.model in MODELS:
            if named not in (None, self.model):
                raise RelariumError(f"This model is {self.model}, and not {named}. Drop --model.")
            return self.model
        if named is None:
            raise RelariumError(
                f"This model is built by {self.model!r}, which a saved file may not import. "
                "If you trust that code, name it with --model."
            )
        check_model(named)
        return named


@dataclass(frozen=True)
class Kept:
    """What a learner gives to be saved."""

    codebook: Codebook
    seed: int
    is_constant: bool
    fitted: NetworkCard | BlendCard
    arrays: Arrays
