"""Published scores: the shipped figures, where they appear, and where they must not."""

import csv
from html import unescape

import httpx
import pytest

from relarium.metrics import LABELS
from relarium.records import Dataset, HistoricScore, History, Reference
from relarium.task import Target, Task, TaskKind
from relarium_webapp.published.counts import Counts
from relarium_webapp.published.selection import published_for
from relarium_webapp.published.shipped import studies
from tests.stack import CORPUS, needs_corpus
from tests.webapp.records import amend

ENTERED = HistoricScore(
    target="class",
    algorithm="<b>Aleph</b>",
    author="Ada",
    author_url="javascript:alert(1)",
    measure="Accuracy",
    value="0.77",
    note="<i>ten folds</i>",
)


def musk_dump(conformations):
    """With 476 conformations, it has MuskSmall's published counts."""
    molecules = ",".join(f"({n},'{'ab'[n % 2]}')" for n in range(92))
    shapes = ",".join(f"({n},{n % 92},{n % 7})" for n in range(conformations))
    return f"""
CREATE TABLE molecule (id int PRIMARY KEY, class char(1));
CREATE TABLE conformation (
  id int PRIMARY KEY, molecule_id int, f1 int, FOREIGN KEY (molecule_id) REFERENCES molecule (id)
);
INSERT INTO molecule VALUES {molecules};
INSERT INTO conformation VALUES {shapes};
"""


@pytest.fixture(scope="module")
def musk(site):
    """MuskSmall is whole, and MuskLarge is not."""
    for name in ("MuskSmall", "MuskLarge"):
        site.add(name, musk_dump(476), "--target", "molecule.class")
    yield site
    for name in ("MuskSmall", "MuskLarge"):
        site.run("remove", name, "--yes")


def published(site, name):
    return site.api(f"datasets/{name}/tasks/main/published").json()


def page(site, name, part="/task/main"):
    return httpx.get(f"{site.url}/dataset/{name}{part}").raise_for_status().text


def select(name, tables, rows, target, kind="classification", history=None, **task):
    table, column = target.split(".")
    dataset = Dataset.model_construct(
        name=name, table_count=tables, row_count=rows, history=history
    )
    target = Target(table=table, column=column)
    return published_for(dataset, Task.model_construct(target=target, kind=TaskKind(kind), **task))


def figures(found):
    return {
        (publication.source.name, score.model): score.value
        for publication in found.publications
        for score in publication.scores
    }


def test_each_list_has_one_metric_and_names_a_model_once():
    for study in studies():
        assert study.scores
        for split, scores in study.scores.items():
            assert split in ("random", "temporal")
            (metric,) = {score.metric for score in scores}
            assert metric in LABELS
            assert metric == "nrmse" or all(0 <= score.value <= 1 for score in scores)
            assert len({score.model for score in scores}) == len(scores)
            assert len({(score.test_rows, score.validation is None) for score in scores}) == 1


def test_the_thesis_best_instance_is_the_best_of_its_later_tables():
    unmatched = set()
    for study in studies():
        scores = study.scores["random"]
        for best in (score for score in scores if score.model == "Best blueprint instance"):
            pick = min if best.metric == "nrmse" else max
            later = pick(score.value for score in scores if score.table >= "Table 5.6")
            if later != pytest.approx(best.value, abs=0.002 if pick is min else 0):
                unmatched.add(study.database)
    assert unmatched == {"employee"}  # Its rows of tables 5.8 and 5.9 are not shipped.


@needs_corpus
def test_redelex_scores_equal_the_reference():
    with (CORPUS.parent / "reference/redelex_scores.csv").open() as file:
        expected = {
            (row["database_name"], row["task"].endswith("temporal"), row["model"]): (
                float(row["test"]),
                float(row["val"]),
            )
            for row in csv.DictReader(file)
            if row["database_name"]
        }
    assert expected == {
        (study.database, split == "temporal", score.model): (score.value, score.validation)
        for study in studies()
        if study.source.name == "redelex"
        for split, scores in study.scores.items()
        for score in scores
    }


@pytest.mark.parametrize(
    ("counts", "tables", "rows", "fits"),
    [
        (Counts(tables=3, rows="100"), 3, 100, True),
        (Counts(tables=3, rows="100"), 3, 101, False),
        (Counts(tables=3, rows="100"), 4, 100, False),
        (Counts(tables=3, rows="100"), 2, 100, False),
        (Counts(tables=3, empty_tables=2, rows="100"), 5, 100, True),
        (Counts(tables=3, empty_tables=2, rows="100"), 6, 100, False),
        (Counts(tables=3, rows="760k"), 3, 755_000, True),
        (Counts(tables=3, rows="760k"), 3, 765_000, False),
        (Counts(tables=3, rows="1.1M"), 3, 1_060_000, True),
        (Counts(tables=3, rows="1.1M", exact_rows=1_079_680), 3, 1_060_000, False),
        (Counts(tables=3), 3, 100, False),
        (Counts(rows="100"), 3, 100, False),
    ],
)
def test_counts_must_agree(counts, tables, rows, fits):
    dataset = Dataset.model_construct(table_count=tables, row_count=rows)
    assert (counts.objection(dataset) is None) == fits


