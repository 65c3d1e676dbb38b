"""Embeds strings with a Sentence-BERT model, each distinct string once, and keeps the vectors."""

import sqlite3
import sys
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from relarium.errors import RelariumError
from relarium.settings import load_settings

MOST_TOKENS = 64
MOST_CHARACTERS = 16 * MOST_TOKENS
STRINGS_A_COMMIT = 4_096
PATIENCE_SECONDS = 3


def embed(strings: Sequence[str], model: str) -> NDArray[np.float16]:
    """[strings, channels]. The model is loaded only if some string is new to the cache."""
    keys = [sha256(text[:MOST_CHARACTERS].encode()).digest() for text in strings]
    with closing(_open_cache(model)) as kept:
        ask = "SELECT vector FROM vectors WHERE digest = ?"
        vectors = {key: row[0] for key in keys for row in kept.execute(ask, (key,))}
        fresh = iter({k: t for k, t in zip(keys, strings, strict=True) if k not in vectors}.items())
        while batch := dict(islice(fresh, STRINGS_A_COMMIT)):
            texts = [text[:MOST_CHARACTERS] for text in batch.values()]
            found = _load(model).encode(texts, batch_size=128, normalize_embeddings=True)
            made = dict(zip(batch, map(bytes, found.astype("<f2")), strict=True))
            with kept:
                kept.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", made.items())
            vectors |= made
    return np.frombuffer(b"".join(vectors[key] for key in keys), "<f2").reshape(len(keys), -1)


def model_at_hand() -> str | None:
    """The text model, if it can be used now. Otherwise this says why not, and does not wait."""
    model = load_settings().text_model
    if find_spec("sentence_transformers") is None:
        return None
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    try:
        if not Path(model).is_dir() and not try_to_load_from_cache(model, "config.json"):
            get_hf_file_metadata(hf_hub_url(model, "config.json"), timeout=PATIENCE_SECONDS)
        embed([""], model)
    except Exception as error:  # The hub's client raises those of several libraries.
        cause = str(error).partition("\n")[0]
        print(f"Text is read as words alone, without {model}: {cause}", file=sys.stderr)
        return None
    return model


def model_version(model: str) -> str:
    """A folder's files count, since its weights may be replaced."""
    files = sorted(Path(model).rglob("*")) if Path(model).is_dir() else []
    return repr([model, *((file.name, file.stat().st_mtime_ns) for file in files)])


def _open_cache(model: str) -> sqlite3.Connection:
    """It holds digests and no text."""
    name = model_version(model)
    folder = load_settings().paths.cache / "sentences"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    kept = sqlite3.connect(folder / f"{sha256(name.encode()).hexdigest()[:16]}.sqlite", timeout=60)
    kept.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB)")
    return kept


@cache
def _load(model: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ModuleNotFoundError:
        raise RelariumError(
            'Models that read text need the text extra: pip install ".[text]" in a clone.'
        ) from None
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    try:
        try:  # Asking the hub for a newer version is slow, above all without a network.
            loaded = SentenceTransformer(model, local_files_only=True)
        except OSError:
            loaded = SentenceTransformer(model)
    except (OSError, ValueError) as error:
        raise RelariumError(
            f"Cannot load the text model {model}: {str(error).partition(chr(10))[0]} "
            "Set RELARIUM_TEXT_MODEL to another model or to a folder."
        ) from None
    loaded.max_seq_length = min(loaded.max_seq_length or MOST_TOKENS, MOST_TOKENS)
    return loaded
