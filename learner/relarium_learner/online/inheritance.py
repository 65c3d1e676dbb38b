"""An undated row takes the time of its latest parent. A guest can store none, so SQL derives it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from relarium.errors import RelariumError
from relarium_learner.online.store import ALWAYS, read_all
from relarium_learner.online.view import End

if TYPE_CHECKING:
    from relarium_learner.online.server import Server

MOST_CHAINS = 24
"""Of one table. Only a cycle of keys comes near."""

Chain = tuple[End, ...]
"""Keys from a table up to one that has a time column."""


def moment_of(server: "Server", table: str, chains: Sequence[Chain], alias: str) -> str:
    inherited = [f"COALESCE({_along(server, chain, alias)}, {ALWAYS})" for chain in chains]
    latest = f"GREATEST({ALWAYS}, {', '.join(inherited)})" if inherited else ALWAYS
    return f"COALESCE({server.own_moment(table, alias)}, {latest})"


def find_chains(server: "Server") -> dict[str, list[Chain]]:
    """The fixed point of `Timeline.of`: chains grow for as long as that moves some row."""
    view = server.view
    found: dict[str, list[Chain]] = {table: [] for table in view.schema.table_names}
    tried = dict(found)
    has_moved = True
    while has_moved:
        has_moved = False
        for table, chains in found.items():
            keys = view.keys(table)
            longer: list[Chain] = [(end,) for end in keys if view.time(end.key.parent)]
            longer += [(end, *rest) for end in keys for rest in found[end.key.parent]]
            if longer != tried[table] and _differ(server, table, chains, longer):
                if max(len(longer), *map(len, longer)) > MOST_CHAINS:
                    raise RelariumError(
                        f"The rows of {table} inherit their times along chains of keys that are "
                        "too long for online loading. Use --loading local."
                    )
                found[table], has_moved = longer, True
            tried[table] = longer
    return found


def _along(server: "Server", chain: Chain, alias: str) -> str:
    """One flat join, since MariaDB 10.11 can misjudge a condition on deeply nested subqueries."""
    tables, conditions, child = [], [], alias
    for step, end in enumerate(chain):
        parent = f"p{step}"
        tables.append(server.table(end.key.parent, parent))
        pairs = zip(server.compared(end.other, parent), server.compared(end, child), strict=True)
        conditions += [f"{theirs} = {own}" for theirs, own in pairs]
        if step:
            conditions.append(f"{server.own_moment(end.child, child)} IS NULL")
        child = parent
    return (
        f"(SELECT MAX({server.own_moment(chain[-1].key.parent, child)})"
        f" FROM {' STRAIGHT_JOIN '.join(tables)} WHERE {' AND '.join(conditions)})"
    )


def _differ(server: "Server", table: str, *both: Sequence[Chain]) -> bool:
    moved = " <> ".join(moment_of(server, table, chains, "t") for chains in both)
    undated, rows = f"{server.own_moment(table, 't')} IS NULL", server.table(table, "t")
    return bool(read_all(server, f"SELECT 1 FROM {rows} WHERE {undated} AND {moved} LIMIT 1"))
