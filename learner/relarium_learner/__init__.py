"""Trains models on a live database."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from relarium_learner.library import feature_table, train, write_graph
    from relarium_learner.options import Options
    from relarium_learner.serving.prediction import predict

__all__ = ["Options", "feature_table", "predict", "train", "write_graph"]

# Torch then asks for huge pages for a large tensor, which makes it cheap to map one at each step.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# LightGBM's threads would spin while they wait, which on a busy machine stalls them all.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

_HOMES = {
    "Options": "options",
    "feature_table": "library",
    "predict": "serving.prediction",
    "train": "library",
    "write_graph": "library",
}


def __getattr__(name: str) -> Any:
    """Every module of the learner imports this package, and few need these."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
