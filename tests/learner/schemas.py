"""Random databases: composite, cyclic and non-unique keys, orphans, NULLs and empty tables."""

import polars as pl
from hypothesis import strategies as st

from tests.learner.databases import generated, refers, table

NAMES = ["Order Details", "a.b", "type", "training"]
KEYS = [("a", "id"), ("b", "id"), ("a", "b"), ("a b", "b a"), ("id", "id")]


@st.composite
def databases(draw, is_temporal=False):
    names = NAMES[: draw(st.integers(1, len(NAMES)))]
    tables, times = [], {}
    for name in names:
        is_target = name == names[0]
        count = draw(st.integers(10 * is_target, 14))
        cells = st.lists(st.none() | st.integers(0, 9), min_size=count, max_size=count)
        columns = {"id": range(count), "a": draw(cells), "b": draw(cells), "t": draw(cells)}
        if is_target:
            columns |= {"t": range(count), "y": [row % 2 for row in range(count)]}
        if is_temporal and (is_target or draw(st.booleans())):
            times[name] = "t"
        keys = st.tuples(st.sampled_from([*names, "absent"]), st.sampled_from(KEYS))
        drawn = draw(st.lists(keys, max_size=3, unique_by=lambda key: key[1][0]))
        rows = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.Int64))
        tables.append(table(name, rows, "id", *(refers(a, parent, b) for parent, (a, b) in drawn)))
    return generated(f"{names[0]}.y", *tables, times=times)
