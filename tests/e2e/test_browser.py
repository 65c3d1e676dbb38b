"""A visitor's walk through the site, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.webapp.desk import Desk


@pytest.fixture(scope="module")
def entry(site):
    desk = Desk(site, "boutique").publish()
    return desk.submit(desk.predictions(wrong=9), model="Shopper", details='{"seed": 7}').json()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_a_visitor_walks_from_the_list_to_a_score(site, entry, page, width, scheme):
    def fits():
        return page.evaluate("document.documentElement.scrollWidth") <= width

    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.goto(site.url)
    paper = "rgb(255, 255, 255)" if scheme == "light" else "rgb(18, 22, 27)"
    expect(page.locator("body")).to_have_css("background-color", paper)
    assert fits()

    page.get_by_role("link", name="boutique").first.click()
    page.wait_for_url("**/dataset/boutique")
    expect(
        page.get_by_role("region", name="Schema diagram").get_by_text("tier (target)")
    ).to_be_visible()
    row = page.get_by_role("row", name="Shopper")
    expect(row.get_by_role("cell", name="0.8500").first).to_be_visible()
    expect(row).to_contain_text("scored")
    assert fits()

    row.get_by_role("link").click()
    page.wait_for_url(entry["url"])
    expect(page.get_by_role("heading", level=1)).to_have_text("Shopper on boutique")
    expect(page.get_by_role("main")).to_contain_text("0.8500")
    assert fits()


def test_the_diagram_opens_at_full_size_with_its_style(site, entry, page):
    page.goto(f"{site.url}/dataset/boutique")
    page.get_by_role("link", name="Open at full size").click()
    expect(page.locator("text", has_text="tier (target)")).to_have_css("font-weight", "700")


def test_the_keyboard_reaches_a_dataset(site, entry, page):
    page.goto(site.url)
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_text("Skip to the content")
    expect(page.locator(":focus")).to_be_in_viewport()
    page.keyboard.press("Enter")
    for _ in range(50):
        page.keyboard.press("Tab")
        if page.locator(":focus").inner_text() == "boutique":
            break
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("boutique")


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_leaderboard_draws_its_plot_and_leads_to_a_board(site, page, width, scheme):
    for name in ("north", "south"):
        desk = Desk(site, name).publish()
        for model, wrong in (("Keen", 2), ("Keen", 4), ("Dull", 20)):
            desk.submit(desk.predictions(wrong), model=model)
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.goto(site.url)
    page.get_by_role("link", name="Leaderboard").click()
    ink = "rgb(27, 33, 41)" if scheme == "light" else "rgb(227, 231, 236)"
    expect(page.locator(".plot .axis").first).to_have_css("stroke", ink)
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.get_by_role("link", name=re.compile(r"north ?\.main")).click()
    row = page.get_by_role("row", name="Keen")
    expect(row).to_contain_text("0.9500")
    row.locator("summary").click()
    row.get_by_role("link").first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Keen")
