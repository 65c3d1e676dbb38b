"""Search, statistics, the home page and the error pages, over HTTP."""

import html
import re

import httpx
import pytest

from relarium.home import shipped
from relarium.records import About, Dataset
from relarium.schema import Column, Kind, Schema, Table
from relarium_migration.manifest import read_manifest
from relarium_webapp.finding.absent import manifest
from relarium_webapp.finding.charts import domains, scatter, sizes
from relarium_webapp.finding.facets import FACETS, facet_links
from relarium_webapp.finding.index import Document, Place
from relarium_webapp.finding.statistics import COLUMNS
from relarium_webapp.finding.words import words
from tests.webapp.desk import Desk, bearer
from tests.zoo import MARKUP, publish_zoo

SHOP, ODD, PENS = "zoo_shop", "zoo_odd", "zoo_pens"


@pytest.fixture(scope="module")
def web(site):
    publish_zoo(site)
    with httpx.Client(base_url=site.url) as client:
        yield client


def read(web, address, status=200):
    answer = web.get(address)
    assert answer.status_code == status, answer.text
    return answer.text


def found(web, query):
    return re.findall(r'<h3><a href="/dataset/([^"]*)"', read(web, f"/search?{query}"))


def counts(web, query):
    box = r'name="(\w+)" value="([^"]*)".*\n.*class="count">(\d+)'
    boxes = re.findall(box, read(web, f"/search?{query}"))
    return {(name, html.unescape(value)): int(count) for name, value, count in boxes}


def record(web, name):
    return Dataset.model_validate(web.get(f"/api/v1/datasets/{name}").json())


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("", {SHOP, ODD, PENS}),
        ("+ZOFIE", {ODD}),
        ("+prilis", {ODD}),
        ("+100%25", {ODD}),
        ("+CustomerID", {SHOP}),
        ("+orders.amount", {SHOP}),
        ("+gifts+fences", set()),
        ("&databaseSize=KB", {SHOP, ODD, PENS}),
        ("&databaseSize=MB&databaseSize=GB", set()),
        ("&tableCount=10-30", {PENS}),
        ("&tableCount=0-10&tableCount=30+", {SHOP, ODD}),
        ("&type=Synthetic", {SHOP}),
        ("&type[]=Synthetic&type[]=Real", {SHOP, ODD, PENS}),
        ("&type%5B0%5D=real&domain%5B%5D=Zoology", {ODD}),
        ("&domain=Pens+%26+cages", {PENS}),
        ("&domain=Nowhere", set()),
        ("&task=Classification", {SHOP}),
        ("&dataType=Temporal", {SHOP, ODD}),
        ("&dataType=Temporal&dataType=Spatial", {ODD}),
        ("&dataType=Geo&dataType=Lob", {ODD}),
        ("&missingValues=With missing values", {ODD}),
        ("&missingData=Complete data", {SHOP, PENS}),
        ("&loops=With loops", {PENS}),
        ("&compoundKeys=Without compound keys", {SHOP, ODD}),
        ("&domain=&utm_source=x", {SHOP, ODD, PENS}),
    ],
)
def test_words_and_facets_narrow_the_search(web, query, names):
    assert set(found(web, f"q=menagerie{query}")) == names


def test_a_table_outranks_a_column_and_both_are_named(web):
    assert found(web, "q=menagerie+orders") == [SHOP, PENS]
    markup = read(web, "/search?q=menagerie+orders")
    assert 'Table <a href="/dataset/zoo_shop/table/orders"><code>orders<' in markup
    assert "pen1.<wbr>OrdersFed" in markup
    assert "and 7 more" in markup


def test_ranking_weighs_where_and_how_well_a_word_fits():
    def match(query, title="x", aliases="", description="", table="t", column="c"):
        columns = (Column(name=column, sql_type="int", kind=Kind.INTEGER),)
        schema = Schema(tables=(Table(name=table, columns=columns),))
        about = About(title=title, description=description)
        return Document.of("x", about, aliases, schema).match(words(query))

    places = ("title", "aliases", "table", "description", "column")
    by_place = [match("age", **{place: "Age"}).score for place in places]
    by_fit = [match("age", column=name).score for name in ("MeanAge", "agent", "wage")]
    for scores in (by_place, by_fit):
        assert scores == sorted(set(scores), reverse=True)
    assert match("order_details", table="Order Details").places == (Place("Order Details"),)
    assert match("lodz", description="Trams of Łódź")
    assert match("*", column="*").places == (Place("t", "*"),)
    assert match("%") is None


def test_each_count_is_what_that_choice_finds(web):
    listed = counts(web, "q=menagerie&type=Real&dataType=Temporal")
    assert {name for name, _ in listed} == {facet.parameter for facet in FACETS}
    assert listed["type", "Synthetic"] == 1
    for (name, value), count in listed.items():
        others = "dataType=Temporal" if name == "type" else "type=Real&dataType=Temporal"
        choice = httpx.QueryParams({name: value})
        assert len(found(web, f"q=menagerie&{others}&{choice}")) == count


def test_each_fact_of_a_dataset_links_to_a_search_that_finds_it(web):
    links = facet_links(record(web, PENS))
    assert ("Domain", "Pens & cages", "domain=Pens+%26+cages") in links
    assert all(PENS in found(web, query) for _, _, query in links)


