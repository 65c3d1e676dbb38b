"""The diagram on a dataset's page, in Chromium."""

import re
from xml.etree.ElementTree import parse

import pytest
from playwright.sync_api import expect

from tests.browser import LOOKS, assert_usable, dress

ODD = "<b>ž/100% 'x'"


@pytest.fixture(scope="module")
def large(site):
    """A binary tree of 24 tables, and an oddly named child of its root that refers to itself."""
    rest = "a int, b int, c int, d int"
    dump = [f"CREATE TABLE t1 (id int PRIMARY KEY, {rest});"]
    dump += [
        f"CREATE TABLE t{n} (id int PRIMARY KEY, up int REFERENCES t{n // 2} (id), {rest});"
        for n in range(2, 25)
    ]
    keys = f"up int REFERENCES t1 (id), boss int REFERENCES `{ODD}` (id)"
    site.add("forest", "\n".join([*dump, f"CREATE TABLE `{ODD}` (id int PRIMARY KEY, {keys});"]))
    return f"{site.url}/dataset/forest"


def opened(page, address):
    page.goto(address)
    expect(page.get_by_label("Find a table")).to_be_visible()
    stage = page.get_by_role("region", name="Schema diagram")
    stage.scroll_into_view_if_needed()
    return stage


def names(stage, selector=".table"):
    return set(stage.locator(f"{selector} a").all_text_contents())


def frame(stage):
    return stage.locator(".target .frame").bounding_box()


@pytest.mark.parametrize(("width", "scheme"), LOOKS)
def test_a_large_diagram_opens_on_the_keys_around_one_table(large, page, width, scheme):
    dress(page, width, scheme)
    stage = opened(page, large)
    expect(page.get_by_role("link", name="Keys only")).to_have_attribute("aria-current", "true")
    expect(page.locator(".explorer").get_by_role("status")).to_contain_text("4 of 25 tables")
    page.get_by_label("Find a table").fill("T3")
    assert names(stage) == {"t1", "t3", "t6", "t7"}
    page.get_by_role("button", name="t6", exact=True).click()
    assert names(stage) == {"t3", "t6", "t12", "t13"}
    assert stage.locator(".chosen a").bounding_box()["height"] >= 8
    assert_usable(page)
    page.get_by_role("button", name="All tables").click()
    assert len(names(stage)) == 25


def test_gathered_edges_still_touch_their_tables(large, page):
    stage = opened(page, large)
    page.get_by_label("Find a table").fill("t3")
    line = stage.locator('[data-child="t6"] .feet').bounding_box()
    parent, child = (stage.locator(f'[data-table="{t}"]').bounding_box() for t in ("t3", "t6"))
    assert line["x"] == pytest.approx(parent["x"] + parent["width"], abs=5)
    assert line["x"] + line["width"] == pytest.approx(child["x"], abs=5)


def test_finding_highlights_neighbours_and_a_name_leads_to_its_table(large, page):
    stage = opened(page, large)
    page.get_by_role("button", name="All tables").click()
    page.get_by_label("Find a table").fill("nothing")
    expect(page.locator(".explorer").get_by_role("status")).to_contain_text("No table")
    page.get_by_label("Find a table").fill("ž/1")
    assert names(stage, ".table:not(.faded)") == {ODD, "t1"}
    page.get_by_role("link", name="All columns").click()
    expect(stage.get_by_text("int(11)").first).to_be_attached()
    assert names(stage, ".chosen") == {ODD}
    stage.get_by_role("link", name=ODD).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(ODD)


def test_buttons_keys_and_the_mouse_pan_and_zoom(site, page):
    stage = opened(page, f"{site.url}/dataset/shop")
    first = frame(stage)
    page.get_by_role("button", name="Zoom in").click()
    assert frame(stage)["width"] == pytest.approx(first["width"] * 1.3, rel=0.02)
    stage.press("0")
    stage.press("ArrowLeft")
    assert frame(stage)["x"] == pytest.approx(first["x"] + 60, abs=1)

    before = frame(stage)
    stage.get_by_role("link", name="customers").hover()
    page.mouse.down()
    page.mouse.move(before["x"] - 50, before["y"] + 10, steps=3)
    page.mouse.up()
    assert frame(stage)["x"] < before["x"] - 50
    assert page.url.endswith("/dataset/shop")


def test_the_wheel_scrolls_the_page_unless_control_is_held(site, page):
    stage = opened(page, f"{site.url}/dataset/shop")
    stage.hover()
    width, top = frame(stage)["width"], page.evaluate("scrollY")
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.evaluate("new Promise(requestAnimationFrame)")
    zoomed = frame(stage)["width"]
    assert zoomed > width * 1.2 and page.evaluate("scrollY") == top
    page.mouse.wheel(0, 50)
    page.wait_for_function("top => scrollY > top", arg=top)
    assert frame(stage)["width"] == pytest.approx(zoomed)


def test_two_fingers_zoom(site, page):
    stage = opened(page, f"{site.url}/dataset/shop")
    width, area = frame(stage)["width"], stage.bounding_box()
    x, y = area["x"] + area["width"] / 2, area["y"] + area["height"] / 2
    screen = page.context.new_cdp_session(page)
    for kind, reach in [("touchStart", [-40, 40]), ("touchMove", [-80, 80]), ("touchEnd", [])]:
        fingers = [{"id": n, "x": x + dx, "y": y} for n, dx in enumerate(reach)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert frame(stage)["width"] == pytest.approx(2 * width, rel=0.05)


def test_the_diagram_fills_the_screen_and_is_saved(site, page):
    stage = opened(page, f"{site.url}/dataset/shop")
    height = stage.bounding_box()["height"]
    page.get_by_role("button", name="Full screen").click()
    expect(page.get_by_role("button", name="Leave full screen")).to_be_visible()
    assert stage.bounding_box()["height"] > height
    page.get_by_role("button", name="Leave full screen").click()
    page.get_by_role("link", name="Keys only").click()
    expect(stage.get_by_text("int(11)")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("link", name="Save SVG").click()
    saved = "".join(parse(download.value.path()).getroot().itertext())
    assert "tier (target)" in saved and "int(11)" not in saved


def test_both_diagrams_show_without_javascript(large, browser):
    page, heights = browser.new_page(java_script_enabled=False), []
    page.goto(large)
    for label, ending in [("All columns", r"\.svg$"), ("Keys only", "keys$")]:
        with page.expect_navigation():
            page.get_by_role("link", name=label).click()
        picture = page.get_by_role("img", name="The tables of forest")
        expect(picture).to_have_attribute("src", re.compile(ending))
        heights.append(picture.bounding_box()["height"])
    expect(page.get_by_role("button", name="Zoom in")).to_have_count(0)
    page.set_viewport_size({"width": 900, "height": 800})
    assert page.locator(".stage").evaluate("stage => stage.scrollWidth <= stage.clientWidth")
    picture.click()
    expect(page).to_have_url(re.compile(r"\.svg\?columns=keys$"))
    page.close()
    assert heights[0] > heights[1] > 500
