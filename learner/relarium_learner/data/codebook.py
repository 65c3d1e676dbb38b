"""How a database becomes numbers. It is fitted once, holds no label, and is saved with a model."""

from collections.abc import Collection, Mapping

import numpy as np

from relarium.errors import RelariumError
from relarium.frozen import Frozen
from relarium.schema import ForeignKey, Schema, Table
from relarium.settings import load_settings
from relarium_learner.data.coders import Scale, Vocabulary
from relarium_learner.data.detection import detect
from relarium_learner.data.joins import Joins
from relarium_learner.data.layout import Layout, Link, Shape
from relarium_learner.data.meaning import Meaning
from relarium_learner.data.sentences import embed
from relarium_learner.data.values import as_days, as_numbers
from relarium_learner.problem import Database

MOST_STRINGS = 300_000


class TableCode(Frozen):
    """Each field's columns, in the order of `Cells`."""

    name: str
    numbers: dict[str, Scale] = {}
    categories: dict[str, Vocabulary] = {}
    bags: dict[str, Vocabulary] = {}
    times: dict[str, Scale] = {}
    texts: tuple[str, ...] = ()

    def fields(self) -> dict[str, list[str]]:
        return {name: list(columns) for name, columns in self if name != "name"}


class LinkCode(Frozen):
    child: str
    key: ForeignKey
    to_child: bool
    is_single: bool
    degree: tuple[float, float] | None

    @property
    def ends(self) -> tuple[str, str]:
        """The sender and the receiver."""
        return (self.key.parent, self.child) if self.to_child else (self.child, self.key.parent)

    @property
    def name(self) -> str:
        return f"{self.child}.{'+'.join(self.key.columns)}" + ":parent" * self.to_child


class Codebook(Frozen):
    tables: tuple[TableCode, ...]
    links: tuple[LinkCode, ...]
    """In the order of their receivers."""
    target: str
    text_model: str | None = None
    text_channels: int = 0

    def layout(self) -> Layout:
        numbers = {table.name: number for number, table in enumerate(self.tables)}
        links = [
            Link(
                code.name, numbers[code.ends[0]], numbers[code.ends[1]], code.is_single, code.degree
            )
            for code in self.links
        ]
        shapes = [
            Shape(
                table.name,
                len(table.numbers),
                tuple(vocabulary.size for vocabulary in table.categories.values()),
                tuple(vocabulary.size for vocabulary in table.bags.values()),
                tuple((s.mean * s.unit, s.deviation * s.unit) for s in table.times.values()),
                len(table.texts),
                self.text_channels,
                sum(link.receiver == number and link.degree is not None for link in links),
            )
            for number, table in enumerate(self.tables)
        ]
        return Layout(tuple(shapes), tuple(links), numbers[self.target])


def fit_codebook(
    joins: Joins, used: Collection[Meaning], hops: int, embeds_text: bool = True
) -> Codebook:
    """For a model that reads columns of the `used` meanings, up to `hops` keys from the target."""
    database = joins.database
    meanings = detect(database)
    near = tables_within(database.schema, database.target_table, hops)
    links = [
        link
        for table in database.schema.tables
        for key in table.foreign_keys
        if hops and {table.name, key.parent} & near
        for link in _links(joins, table.name, key)
        if link.ends[1] in near
    ]
    # A table one hop further is only counted, for the degrees of its neighbours.
    present = near | {link.ends[0] for link in links}
    tables = [
        _table(database, table, {c: m for c, m in meanings[table.name].items() if m in used})
        if table.name in near
        else TableCode(name=table.name)
        for table in database.schema.tables
        if table.name in present
    ]
    names = [table.name for table in tables]
    links.sort(key=lambda link: names.index(link.ends[1]))
    model = _text_model(database, tables) if embeds_text else None
    return Codebook(
        tables=tuple(tables),
        links=tuple(links),
        target=database.target_table,
        text_model=model,
        text_channels=embed([""], model).shape[1] if model else 0,
    )


def tables_within(schema: Schema, target: str, hops: int) -> set[str]:
    pairs = [{table.name, key.parent} for table in schema.tables for key in table.foreign_keys]
    near = {target}
    for _ in range(hops):
        near = near.union(*(pair for pair in pairs if pair & near))
    return near


def _links(joins: Joins, child: str, key: ForeignKey) -> list[LinkCode]:
    """None for a key that joins no rows."""
    links = []
    for to_child in (False, True):
        counts = joins.lists(child, key, to_child).degrees()
        if not counts.any():
            return []
        is_single, logarithms = bool(counts.max() == 1), np.log1p(counts)
        # Attention weights sum to one and the sampler cuts long lists, so both lose the count.
        is_told = not is_single and counts.min() < counts.max()
        degree = (logarithms.mean(), logarithms.std()) if is_told else None
        links.append(
            LinkCode(child=child, key=key, to_child=to_child, is_single=is_single, degree=degree)
        )
    return links


def _table(database: Database, table: Table, meanings: Mapping[str, Meaning]) -> TableCode:
    rows = database.frames[table.name]

    def named(meaning: Meaning) -> list[str]:
        return [name for name in meanings if meanings[name] is meaning]

    column = table.column
    return TableCode(
        name=table.name,
        numbers={n: Scale.of(as_numbers(rows[n])) for n in named(Meaning.NUMERICAL)},
        categories={n: Vocabulary.of(rows[n], column(n)) for n in named(Meaning.CATEGORICAL)},
        bags={n: Vocabulary.of_items(rows[n], column(n)) for n in named(Meaning.MULTIVALUED)},
        times={n: Scale.of(as_days(rows[n], column(n))) for n in named(Meaning.TIMESTAMP)},
        texts=tuple(named(Meaning.TEXT)),
    )


def _text_model(database: Database, tables: list[TableCode]) -> str | None:
    counts = {
        f"{table.name}.{name}": database.frames[table.name][name].n_unique()
        for table in tables
        for name in table.texts
    }
    if sum(counts.values()) > MOST_STRINGS:
        raise RelariumError(
            f"The text columns hold {sum(counts.values()):,} distinct strings, and at most "
            f"{MOST_STRINGS:,} are embedded. Omit {max(counts, key=counts.__getitem__)} in a "
            "--schema file, or choose a model that reads no text."
        )
    return load_settings().text_model if counts else None
