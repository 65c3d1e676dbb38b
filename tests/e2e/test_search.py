"""Finding a dataset, and the pages about the site, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.browser import LOOKS, assert_usable, dress
from tests.zoo import MARKUP, publish_zoo


@pytest.fixture(scope="module", autouse=True)
def zoo(site):
    publish_zoo(site)


def titles(page):
    return page.locator(".hits h3 a")


def test_from_the_home_page_through_filters_to_a_table(page, site):
    page.goto(site.url)
    page.get_by_role("searchbox").fill("menagerie")
    page.keyboard.press("Enter")
    expect(titles(page)).to_have_count(3)
    page.wait_for_function("() => document.querySelector('.hits img').naturalWidth > 0")

    real = page.get_by_role("checkbox", name="Real")
    real.click()
    expect(titles(page)).to_have_text([MARKUP, "Zoo Pens"])
    expect(page).to_have_url(f"{site.url}/search?q=menagerie&type=Real")
    expect(real).to_be_focused()
    page.go_back()
    expect(titles(page)).to_have_count(3)
    expect(real).not_to_be_checked()

    page.goto(f"{site.url}/search?q=menagerie+prilis&type[]=Synthetic")
    expect(titles(page)).to_have_count(0)
    page.get_by_role("link", name="Remove Type: Synthetic").click()
    page.get_by_role("link", name="příliš").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("odd `table` 100%")


def test_filters_work_without_javascript(browser, site):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(f"{site.url}/search?q=menagerie")
        page.get_by_role("checkbox", name="Spatial").check()
        page.get_by_role("button", name="Apply the filters").click()
        expect(titles(page)).to_have_text([MARKUP])
        expect(page.get_by_role("checkbox", name="Spatial")).to_be_checked()


def test_a_phone_folds_the_filters_until_they_are_used(page, site):
    dress(page, 360, "light")
    page.goto(f"{site.url}/search?q=menagerie")
    loops = page.get_by_role("checkbox", name="With loops")
    expect(loops).to_be_hidden()
    page.locator(".facets summary").click()
    loops.click()
    expect(titles(page)).to_have_text(["Zoo Pens"])
    expect(loops).to_be_visible()
    assert_usable(page)


def test_a_heading_sorts_the_statistics_both_ways(page, site):
    page.goto(f"{site.url}/statistics")
    heading = page.get_by_role("columnheader", name="Tables")
    ours = page.get_by_role("rowheader").filter(has_text="Zoo ")
    for order, names in (("desc", ["Zoo Pens", "Zoo Shop"]), ("asc", ["Zoo Shop", "Zoo Pens"])):
        heading.get_by_role("link").click()
        expect(heading).to_have_attribute("aria-sort", f"{order}ending")
        expect(ours).to_have_text(names)


@pytest.mark.parametrize(
    "address",
    ["", "search?q=order&type=Synthetic", "statistics", "about", "contribute", "docs", "docs/site"],
)
def test_pages_are_usable(page, site, address):
    page.goto(f"{site.url}/{address}")
    for look in LOOKS:
        dress(page, *look)
        assert_usable(page)


def test_an_error_page_is_usable_and_searches(browser, site):
    with browser.new_context() as context:
        page = context.new_page()
        assert page.goto(f"{site.url}/dataset/Thrombosis").status == 404
        for look in LOOKS:
            dress(page, *look)
            assert_usable(page)
        page.get_by_role("button", name="Search").click()
        expect(page.get_by_role("list", name="Not on this host")).to_contain_text("medical")
