from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser import LOOKS, assert_usable, dress
from tests.odd import ODD_TABLE
from tests.webapp.live import page_path, publish_live


def test_rows_are_sorted_filtered_paged_and_followed(site, page):
    page.goto(f"{site.url}/dataset/shop/table/orders")
    rows = page.locator("tbody tr")
    page.get_by_role("link", name="Next").click()
    expect(rows).to_have_count(80)
    for order in ("ascending", "descending"):
        page.get_by_role("link", name="id", exact=True).click()
        expect(page.locator("[aria-sort]")).to_have_attribute("aria-sort", order)
    page.get_by_label("Column").select_option("customer_id")
    page.get_by_label("Operator").select_option("lt")
    page.get_by_label("Value").fill("3")
    page.get_by_role("button", name="Filter").click()
    expect(rows.locator("td:first-child")).to_have_text(["6", "5", "4", "3", "2", "1"])
    rows.first.get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("customers")
    rows.get_by_role("link", name="orders").click()
    expect(rows.locator("td:first-child")).to_have_text(["4", "5", "6"])
    page.get_by_label("Remove the filter on customer_id").click()
    expect(rows).to_have_count(100)


def test_the_console_runs_explains_and_exports(site, page):
    page.goto(f"{site.url}/dataset/shop/query")
    editor = page.get_by_role("textbox", name="SQL")
    editor.fill("SELECT nonsense")
    editor.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("Unknown column 'nonsense'")
    editor.fill("SELECT DISTINCT tier FROM customers ORDER BY ")
    page.locator("summary", has_text="customers").click()
    page.get_by_role("button", name="tier").click()
    editor.press("Control+Enter")
    expect(page.locator("tbody td")).to_have_text(["basic", "gold"])
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert Path(download.value.path()).read_text().split() == ["tier", "basic", "gold"]


@pytest.mark.parametrize("look", LOOKS)
def test_both_pages_are_usable(site, page, look):
    publish_live(site)
    dress(page, *look)
    filtered = f"{page_path(ODD_TABLE)}?column=a.b&op=gt&value=0&sort=day"
    for path in (filtered, "/dataset/live/query?sql=SELECT * FROM child"):
        page.goto(site.url + path)
        assert_usable(page)
