"""The checks that every page must pass in a browser."""

from axe_playwright_python.sync_playwright import Axe

LOOKS = [(1280, "light"), (360, "dark")]


def dress(page, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)


def assert_usable(page):
    """It fits the window's width, and axe-core finds nothing serious."""
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    # Preloading fetches the style sheets again, in a way that the site's policy forbids.
    found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    grave = [v for v in found.response["violations"] if v["impact"] in ("serious", "critical")]
    assert [(v["id"], [node["html"] for node in v["nodes"][:3]]) for v in grave] == []
