"""Keeps built graphs, each under a hash of everything that it was built from."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

import polars as pl
from safetensors import SafetensorError

import relarium
from relarium.settings import load_settings
from relarium_learner.data.building import fit_graph
from relarium_learner.data.codebook import Codebook
from relarium_learner.data.graph import Graph
from relarium_learner.data.meaning import Meaning
from relarium_learner.data.sentences import model_version
from relarium_learner.data.storage import load_graph, save_graph
from relarium_learner.problem import Database, row_hashes

MOST_BYTES = 2**31
FEWEST_CELLS = 10_000
"""A smaller database leaves no file behind: its graph is built in no time."""
_CODEBOOK = "codebook.json"


def cached_graph(
    database: Database, used: Collection[Meaning], hops: int
) -> tuple[Codebook, Graph]:
    """As `fit_graph`. A damaged entry is built again, and a full disk only costs the time."""
    if sum(rows.height * rows.width for rows in database.frames.values()) < FEWEST_CELLS:
        return fit_graph(database, used, hops)
    entry = load_settings().paths.cache / "graphs" / graph_digest(database, used, hops)
    with suppress(OSError, ValueError):
        kept = Codebook.model_validate_json((entry / _CODEBOOK).read_bytes()), load_graph(entry)
        os.utime(entry)
        return kept
    codebook, graph = fit_graph(database, used, hops)
    if graph.bytes <= MOST_BYTES:
        with suppress(OSError, SafetensorError):
            _store(entry, codebook, graph)
            _evict(entry.parent)
    return codebook, graph


def graph_digest(database: Database, used: Collection[Meaning], hops: int) -> str:
    """The order of the rows counts, since a graph refers to them by position."""
    terms = [
        database.schema.model_dump_json(),
        database.declared.model_dump_json(),
        database.target_table,
        float(database.present),
        sorted((table, sorted(chosen.items())) for table, chosen in database.meanings.items()),
        sorted(used),
        hops,
        model_version(load_settings().text_model) if Meaning.TEXT in used else None,
        _code_version(),
    ]
    digest = hashlib.sha256(ascii(terms).encode())
    for name, rows in database.frames.items():
        digest.update(ascii([name, rows.schema, rows.height]).encode())
        if rows.width:
            digest.update(row_hashes(rows, rows.columns).to_numpy().tobytes())
        if database.timeline is not None:
            digest.update(bytes([database.timeline.is_dated]))
            digest.update(database.timeline.rows[name].tobytes())
    return digest.hexdigest()


@cache
def _code_version() -> str:
    """Of the source that builds a graph, so that nobody has to remember to raise a number."""
    here, core = Path(__file__).parent, Path(relarium.__file__).parent
    shared = ("collation.py", "keys.py", "local/links.py", "local/timeline.py")
    files = [*sorted(here.glob("*.py")), here.parent / "problem.py", *map(core.joinpath, shared)]
    source = b"".join(file.read_bytes() for file in files)
    return pl.__version__ + hashlib.sha256(source).hexdigest()


def _store(entry: Path, codebook: Codebook, graph: Graph) -> None:
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=entry.parent, prefix="draft-") as draft:
        save_graph(graph, Path(draft))
        Path(draft, _CODEBOOK).write_text(codebook.model_dump_json(), "utf-8")
        for file in Path(draft).iterdir():
            file.chmod(0o600)
        shutil.rmtree(entry, ignore_errors=True)
        Path(draft).rename(entry)


def _evict(folder: Path) -> None:
    """The least recently used go first. So, in time, does a draft that a killed process left."""
    total = 0
    for entry in sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime_ns, reverse=True):
        total += sum(file.stat().st_size for file in entry.glob("*"))
        if total > MOST_BYTES:
            shutil.rmtree(entry, ignore_errors=True)
