"""What a bounded sample says about each column that could be part of a key."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import polars as pl

from relarium_migration.inference.names import Name, column_names, table_words
from relarium_migration.schema_file import TableEntry

SAMPLE_ROWS = 100_000
SAMPLE_CELLS = 4_000_000
PROBES = 400
_RUN = 64
_LONGEST_KEY = 255


class Form(Enum):
    NUMBER = auto()
    """Whole numbers, however they are stored."""
    TEXT = auto()
    TIME = auto()
    EMPTY = auto()


@dataclass(frozen=True, eq=False)
class Column:
    """The counts are those of the sample."""

    table: str
    title: str
    position: int
    name: Name
    dtype: pl.DataType
    form: Form
    filled: int
    distinct: int
    low: int
    high: int
    """The range of the numbers, or of the lengths of the texts."""
    is_prose: bool
    probes: pl.Series
    """The `fingerprint` of some distinct values, drawn evenly."""

    @property
    def values(self) -> pl.Expr:
        return pl.col(str(self.position))

    @property
    def fingerprint(self) -> pl.Expr:
        return _spelling(self.values, self.dtype).hash()

    @property
    def density(self) -> float:
        return self.distinct / (self.high - self.low + 1)


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    words: tuple[str, ...]
    declared: TableEntry
    frame: pl.LazyFrame
    """Its columns are named by position, since Polars takes some names for patterns."""
    sample: pl.LazyFrame
    rows: int
    sampled: int
    width: int
    columns: tuple[Column, ...]

    def find(self, titles: Sequence[str]) -> tuple[Column, ...]:
        """Nothing, unless each of the columns could be part of a key."""
        known = {column.title: column for column in self.columns}
        return tuple(known[title] for title in titles) if known.keys() >= set(titles) else ()

    def is_key(self, columns: Sequence[Column]) -> bool:
        """Whether all the rows, sampled or not, differ in these columns and hold no NULL."""
        if self.sampled == self.rows and len(columns) == 1:
            return columns[0].distinct == self.rows
        values = [column.values for column in columns]
        hashes = self.frame.select(values).drop_nulls().select(pl.struct(values).hash())
        return hashes.collect(engine="streaming").to_series().n_unique() == self.rows


def profile_table(title: str, frame: pl.LazyFrame, declared: TableEntry) -> Table:
    schema = frame.collect_schema()
    titles, names = schema.names(), column_names(schema.names())
    usable = [i for i, dtype in enumerate(schema.dtypes()) if _is_usable(dtype)]
    rows = frame.select(pl.len()).collect().item() if usable else 0
    frame = frame.select(pl.nth(i).alias(str(i)) for i in usable)
    stride = -(-rows // min(SAMPLE_ROWS, SAMPLE_CELLS // max(len(usable), 1)))
    sample = frame
    if stride > 1:
        # Runs of rows keep the repeats of a sorted column, which single rows would step over.
        sample = frame.with_row_index().filter(pl.col("index") // _RUN % stride == 0).drop("index")
    drawn = sample.collect(engine="streaming")
    found = (_column(title, titles[i], i, names[i], drawn[str(i)]) for i in usable)
    columns = tuple(column for column in found if column)
    words = table_words(title)
    return Table(title, words, declared, frame, sample, rows, len(drawn), len(titles), columns)


def _is_usable(dtype: pl.DataType) -> bool:
    texts = (pl.String, pl.Categorical, pl.Enum, pl.Binary, pl.Null)
    return dtype.is_numeric() or isinstance(dtype, (*texts, pl.Date, pl.Datetime))


def _spelling(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """One text for 7, 7.0 and "7", blind to case and padding as SQL's joins usually are."""
    if dtype == pl.Binary:
        return values.bin.encode("hex")
    if dtype.is_float() or dtype.is_decimal():
        return values.cast(pl.Int64, strict=False).cast(pl.String)
    text = values.cast(pl.String)
    return text if dtype.is_integer() else text.str.strip_chars().str.to_lowercase()


def _column(table: str, title: str, position: int, name: Name, values: pl.Series) -> Column | None:
    dtype, filled = values.dtype, values.drop_nulls()
    if dtype.is_float() or dtype.is_decimal():
        # Whole numbers with gaps are often saved as floats.
        floats = filled.cast(pl.Float64)
        if not (floats.is_finite() & (floats == floats.floor())).all():
            return None
    distinct = filled.unique() if len(filled) else filled
    texts = pl.select(_spelling(pl.lit(distinct), dtype)).to_series().drop_nulls()
    texts = texts.filter(texts != "")
    sizes = texts.cast(pl.Int64, strict=False)
    if texts.is_empty():
        form = Form.EMPTY
    elif dtype.is_temporal():
        form = Form.TIME
    else:
        form = Form.TEXT if sizes.has_nulls() or dtype == pl.Binary else Form.NUMBER
    if form is not Form.NUMBER:
        sizes = texts.str.len_chars()
    ends = sizes.sort()
    low, high = (ends[0], ends[-1]) if len(ends) else (0, 0)
    if form is Form.TEXT and high > _LONGEST_KEY:
        return None
    spaces = texts.str.count_matches(" ", literal=True).sum() if form is Form.TEXT else 0
    return Column(
        table=table,
        title=title,
        position=position,
        name=name,
        dtype=dtype,
        form=form,
        filled=len(filled),
        distinct=len(distinct),
        low=low,
        high=high,
        is_prose=spaces > 1.5 * len(texts),
        probes=texts.hash().bottom_k(PROBES).unique(),
    )
