"""Graph construction (thesis 4.1.4): applies a codebook to a database."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
import torch
from numpy.typing import DTypeLike, NDArray
from torch import Tensor

from relarium_learner.data.adjacency import Adjacency
from relarium_learner.data.cells import Cells
from relarium_learner.data.codebook import Codebook, TableCode, fit_codebook
from relarium_learner.data.graph import DateColumn, Graph
from relarium_learner.data.joins import Joins, sorted_by
from relarium_learner.data.layout import MOST_ITEMS
from relarium_learner.data.meaning import Meaning
from relarium_learner.data.sentences import embed
from relarium_learner.data.values import as_days, as_numbers, as_spelt
from relarium_learner.problem import Database, Rows


def fit_graph(database: Database, used: Collection[Meaning], hops: int) -> tuple[Codebook, Graph]:
    """The codebook is fitted to the past alone, so no statistic tells of a tested row's future."""
    joins = Joins(database)
    codebook = fit_codebook(Joins(database.past()) if database.timeline else joins, used, hops)
    return codebook, build_graph(joins, codebook)


def build_graph(joins: Joins, codebook: Codebook) -> Graph:
    database, layout = joins.database, codebook.layout()
    tables = tuple(encode_table(database, codebook, code) for code in codebook.tables)
    if (timeline := database.timeline) is None:
        return Graph(layout, tables, _adjacency(joins, codebook, None))
    moments = np.unique(np.concatenate([timeline.rows[code.name] for code in codebook.tables]))
    ranks = torch.from_numpy(np.searchsorted(moments, timeline.rows[codebook.target]))
    adjacency = _adjacency(joins, codebook, moments)
    return Graph(layout, tables, adjacency, ranks, tuple(date_columns(database, codebook)))


def encode_table(database: Database, codebook: Codebook, code: TableCode) -> Cells:
    rows, column = database.frames[code.name], database.schema.table(code.name).column

    def stacked(columns: Iterable[NDArray[Any]], dtype: DTypeLike, *shape: int) -> Tensor:
        cells = np.empty((len(rows), *shape), dtype)
        for place, values in enumerate(columns):
            cells[:, place] = values
        return torch.from_numpy(cells)

    numbers = (scale.scores(as_numbers(rows[name])) for name, scale in code.numbers.items())
    categories = (words.codes(rows[name], column(name)) for name, words in code.categories.items())
    bags = (words.item_codes(rows[name], column(name)) for name, words in code.bags.items())
    times = (as_days(rows[name], column(name)) for name in code.times)
    plain = [as_spelt(rows[name], column(name)) for name in code.texts]
    texts, sentences = _texts(plain, codebook)
    return Cells(
        stacked(numbers, np.float32, len(code.numbers)),
        stacked(categories, np.int32, len(code.categories)),
        stacked(bags, np.int32, len(code.bags), MOST_ITEMS),
        stacked(times, np.float64, len(code.times)),
        stacked(texts, np.int32, len(code.texts)),
        torch.zeros(len(rows), 0),
        sentences,
    )


def date_columns(database: Database, codebook: Codebook) -> Iterator[DateColumn]:
    for table, code in enumerate(codebook.tables):
        for field, names in code.fields().items():
            for place, name in enumerate(names):
                values = database.frames[code.name][name]
                if database.timeline is not None and values.dtype.is_temporal():
                    moments = torch.tensor(database.timeline.moments(values))
                    yield DateColumn(table, field, place, moments)


def _texts(columns: Sequence[pl.Series], codebook: Codebook) -> tuple[list[Rows], Tensor]:
    """Each cell's position among the vectors. The first, of NULL, is zero."""
    nothing = np.zeros((1, codebook.text_channels), np.float16)
    if not columns or codebook.text_model is None:
        return [], torch.from_numpy(nothing)
    strings = pl.concat([column.alias("text") for column in columns])
    distinct = strings.drop_nulls().unique().sort().to_list()
    vectors = [embed(distinct, codebook.text_model)] if distinct else []
    places = strings.rank("dense").fill_null(0).to_numpy()
    return np.split(places, len(columns)), torch.from_numpy(np.concatenate([nothing, *vectors]))


def _adjacency(joins: Joins, codebook: Codebook, moments: NDArray[np.float64] | None) -> Adjacency:
    timeline = joins.database.timeline
    nothing: NDArray[Any] = np.zeros(0, np.int32)
    slots, lengths, members, stamps = [nothing], [nothing], [nothing], [nothing]
    lists_before = 0
    for code in codebook.links:
        lists = joins.lists(code.child, code.key, code.to_child)
        rows = np.flatnonzero(lists.senders)
        if timeline is not None and moments is not None:
            ranks = np.searchsorted(moments, timeline.rows[code.ends[0]])
            rows = sorted_by(ranks, rows)
        rows = sorted_by(lists.senders, rows)
        if moments is not None:
            stamps.append((lists_before + lists.senders[rows]) * len(moments) + ranks[rows])
        slots.append((lists_before + lists.receivers).astype(np.int32))
        lengths.append(lists.lengths())
        members.append(rows.astype(np.int32))
        lists_before += lists.count
    return Adjacency(
        torch.from_numpy(np.cumsum([len(part) for part in slots])[:-1]),
        torch.from_numpy(np.concatenate(slots)),
        torch.from_numpy(np.concatenate([[0], *lengths]).cumsum()),
        torch.from_numpy(np.concatenate(members)),
        None if moments is None else torch.from_numpy(np.concatenate(stamps).astype(np.int64)),
        None if moments is None else torch.from_numpy(moments),
    )
