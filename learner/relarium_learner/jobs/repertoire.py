"""The models for which a learner claims jobs."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec

from relarium.errors import RelariumError
from relarium_learner.models import MODELS, check_model

TEXT_MODELS = ("dbformer-text", "dbformer-full")
"""Named here, since to ask their blueprints would load torch into the worker."""


def repertoire(wanted: Sequence[str], report: Callable[[str], None]) -> list[str]:
    """Cheap ones first, and a user's own last. With none wanted, all that can run here."""
    for name in wanted:
        check_model(name)
    models = [name for name in dict.fromkeys((*MODELS, *wanted)) if not wanted or name in wanted]
    lacking = [name for name in models if name in TEXT_MODELS]
    if not lacking or find_spec("sentence_transformers"):
        return models
    line = (
        f'The text extra is needed for {" and ".join(lacking)}: pip install ".[text]" in a clone.'
    )
    if lacking == models:
        raise RelariumError(line)
    report(f"{line} This learner trains the other models.")
    return [name for name in models if name not in lacking]
