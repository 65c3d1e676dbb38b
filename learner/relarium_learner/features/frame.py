"""The features as a frame for a user, named in words. None of them uses a label."""

import numpy as np
import polars as pl
import pyarrow as pa

from relarium_learner.data.coders import Vocabulary
from relarium_learner.data.layout import RARE
from relarium_learner.data.values import SECONDS_A_DAY
from relarium_learner.features.computer import Computer
from relarium_learner.features.plan import Scheme, plan_features
from relarium_learner.features.terms import Op, Sort, Term
from relarium_learner.problem import Database


def feature_frame(database: Database, most: int | None = None, bags: int = 0) -> pl.DataFrame:
    """In the order of the target's rows. Of the bags, only those with a vocabulary are told."""
    plan, computer = plan_features(database, Scheme(most=most, most_bags=bags, relates=False))
    named = [bag for bag in plan.bags if bag.source.op in (Op.CATEGORY, Op.ITEMS)]
    wording, columns = plan.wording(), dict[str, pl.Series]()
    with np.errstate(all="ignore"):
        for term in (*plan.terms, *named):
            name = wording.name(term)
            while name in columns:  # A column may be read both as a category and as a number.
                name += " as a number" if term.sort is Sort.NUMBER else " again"
            columns[name] = _series(name, term, computer)
    return pl.DataFrame(list(columns.values()))


def _series(name: str, term: Term, computer: Computer) -> pl.Series:
    if term.sort is Sort.BAG:
        bag = computer.bag(term, computer.root).sorted_indices()
        values = _names("value", computer.vocabulary(term)).gather(bag.indices)
        pairs = pl.DataFrame([values, pl.Series("count", bag.data)]).to_struct().to_arrow()
        return pl.Series(name, pa.LargeListArray.from_arrays(bag.indptr.astype(np.int64), pairs))
    found = computer.values(term, computer.root)
    if term.sort is Sort.CATEGORY:
        return _names(name, computer.vocabulary(term)).gather(found)
    if term.sort is Sort.NUMBER:
        return pl.Series(name, found, nan_to_null=True)
    return pl.Series(name, (found * SECONDS_A_DAY * 1e3).round().astype("datetime64[ms]"))


def _names(name: str, vocabulary: Vocabulary) -> pl.Series:
    return pl.Series(name, [*[None] * (RARE + 1), *vocabulary.names], pl.String)
