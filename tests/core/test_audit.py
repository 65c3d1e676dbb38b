from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from relarium.audit import audit
from relarium.schema import ForeignKey, Schema
from relarium.task import Finding, Target
from tests.core.tables import describe
from tests.stack import CORPUS, needs_corpus

ROWS = 300


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def t(rng):
    """The target table of a classification."""
    return pl.DataFrame({"id": range(ROWS), "y": rng.choice(["ash", "elm", "oak"], ROWS)})


@pytest.fixture
def amounts(rng):
    """The target table of a regression."""
    return pl.DataFrame({"id": range(ROWS), "y": rng.gamma(2, 100, ROWS).round(2)})


def link(column, parent="t", parent_column="id"):
    return ForeignKey(columns=[column], parent=parent, parent_columns=[parent_column])


def run(t, links=None, collation=None, **others):
    """Audit `t.y`. A column `id` is its table's key, and a column `t` refers to the table `t`."""
    frames, tables = {"t": t, **others}, []
    for name, rows in frames.items():
        keys = [*(links or {}).get(name, ()), *[link("t")] * ("t" in rows.columns)]
        table = describe(name, rows, primary_key=["id"] * ("id" in rows.columns), foreign_keys=keys)
        columns = tuple(c.model_copy(update={"collation": collation}) for c in table.columns)
        tables.append(table.model_copy(update={"columns": columns}))
    scans = {name: rows.lazy() for name, rows in frames.items()}
    is_classification = not t["y"].dtype.is_float()
    return audit(Schema(tables=tables), Target(table="t", column="y"), is_classification, scans)


def told(findings):
    return {(str(f.kind), *map(str, f.places)) for f in findings}


def hidden(findings):
    return {str(place) for finding in findings for place in finding.hides}


def children(t, each=3):
    return pl.concat([t.select(t="id", echo="y")] * each)


@pytest.mark.parametrize(
    "copy",
    [
        pl.col("y"),
        pl.col("y").str.to_uppercase() + " ",
        pl.col("y").cast(pl.Binary),
        pl.col("y").replace_strict({"ash": 7, "elm": 2, "oak": 4}),
        pl.when(pl.col("id") % 4 == 0).then("y"),
    ],
)
def test_a_copy_of_the_class_is_hidden(t, copy):
    findings = run(t.with_columns(x=copy))
    assert told(findings) == {("copy", "t.x")}
    assert hidden(findings) == {"t.x"}


@pytest.mark.parametrize(
    "copy",
    [
        pl.col("y").cast(pl.String),
        pl.col("y").cast(pl.Float32),
        pl.col("y").cast(pl.Decimal(10, 2)),
        pl.col("y") * 1.8 + 32,
    ],
)
def test_a_copy_of_a_number_is_hidden(amounts, copy):
    assert hidden(run(amounts.with_columns(x=copy))) == {"t.x"}


def test_a_copy_in_children_states_its_counts_and_its_path(t):
    (finding,) = run(t, c=children(t))
    assert finding.evidence == (
        "c.echo equals t.y in 300 of 300 rows checked, joining t to c (on t)."
    )


def test_a_copy_in_an_only_child_is_no_sum(amounts):
    findings = run(amounts, c=children(amounts, 1))
    assert told(findings) == {("copy", "c.echo")}


def test_a_copy_is_found_two_joins_away_and_not_three(t):
    step = t.select("id", up="id", echo="y")
    links = {"a": [link("up")], "b": [link("up", "a")], "c": [link("up", "b")]}
    assert hidden(run(t, links, a=step, b=step, c=step)) == {"a.echo", "b.echo"}


def test_a_copy_is_found_in_a_parent_and_in_its_other_child(t):
    links = {"t": [link("id", "p")], "s": [link("id", "p")]}
    assert hidden(run(t, links, p=t, s=t)) == {"p.y", "s.y"}


def test_a_key_that_recodes_the_class_is_hidden_and_its_parent_is_not(t):
    t = t.with_columns(shelf=pl.col("y").rank("dense").cast(pl.Int64))
    shelves = pl.DataFrame({"id": [1, 2, 3], "width": [40, 60, 90]})
    assert hidden(run(t, {"t": [link("shelf", "shelves")]}, shelves=shelves)) == {"t.shelf"}


