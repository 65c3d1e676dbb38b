"""The names under which tables are stored as files."""

import re
from collections.abc import Sequence

PARQUET = ".parquet"


def file_names(tables: Sequence[str]) -> dict[str, str]:
    """Names that every file system takes, and that differ by more than case."""
    taken: set[str] = set()
    names = {}
    for table in tables:
        stem = re.sub(r"[^\w-]", "_", table)
        while stem.lower() in taken:
            stem += "_"
        taken.add(stem.lower())
        names[table] = stem + PARQUET
    return names
