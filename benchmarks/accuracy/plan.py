"""How a database is described to a peer. Both environments import this, so it needs no library."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

ROW = "row"
"""The column that numbers the rows of each table."""
NUMBER, CATEGORY, TIME = "number", "category", "time"
"""The name of every column that is no key starts with its role."""
TREE_INPUTS = f"^({NUMBER}|{CATEGORY})"

PLAN_FILE, SPLITS_FILE, RESULT_FILE = "plan.json", "splits.npz", "result.npz"

CONSTANT, SINGLE = "constant", "lightgbm_single"
FEATURETOOLS = "featuretools"
FASTPROP = "getml_fastprop"
CAT10, NO_SIBLINGS = "_cat10", "_nosiblings"
DEPTH = 2


@dataclass(frozen=True)
class Link:
    child: str
    parent: str
    key: str
    """A column of the child. It holds the number of the parent's row, or NULL."""
    is_one_to_one: bool


@dataclass(frozen=True)
class Plan:
    target: str
    tables: tuple[str, ...]
    """Each is a Parquet file of that name."""
    links: tuple[Link, ...]
    is_classification: bool

    def write(self, folder: Path) -> None:
        (folder / PLAN_FILE).write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls, folder: Path) -> Self:
        fields = json.loads((folder / PLAN_FILE).read_text())
        links = tuple(Link(**link) for link in fields["links"])
        return cls(fields["target"], tuple(fields["tables"]), links, fields["is_classification"])

    def acyclic_links(self) -> list[Link]:
        """Without each link that would close a cycle of keys."""
        kept: list[Link] = []
        ancestors = {table: {table} for table in self.tables}
        for link in self.links:
            if link.child not in ancestors[link.parent]:
                kept.append(link)
                for above in ancestors.values():
                    if link.child in above:
                        above |= ancestors[link.parent]
        return kept