@pytest.mark.parametrize("distinct", [False, True])
def test_a_copy_is_found_under_a_large_fan_out(t, distinct):
    c = children(t, 500)
    assert hidden(run(t, c=c.with_row_index("n") if distinct else c)) == {"c.echo"}


@pytest.mark.parametrize(
    ("collation", "found"), [("latin1_swedish_ci", True), ("ascii_bin", False)]
)
def test_text_keys_match_by_their_collation(t, collation, found):
    t = t.with_columns(id=pl.format("k{}", "id"))
    c = children(t).with_columns(pl.col("t").str.to_uppercase())
    assert bool(run(t, collation=collation, c=c)) == found


@pytest.mark.parametrize("dtype", [pl.UInt16, pl.String, pl.Float64, pl.Decimal(9, 0)])
def test_keys_of_different_types_match(t, dtype):
    assert hidden(run(t, c=children(t).cast({"t": dtype}))) == {"c.echo"}


def test_a_foreign_key_on_the_target_hides_only_a_list_of_classes(t):
    links, kinds = {"t": [link("y", "kinds")]}, pl.DataFrame({"id": ["ash", "elm", "oak"]})
    listed = run(t, links, kinds=kinds)
    described = run(t, links, kinds=kinds.with_columns(height=pl.Series([20, 30, 40])))
    assert told(listed) == told(described) == told(run(t, links)) == {("foreign key", "kinds.id")}
    assert (hidden(listed), hidden(described)) == ({"kinds"}, set())


def test_a_foreign_key_to_the_target_is_hidden(t):
    findings = run(t, {"c": [link("echo", "t", "y")]}, c=children(t))
    assert told(findings) == {("foreign key", "c.echo")}
    assert hidden(findings) == {"c.echo"}


@pytest.mark.parametrize("pattern", ["{y}-{id}", "tree/{id}/{y}", "x{y}z{id}"])
def test_a_key_that_spells_the_class_is_flagged(t, pattern):
    keys = pl.Series([pattern.format(**row) for row in t.iter_rows(named=True)])
    findings = run(t.with_columns(id=keys))
    assert told(findings) == {("spelling", "t.id")}
    assert not hidden(findings)


def test_a_determinant_is_flagged_and_stays_visible(t, amounts, rng):
    finer = t.with_columns(x=pl.format("{}{}", "y", pl.col("id") % 5))
    noisy = amounts.with_columns(x=pl.col("y") + rng.normal(0, 1, ROWS))
    cut = amounts.select("id", x="y", y=(pl.col("y") > 150).cast(pl.Int64))
    nearly = cut.with_columns(x=pl.when(pl.col("id") == 0).then(1 - pl.col("y")).otherwise("y"))
    for rows in (finer, noisy, cut, nearly):
        findings = run(rows)
        assert told(findings) == {("determinant", "t.x")}
        assert not hidden(findings)


def test_a_table_of_one_class_is_flagged(t):
    t = t.filter(pl.col("y") != "ash")
    assert told(run(t, c=t.filter(y="oak").select(t="id"))) == {("determinant", "c")}


def test_a_sum_of_columns_is_flagged(rng):
    rows = pl.DataFrame({name: rng.gamma(2, 50, ROWS).round(2) for name in "abcdef"})
    (finding,) = run(rows.with_columns(y=pl.col("a") - pl.col("c") + pl.col("e")))
    assert finding.evidence == "t.y equals t.a + t.e - t.c in 300 of 300 rows checked."
    assert not finding.hides


def test_a_copy_does_not_mask_a_sum(amounts, rng):
    rows = amounts.with_columns(x="y", a=rng.normal(0, 99, ROWS))
    findings = run(rows.with_columns(b=pl.col("y") - pl.col("a")))
    assert told(findings) == {("copy", "t.x"), ("sum", "t.a", "t.b")}


