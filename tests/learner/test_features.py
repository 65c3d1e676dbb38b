from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from relarium_learner.features.colours import count_colours
from relarium_learner.features.frame import feature_frame
from relarium_learner.features.plan import FeaturePlan, Scheme, plan_features
from relarium_learner.features.table import FeatureTable
from relarium_learner.features.terms import Op, Term
from relarium_learner.propositional.lesson import Lesson
from tests.learner.databases import (
    alike,
    cited,
    generated,
    planted,
    refers,
    shop,
    table,
    tangled,
)
from tests.learner.literal import Literal


def built(database, **scheme):
    return FeatureTable.of(*plan_features(database.problem().read_database(), Scheme(**scheme)))


def timeless_shop():
    temporal = shop(60)
    tables = [(one, temporal.frames[one.name]) for one in temporal.schema.tables]
    return generated("sales.y", *tables)


def operations(term):
    parts = (*term.of, *filter(None, [term.where]))
    return {term.op}.union(*map(operations, parts))


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (tangled, {Op.MEDIAN, Op.UPPER_QUARTILE, Op.SHARE, Op.DISTINCT, Op.DEVIATION}),
        (timeless_shop, {Op.LATEST, Op.DAYS, Op.WEEKDAY, Op.SUM}),
        (lambda: shop(60), {Op.LATEST, Op.DAYS, Op.MODE, Op.MIN}),
    ],
)
def test_every_feature_equals_its_definition(make, expected):
    features = built(make())
    plan, database = features.plan, features.database
    literal, rows = Literal(database, plan.codebook), range(features.dense.shape[1])
    if database.timeline:
        moments = database.timeline.rows[database.target_table].tolist()
    else:
        moments = [plan.anchor and literal.value(plan.anchor, row, None) for row in rows]
    assert set().union(*map(operations, plan.terms)) >= expected
    for term, found in zip(plan.terms, features.dense, strict=True):
        wanted = np.array([literal.value(term, row, moments[row]) for row in rows], float)
        np.testing.assert_allclose(found, wanted, 1e-5, 1e-5, err_msg=plan.wording().name(term))


def test_features_are_named_in_words_and_the_simplest_come_first():
    names = feature_frame(planted("regression").problem().read_database()).columns
    assert names[0] == "customers.age"
    assert "mean of customers → orders → products.price" in names
    assert "customers → customers(referrer).age" in names
    assert not any(".y" in name or ".id" in name for name in names)
    dated = feature_frame(shop().problem().read_database()).columns
    assert "count of sales → customers → visits in the last 90 days" in dated
    assert "days from maximum of sales → customers → visits.day to sales.day" in dated


def test_a_plan_survives_json():
    plan = built(tangled()).plan
    assert FeaturePlan.model_validate_json(plan.model_dump_json()) == plan


def test_later_rows_change_no_feature_of_an_earlier_row():
    database = shop()
    cut = database.frames["sales"].filter(database.folds_of_rows() == 4)["day"].sort()[30]
    visits = database.frames["visits"]
    later = visits.filter(pl.col("day") > cut).with_columns(pl.col("id") + 10_000, size=1e3)
    left = pl.when(pl.col("left") > cut).then(cut + timedelta(999)).otherwise("left")
    future = database.frames | {"visits": pl.concat([visits.with_columns(left=left), later])}
    before, after = built(database), built(replace(database, frames=future))
    is_early = (before.database.frames["sales"]["day"] <= cut).to_numpy()
    assert before.plan == after.plan
    np.testing.assert_array_equal(before.dense[:, is_early], after.dense[:, is_early])
    assert not np.array_equal(before.dense, after.dense, equal_nan=True)


def test_a_schema_of_countless_paths_and_a_hub_stay_within_the_budget():
    random, names = np.random.default_rng(0), [f"t{number}" for number in range(40)]
    tables = []
    for at, name in enumerate(names):
        parents = [names[(at + step) % 40] for step in (1, 2, 3, 5, 8)]
        rows = 20_000 if at == 0 else 50
        keys = {parent: random.integers(3, size=rows) for parent in parents}
        columns = {"id": range(rows), "x": random.normal(size=rows), "y": random.normal(size=rows)}
        tables.append(table(name, columns | keys, "id", *(refers(p, p) for p in parents)))
    features = built(generated("t0.y", *tables), most=200)
    assert features.dense.shape == (200, 20_000)


