"""Turns what a caller holds, be it a frame, a path or bytes, into the body of a submission."""

import io
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from relarium.errors import RelariumError


@runtime_checkable
class ArrowFrame(Protocol):
    """A frame of pandas, Polars or Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Predictions = ArrowFrame | PathLike[str] | str | bytes


def payload(predictions: Predictions) -> bytes:
    if isinstance(predictions, bytes):
        return predictions
    if isinstance(predictions, str | PathLike):
        try:
            return Path(predictions).expanduser().read_bytes()
        except OSError as error:
            name = str(predictions)[:200]
            raise RelariumError(f"Cannot read the file {name!r}: {error.strerror}.") from None
    if hasattr(predictions, "to_csv"):
        return _pandas_csv(predictions)
    if isinstance(predictions, ArrowFrame):
        import polars as pl  # It is slow to load, and a file does not need it.

        pl.DataFrame(predictions).write_parquet(out := io.BytesIO())
        return out.getvalue()
    raise RelariumError(
        "Predictions are a pandas, Polars or Arrow frame with the key and `prediction`, a path "
        f"or bytes, and not {type(predictions).__name__}."
    )


def _pandas_csv(frame: Any) -> bytes:
    """As CSV, since pandas needs pyarrow for anything else. A named index may hold the key."""
    columns = getattr(frame, "columns", ())
    has_key = any(name is not None and name not in columns for name in frame.index.names)
    return str(frame.to_csv(index=has_key)).encode()