def test_a_sum_over_children_is_flagged(rng):
    size = 4 * ROWS
    c = pl.DataFrame({"t": np.arange(size) % ROWS, "price": rng.gamma(2, 9, size).round(2)})
    c = c.with_columns(units=rng.integers(1, 9, size))
    t = c.group_by(id="t").agg(y=(pl.col("price") * pl.col("units")).sum()).sort("id")
    t = t.with_columns(fee=rng.gamma(2, 9, ROWS)).with_columns(y=pl.col("y") + pl.col("fee"))
    assert told(run(t, c=c)) == {("sum", "t.fee", "c.price", "c.units")}


def test_identifiers_and_honest_predictors_raise_nothing(t, amounts, rng):
    names = pl.Series([f"n{n}" for n in rng.permutation(ROWS)])
    hint = pl.when(pl.col("id") % 5 > 0).then("y").otherwise(pl.lit("oak"))
    assert not run(t.with_columns(name=names, serial=rng.permutation(ROWS), x=hint, same=1))
    assert not run(amounts.with_columns(name=names, x=pl.col("y") + rng.normal(0, 40, ROWS)))


@pytest.mark.parametrize("rows", [5, 10, 14])
def test_a_tiny_wide_table_raises_nothing(rng, rows):
    noise = {f"x{n}": rng.integers(0, 2, rows) for n in range(200)}
    assert not run(pl.DataFrame({"y": np.arange(rows) % 2, **noise}))


def test_a_rare_class_and_an_empty_flag_raise_nothing():
    assert not run(pl.DataFrame({"y": [1] + [0] * 999, "x": [0] * 1000, "z": [1] + [0] * 999}))


def test_the_labels_of_other_rows_are_no_leak(t):
    t = pl.concat([t.with_columns(twin=pl.col("id") + ROWS), t.with_columns(twin="id")])
    t = t.with_columns(id=pl.int_range(pl.len()))
    assert not run(t, {"t": [link("twin")]})


def test_row_order_changes_nothing(rng):
    size = 9_000
    t = pl.DataFrame({"id": range(size), "y": rng.choice(["ash", "elm", "oak"], size)})
    c = children(t, 5).with_columns(x=pl.format("{}{}", "echo", pl.col("t") % 50))
    findings = run(t, c=c)
    assert len(findings) == 2
    assert findings == run(t.reverse(), c=c.sample(fraction=1, shuffle=True, seed=1))


@pytest.mark.parametrize("labels", [[1.0, float("nan"), float("inf"), 1e308], [1, 2, None, 2]])
@pytest.mark.parametrize("rows", [0, 1, 40])
def test_odd_data_is_survived(labels, rows):
    odd = {
        "*": [None] * 4,
        "^x$": [float("nan"), float("inf"), -1e308, 0.0],
        "row": [b"\xff", b"", None, b"a"],
        "c0": [date(1, 1, 1), date(9999, 12, 31), None, None],
        "k0": [Decimal("1e30"), None, Decimal(0), Decimal(1)],
        "hash": ["", "é", "nan", None],
        "flag": [True, False, None, True],
    }
    t = pl.DataFrame({name: values * 10 for name, values in {"y": labels, **odd}.items()})[:rows]
    links = {"c": [link(a, "t", b) for a in odd for b in odd], "t": [link("row", "absent")]}
    run(t, links, c=t.drop("y"))


def leak(name, *expected, **marks):
    return pytest.param(name, set(expected), id=name, **marks)


@needs_corpus
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        leak("genes", ("copy", "Genes.Localization")),
        leak("Bupa", ("foreign key", "bupa_type.arg1")),
        leak("Student_loan", ("foreign key", "bool.name")),
        leak("MuskSmall", ("spelling", "molecule.molecule_name")),
        leak(
            "AdventureWorks2014",
            ("sum", *(f"SalesOrderHeader.{part}" for part in ("SubTotal", "TaxAmt", "Freight"))),
            marks=pytest.mark.corpus,
        ),
        leak("world", ("determinant", "country.Region")),
        *map(leak, ("mutagenesis", "CORA", "Carcinogenesis", "Toxicology")),
    ],
)
def test_real_leaks_are_found_and_no_others(site, name, expected):
    site.run("migrate", name, "--dumps", CORPUS / "dumps")
    findings = site.api(f"datasets/{name}/tasks/main").json()["findings"]
    assert told(map(Finding.model_validate, findings)) == expected