def test_the_manifest_is_read_as_migration_reads_it():
    listings = read_manifest(shipped("dumps_manifest.csv"))
    assert {one.name: (one.about, one.has_source) for one in manifest()} == {
        name: (listing.declaration.about, bool(listing.source))
        for name, listing in listings.items()
    }


def test_what_this_host_lacks_is_listed_apart_with_its_command(web):
    command = "relarium migrate medical --upstream mysql://"
    assert found(web, "q=thrombosis") == []
    for address in ("/search", "/search?q=thrombosis", "/search?domain=Medicine&type=Real"):
        assert command in read(web, address)
    for address in ("/search?q=baseball", "/search?domain=Sport", "/search?databaseSize=KB"):
        assert command not in read(web, address)
    diagram = "/assets/img/datasets-generated/medical.svg"
    for address in ("/dataset/Thrombosis", "/dataset/medical", diagram):
        assert command in read(web, address, 404)


def test_a_wrong_address_offers_near_names_and_a_search(web):
    markup = read(web, "/dataset/Zoo Shoop", 404)
    assert '<a href="/dataset/zoo_shop">Zoo Shop</a>' in markup
    assert 'name="q" value="Zoo Shoop"' in markup
    assert 'Go to the dataset <a href="/dataset/zoo_shop">' in read(web, f"/dataset/{SHOP}/x", 404)


def test_bad_input_is_refused_in_words_or_finds_nothing(web):
    assert "up to 12 words" in read(web, "/search?q=" + "+".join("abcdefghijklm"), 422)
    assert "Choose from dataset, tables" in read(web, "/statistics?sort=colour", 422)
    assert "Check order" in read(web, "/statistics?order=up", 422)
    for query in ("q=%00", "q=%ff%fe", "q=" + "z" * 5000, "loops=%00", "q=(%5B"):
        assert found(web, query) == []


def test_titles_and_queries_stay_text(web):
    echoed = f"/search?{httpx.QueryParams(q=MARKUP, domain=MARKUP)}"
    for address in ("/", "/search", "/statistics", echoed):
        markup = read(web, address)
        assert "<i>" not in markup
        assert MARKUP in html.unescape(markup)


def test_statistics_sort_by_every_column(web):
    def ordered(query):
        return re.findall(r'"row"><a href="/dataset/(zoo_\w+)"', read(web, f"/statistics?{query}"))

    assert ordered("sort=tables") == [PENS, ODD, SHOP]
    assert ordered("sort=rows&order=asc") == [PENS, ODD, SHOP]
    assert ordered("sort=rows&order=desc") == [SHOP, ODD, PENS]
    assert ordered("sort=domain")[0] == PENS
    assert ordered("sort=classes&order=asc")[0] == ordered("sort=classes&order=desc")[0] == SHOP
    assert all(len(ordered(f"sort={column}")) == 3 for column in COLUMNS)


def test_plots_place_and_count_every_dataset(web):
    shop = record(web, SHOP)
    changes = [
        {"table_count": 10**n, "row_count": 100**n - (n == 0), "size": 1000**n, "domain": domain}
        for n, domain in enumerate(["A", "A", ""])
    ]
    datasets = [shop.model_copy(update=change) for change in changes]
    plot = scatter(datasets)
    xs, ys = dict(plot.x_ticks), dict(plot.y_ticks)
    expected = [(xs["1"], ys["1"]), (xs["10"], ys["100"]), (xs["100"], ys["10k"])]
    assert [(x, y) for _, x, y in plot.points] == expected
    assert len(scatter(datasets[:1]).x_ticks) == 2
    assert [(bar.label, bar.count) for bar in domains(datasets)] == [("A", 2), ("Not stated", 1)]
    assert [bar.count for bar in sizes(datasets)] == [1, 0, 0, 1, 0, 0, 1]


def test_the_home_page_has_the_latest_ranked_entries(web, site):
    desk = Desk(site, SHOP)
    desk.submit(desk.predictions(6), model="<Keeper>").raise_for_status()
    desk.report(model="Boaster", metric="accuracy", value=1).raise_for_status()
    gone = desk.submit(desk.predictions(), model="Quitter").json()["id"]
    assert "Quitter" in read(web, "/")
    web.delete(f"/api/v1/entries/{gone}", headers=bearer(site.token)).raise_for_status()
    markup = read(web, "/")
    assert re.search(r"&lt;Keeper&gt;</a> on zoo_shop\s*<small>Accuracy 0.9000, by tester", markup)
    assert "Boaster" not in markup
    assert "Quitter" not in markup


def test_the_manual_names_every_parameter():
    manual = shipped("docs/site.md").read_text()
    named = [word for facet in FACETS for word in (facet.parameter, *facet.choices)]
    assert [word for word in (*named, *COLUMNS) if f"`{word}`" not in manual] == []


def test_a_site_with_no_datasets_says_how_to_get_some(new_site):
    with new_site.up("--no-starter", "--no-learner"), httpx.Client(base_url=new_site.url) as web:
        for address in ("/", "/search", "/statistics"):
            assert "No dataset is published yet" in read(web, address)
        assert "<code>relarium migrate starter_tpch</code>" in read(web, "/search?q=tpch")
