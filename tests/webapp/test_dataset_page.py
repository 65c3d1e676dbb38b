"""Versions, citations, distributions and pictures."""

import re
from xml.etree.ElementTree import fromstring

import httpx
import pytest

from relarium.profile import Histogram
from relarium.records import History
from relarium_webapp.pages.distribution import _binned
from tests.odd import ODD_DUMP, ODD_TABLE
from tests.stack import shop_dump
from tests.webapp.records import amend
from tests.webapp.test_pages import page, snippet, words

PICTURES = "/assets/img/datasets-generated"


@pytest.fixture(scope="module")
def twins(site):
    """Two versions under one title. The primary one comes later in the alphabet."""
    histories = {
        "twin_a": History(is_primary_version=False, licence_url="javascript:alert(1)"),
        "twin_b": History(modifications="Tidied.", licence_url="https://example.org/terms"),
    }
    for (name, history), target in zip(histories.items(), ("tier", "spend"), strict=True):
        site.add(name, shop_dump(), "--target", f"customers.{target}")
        about = {"title": "Twins", "licence": "Terms", "credit": r"R&D {50%} \input"}
        amend(site, name, history=history.model_dump(), **about)


def test_a_shared_title_leads_to_the_primary_version_which_lists_the_others(site, twins):
    markup = page(site, "/dataset/Twins")
    assert markup == page(site, "/dataset/twin_b")
    assert 'href="/dataset/twin_a"' in markup and "twin_b this page primary" in words(markup)


def test_a_licence_links_only_to_the_web(site, twins):
    assert re.search(r'href="https://example.org/terms"[^>]*>Terms', page(site, "/dataset/twin_b"))
    assert "javascript:" not in page(site, "/dataset/twin_a")


def test_bibtex_is_escaped_and_names_the_version(site, twins):
    entry = snippet(page(site, "/dataset/twin_a"), "bibtex")
    assert r"R\&D \{50\%\} \textbackslash{}input" in entry
    assert site.api("datasets/twin_a").json()["version"] in entry
    assert f"{{{site.url}/dataset/twin_a}}" in entry


def test_each_fact_leads_to_a_search_that_finds_the_dataset(site):
    links = re.findall(r'href="(/search\?[^"]*)"', page(site, "/dataset/shop"))
    assert len(links) >= 6
    assert all('/dataset/shop"' in page(site, link) for link in links)


def test_charts_count_what_sql_counts(site, twins):
    text = words(page(site, "/dataset/twin_a"))
    for tier, rows in site.guest_sql("SELECT tier, COUNT(*) FROM twin_a.customers GROUP BY 1"):
        assert f"{tier} {rows} " in text
    bins = re.findall(r"<title>(\S+) to (\S+): (\d+) rows?<", page(site, "/dataset/twin_b"))
    spends = [spend for (spend,) in site.guest_sql("SELECT spend FROM twin_b.customers")]
    assert sum(int(rows) for *_, rows in bins) == len(spends)
    for low, high, rows in bins:
        assert sum(float(low) <= spend < float(high) for spend in spends) == int(rows)


def test_odd_names_reach_their_tables(site):
    site.add("quirks", ODD_DUMP)
    links = re.findall(r'href="(/dataset/quirks/table/[^"]*)"', page(site, "/dataset/quirks"))
    assert len(links) == 3
    assert any(ODD_TABLE in words(page(site, link)) for link in links)
    assert ODD_TABLE in page(site, f"{PICTURES}/quirks.svg?columns=keys")


def test_the_edges_of_bins_are_round():
    spread = _binned(Histogram(start=-3 * 0.1, width=0.1, counts=(1, 1, 1, 1)))
    assert [bar.label for bar in spread.bars[2:]] == ["-0.1 to 0", "0 to 0.1"]


def test_the_diagram_answers_at_ctus_address(site):
    answer = httpx.get(f"{site.url}{PICTURES}/shop.svg")
    assert answer.headers["content-type"] == "image/svg+xml"
    assert answer.content == site.api("datasets/shop/files/schema.svg").content
    assert "int(11)" not in page(site, f"{PICTURES}/shop.svg?columns=keys")
    assert httpx.get(f"{site.url}{PICTURES}/shop.svg?columns=some").is_client_error


def test_a_thumbnail_has_each_table_and_no_text(site):
    svg = fromstring(page(site, "/dataset/shop/thumbnail.svg"))
    assert svg.get("viewBox") == "0 0 320 180"
    assert len(svg.findall("{*}g/{*}g")) == site.api("datasets/shop").json()["table_count"]
    assert svg.find(".//{*}text") is None


def test_tables_are_listed_by_name_whatever_its_case(site):
    site.add("cased", "CREATE TABLE Zoo (id int); CREATE TABLE ant (id int);")
    for path in ("/dataset/cased", "/dataset/cased/query"):
        assert re.findall(r'/table/(\w+)"', page(site, path)) == ["ant", "Zoo"]
