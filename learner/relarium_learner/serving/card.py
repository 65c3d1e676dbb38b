"""All of a saved model but its weights. Importing this module does not import torch."""

from typing import ClassVar

from relarium.errors import RelariumError
from relarium.settings import load_settings
from relarium_learner.blueprint.size import Size
from relarium_learner.manifest import Manifest
from relarium_learner.models import INSTANCES, check_model
from relarium_learner.sampling.reach import Reach


class ModelCard(Manifest):
    FILE: ClassVar[str] = "model.json"
    OPTION: ClassVar[str] = "--save"

    size: Size
    seed: int
    reach: Reach
    batch_size: int
    classes: tuple[str, ...]
    prior: tuple[float, ...]
    scale: float | None
    has_weights: tuple[bool, ...]
    """For each member of the ensemble. One without weights is the constant."""

    def trusted_model(self, named: str | None) -> str:
        """The blueprint to build. A file alone never chooses code or a text model to load."""
        text_model = self.codebook.text_model
        if text_model is not None and text_model != load_settings().text_model:
            raise RelariumError(
                f"This model embeds text with {text_model!r}. "
                "If you trust that, set RELARIUM_TEXT_MODEL to it."
            )
        if self.model in INSTANCES:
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