def test_a_spent_deadline_leaves_the_columns_of_the_target_alone():
    plan, computer = plan_features(planted("regression").problem().read_database(), Scheme())
    features = FeatureTable.of(plan, computer, deadline=0)
    assert features.plan.terms == tuple(plan.terms[: len(features.dense)])
    assert [term.column for term in features.plan.terms] == ["age"]


def test_a_bag_counts_the_items_of_the_children():
    database = cited()
    frame = feature_frame(database.problem().read_database(), 1, bags=1)
    papers = database.problem().targets["id"]
    found = frame.select(paper=papers, pair="bag of papers → uses.word").explode("pair")
    shared = database.frames["uses"].filter(pl.col("word").is_duplicated())
    wanted = shared.group_by("paper", "word").len()
    assert sorted(found.unnest("pair").drop_nulls().rows()) == sorted(wanted.rows())


def test_colours_tell_a_ring_of_six_from_a_chain_but_not_from_the_same_ring():
    rings = [(0, 1, 2, 3, 4, 5, 0), (9, 7, 11, 6, 10, 8, 9), (12, 13, 14, 15, 16, 17)]
    bonds = [pair for ring in rings for pair in zip(ring, ring[1:], strict=False)]  # noqa: RUF007
    database = generated(
        "molecules.y",
        table("molecules", {"id": range(5), "y": list("aabbb")}),
        table(
            "atoms",
            {"id": range(18), "molecule": np.arange(18) // 6},
            "id",
            refers("molecule", "molecules"),
        ),
        table(
            "bonds",
            dict(zip("ab", map(list, zip(*bonds, strict=True)), strict=True)),
            "",
            refers("a", "atoms"),
            refers("b", "atoms"),
        ),
    )
    plan, computer = plan_features(database.problem().read_database(), Scheme())
    assert any(bag.op is Op.COLOURS for bag in plan.bags)
    order = database.problem().targets["id"].arg_sort().to_numpy()
    ring, twin, chain, empty, _ = count_colours(computer, Term(Op.COLOURS, size=2))[order].toarray()
    assert (ring == twin).all()
    assert (ring != chain).any()
    assert (ring.sum(), chain.sum(), empty.sum()) == (18, 18, 0)


def test_paths_that_only_come_back_to_the_same_row_give_no_relation():
    assert not [relation for relation in built(alike()).plan.relations if relation.traits]


@pytest.mark.parametrize("make", [lambda: cited("regression"), shop, timeless_shop, tangled])
def test_a_rows_own_label_never_comes_back_to_it(make):
    database = make()
    features, split = built(database), database.problem().split(4)
    lesson = Lesson(features, split, 0)
    assert features.related
    others_moved = False
    for at in range(0, len(split.training_rows), 9):
        changed = Lesson(features, split, 0)  # The same lots, and the same mean and deviation.
        labels = split.training_labels.copy()
        labels[at] += 1e3
        changed.split = replace(split, training_labels=labels)
        for old, new in zip(
            [*lesson.parts, lesson.whole], [*changed.parts, changed.whole], strict=True
        ):
            is_held = old.validation is not None and split.training_rows[at] in old.validation.rows
            for before, after in filter(
                all, [(old.training, new.training), (old.validation, new.validation)]
            ):
                is_blind = (before.rows == split.training_rows[at]) | is_held
                np.testing.assert_array_equal(before.related[is_blind], after.related[is_blind])
                others_moved |= not np.array_equal(before.related, after.related, equal_nan=True)
    assert others_moved


def test_validation_parts_no_group():
    rows = {"id": range(200), "family": np.arange(200) // 4, "y": np.arange(200.0) // 4 % 7}
    database = generated("t.y", table("t", rows), group="family")
    split = database.problem().split(0)
    lesson = Lesson(built(database), split, 0)
    parts = [set(split.training_groups[held]) for held in lesson.held_out]
    assert sum(map(len, parts)) == len(set().union(*parts)) == 40
    assert not lesson.is_independent


def test_a_key_is_a_date_only_if_it_is_named_as_a_year():
    rows = {"order": 1600 + np.arange(100) // 4, "yearID": 2000 + np.arange(100) % 4}
    database = generated("t.y", table("t", rows | {"y": np.arange(100.0)}, "order yearID"))
    ordered = [term for term in built(database).plan.terms if term.op is not Op.CATEGORY]
    assert [(term.op, term.column) for term in ordered] == [(Op.YEAR, "yearID")]
