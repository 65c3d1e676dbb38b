"""Parts a fitted model into JSON and arrays, and joins them again."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue
from scipy import sparse

Arrays = dict[str, NDArray[Any]]


def pack(value: Any, arrays: Arrays, names: dict[int, str] | None = None) -> JsonValue:
    """Adds to `arrays`. An array that several parts share is stored once."""
    names = {} if names is None else names
    if isinstance(value, np.ndarray):
        arrays[names.setdefault(id(value), str(len(arrays)))] = value
        return {"array": names[id(value)]}
    if sparse.issparse(value):
        parts = value.data, value.indices, value.indptr, value.shape
        return {"sparse": pack(parts, arrays, names)}
    if is_dataclass(value):
        kept = {f.name: getattr(value, f.name) for f in fields(value) if f.compare}
        return {
            "kind": type(value).__name__,
            "fields": {n: pack(v, arrays, names) for n, v in kept.items()},
        }
    if isinstance(value, tuple):
        return [pack(part, arrays, names) for part in value]
    plain: JsonValue = value.item() if isinstance(value, np.generic) else value
    return plain


def unpack(packed: Any, arrays: Arrays, kind_of: Callable[[str], type]) -> Any:
    """Makes only what `kind_of` allows."""
    if isinstance(packed, list):
        return tuple(unpack(part, arrays, kind_of) for part in packed)
    if not isinstance(packed, dict):
        return packed
    if "array" in packed:
        return arrays[packed["array"]]
    if "sparse" in packed:
        *parts, shape = unpack(packed["sparse"], arrays, kind_of)
        matrix = sparse.csr_array(tuple(parts), shape=shape)
        matrix.check_format()
        return matrix
    values = {name: unpack(part, arrays, kind_of) for name, part in packed["fields"].items()}
    return kind_of(packed["kind"])(**values)
