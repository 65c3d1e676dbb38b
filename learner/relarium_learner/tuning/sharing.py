"""A graph as NumPy arrays. Ray's workers map those from the node's store, but copy a tensor."""

import io
import pickle
import warnings
from dataclasses import dataclass
from typing import Any, Self

import torch
from numpy.typing import NDArray

from relarium_learner.data.codebook import Codebook
from relarium_learner.data.graph import Graph


@dataclass(frozen=True)
class SharedGraph:
    codebook: Codebook
    skeleton: bytes
    """The pickled graph, with a position among `arrays` in place of each tensor."""
    arrays: tuple[NDArray[Any], ...]

    @classmethod
    def of(cls, codebook: Codebook, graph: Graph) -> Self:
        arrays: list[NDArray[Any]] = []

        class Pickler(pickle.Pickler):
            def persistent_id(self, value: object) -> int | None:
                if not isinstance(value, torch.Tensor):
                    return None
                arrays.append(value.contiguous().numpy())
                return len(arrays) - 1

        Pickler(file := io.BytesIO()).dump(graph)
        return cls(codebook, file.getvalue(), tuple(arrays))

    def graph(self) -> Graph:
        """Its tensors are views of the arrays."""
        arrays = self.arrays

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, position: int) -> torch.Tensor:
                return torch.from_numpy(arrays[position])

        with warnings.catch_warnings():  # Nothing writes to a graph.
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            graph: Graph = Unpickler(io.BytesIO(self.skeleton)).load()
        return graph