def test_scores_keep_to_their_target_and_split():
    whole = ("financial", 8, 1_079_680)
    static = figures(select(*whole, "loan.status"))
    assert static["thesis", "getML"] == 0.9706
    assert static["redelex", "DBFormer"] == 0.578
    temporal = figures(select(*whole, "loan.status", split="temporal"))
    assert {source for source, _ in temporal} == {"redelex"}
    assert temporal["redelex", "DBFormer"] == 0.281
    for found in (select(*whole, "loan.status", split="grouped"), select(*whole, "loan.amount")):
        assert not found.publications and not found.withheld
    assert figures(select("FINANCIAL", 8, 1_079_680, "Loan.Status")) == static


@pytest.mark.parametrize(
    ("kind", "source"), [("regression", "thesis"), ("classification", "redelex")]
)
def test_scores_keep_to_their_kind_of_task(kind, source):
    found = select("ConsumerExpenditures", 3, 2_214_801, "EXPENDITURES.GIFT", kind)
    assert [publication.source.name for publication in found.publications] == [source]


def test_history_is_on_the_main_task_of_a_copy_that_lacks_no_rows():
    history = History(scores=(ENTERED,))
    assert select("unheard_of", 1, 1, "a.b", history=history).history
    assert select("financial", 8, 1_079_680, "loan.status", history=history).history
    partial = select("financial", 7, 23_360, "loan.status", history=history)
    assert not partial.history
    assert len(partial.withheld) == 3
    dataset = Dataset.model_construct(name="unheard_of", history=history)
    assert not published_for(dataset, Task.model_construct(name="temporal")).history


def test_a_whole_copy_shows_its_scores_apart_from_the_board(musk):
    found = published(musk, "MuskSmall")
    assert found["provenance"] == "published"
    assert musk.api("boards/MuskSmall.main/published").json() == found
    thesis, redelex = found["publications"]
    assert {"model": "RDN-Boost", "value": 0.4074}.items() <= thesis["scores"][0].items()
    text = unescape(page(musk, "MuskSmall"))
    for expected in ("0.4074", "0.756", thesis["source"]["caveat"], redelex["source"]["protocol"]):
        assert expected in text
    assert "RDN-Boost" not in musk.api("datasets/MuskSmall/tasks/main/scores").text


def test_a_partial_copy_says_why_it_shows_none(musk):
    assert published(musk, "MuskLarge")["publications"] == []
    text = page(musk, "MuskLarge")
    assert "had 6,700 rows in 2 tables, and this copy has 568 in 2 tables." in text
    assert "DBFormer" not in text


def test_a_dataset_unknown_to_the_literature_has_no_section(site):
    assert published(site, "shop")["publications"] == []
    assert "Published scores" not in page(site, "shop")
    for path in ("nothing/tasks/main", "shop/tasks/nothing"):
        assert httpx.get(f"{site.url}/api/v1/datasets/{path}/published").status_code == 404


def test_history_stays_text_and_links_only_to_the_web(musk):
    history = History(
        scores=(ENTERED,),
        references=(
            Reference(text="A <paper>", url='https://example.org/?a="b'),
            Reference(text="Another", url="data:text/html,x"),
        ),
    )
    amend(musk, "MuskSmall", history=history.model_dump())
    assert published(musk, "MuskSmall")["history"] == [ENTERED.model_dump()]
    assert "1 score from the CTU site" in page(musk, "MuskSmall")
    text = page(musk, "MuskSmall", part="")
    for expected in ("&lt;b&gt;Aleph", "&lt;i&gt;ten", "A &lt;paper&gt;</a>", "<li>Another</li>"):
        assert expected in text
    assert 'href="https://example.org/?a=&#34;b"' in text
    assert "javascript:" not in text and "data:text/html" not in text


@needs_corpus
def test_the_corpus_shows_scores_on_its_exact_copies_and_not_on_its_incomplete_ones():
    known = {study.database for study in studies()}
    with (CORPUS / "index.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["name"] in known]
    assert {"financial", "employee", "AdventureWorks2014"} < {row["name"] for row in rows}
    for row in rows:
        target = f"{row['target_table']}.{row['target_column']}"
        found = select(row["name"], int(row["tables"]), int(row["rows"]), target, row["task"])
        whole = row["matches_ctu"] == "exact" or row["rows"] == row["ctu_rows"]
        assert (bool(found.publications), bool(found.withheld)) == (whole, not whole), row["name"]


@needs_corpus
@pytest.mark.parametrize(
    ("name", "target", "sources"),
    [("mutagenesis", "molecule.mutagenic", 2), ("financial", "loan.status", 0)],
)
def test_a_real_dump(site, name, target, sources):
    site.run("add", CORPUS / f"dumps/{name}.sql.gz", "--name", name, "--target", target)
    found = published(site, name)
    site.run("remove", name, "--yes")
    assert (len(found["publications"]), len(found["withheld"])) == (sources, 2 - sources)
