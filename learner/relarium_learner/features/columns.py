"""Reads the terms that are one column of one table."""

from typing import Any
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from relarium_learner.data.codebook import TableCode
from relarium_learner.data.layout import RARE
from relarium_learner.data.sentences import embed
from relarium_learner.data.values import as_days, as_numbers, as_spelt
from relarium_learner.features.terms import Op, Term
from relarium_learner.problem import Database

HASHES = 2**20
"""The width of a bag of words or colours, which has no vocabulary."""
MOST_CHARACTERS = 1_000
YEARS = (1500, 2100)


def read_column(database: Database, code: TableCode, term: Term) -> NDArray[Any]:
    values = database.frames[term.table][term.column]
    column = database.schema.table(term.table).column(term.column)
    if term.op is Op.CATEGORY:
        return code.categories[term.column].codes(values, column)
    if term.op is Op.DATE:
        return as_days(values, column)
    if term.op is Op.LENGTH:
        return as_numbers(values.alias("text").cast(pl.String).str.len_chars())
    numbers = as_numbers(values)
    if term.op is Op.NUMBER:
        return numbers
    years = np.nan_to_num(numbers).clip(1, 9999).astype(np.int64) - 1970
    days = years.astype("datetime64[Y]").astype("datetime64[D]").astype(np.float64)
    return np.where(np.isnan(numbers), np.nan, days)


def read_bag(database: Database, code: TableCode, term: Term) -> sparse.csr_array:
    values = database.frames[term.table][term.column].alias("text")
    if term.op is Op.ITEMS:
        items = code.bags[term.column]
        column = database.schema.table(term.table).column(term.column)
        return one_hot(items.item_codes(values, column), items.size)
    plain = values.cast(pl.String).str.slice(0, MOST_CHARACTERS).str.to_lowercase()
    found = plain.str.extract_all(r"\w+").to_frame().with_row_index().explode("text").drop_nulls()
    distinct = found["text"].unique()
    # Unlike Polars' own hash, this one outlives an upgrade.
    hashes = np.array([crc32(word.encode()) % HASHES for word in distinct.to_list()], np.int64)
    places = found["text"].cast(pl.Enum(distinct)).to_physical().to_numpy()
    return counts(found["index"].to_numpy(), hashes[places], (len(values), HASHES))


def read_senses(database: Database, term: Term, model: str) -> sparse.csr_array:
    column = database.schema.table(term.table).column(term.column)
    texts = as_spelt(database.frames[term.table][term.column], column)
    distinct = texts.drop_nulls().unique().sort().to_list()
    vectors = embed(["", *distinct], model).astype(np.float32)
    vectors[0] = 0
    return sparse.csr_array(vectors[texts.rank("dense").fill_null(0).to_numpy()])


def one_hot(codes: NDArray[np.int32], size: int) -> sparse.csr_array:
    """Of [rows] or [rows, items] codes. NULL and rare values are left out."""
    where = np.nonzero(codes > RARE)
    return counts(where[0], codes[where], (len(codes), size))


def counts(rows: NDArray[Any], items: NDArray[Any], shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, items)), shape=shape)
