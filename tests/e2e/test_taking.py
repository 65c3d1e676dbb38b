import hashlib

import pytest

from tests.browser import LOOKS, assert_usable, dress


def test_a_download_matches_the_checksum_beside_it(page, site):
    page.goto(f"{site.url}/dataset/shop")
    page.get_by_text("One Parquet file for each table").click()
    row = page.locator(".offers tr", has_text="orders.parquet")
    with page.expect_download() as started:
        row.get_by_role("link").click()
    assert started.value.suggested_filename == "orders.parquet"
    digest = hashlib.sha256(started.value.path().read_bytes()).hexdigest()
    assert digest == row.locator(".checksum").inner_text()


@pytest.mark.parametrize("look", LOOKS)
def test_a_snippet_is_chosen_by_keyboard_and_copied(page, site, look):
    dress(page, *look)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{site.url}/dataset/shop")
    page.get_by_role("radio", name="relarium").press("ArrowRight")
    shown = page.locator(".tools .snippet:visible")
    shown.get_by_role("button", name="Copy").click()
    shown.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()").startswith("mariadb -h")
    assert_usable(page)


@pytest.mark.parametrize("path", ["/", "/about", "/contribute", "/dataset/shop/task/main"])
def test_every_snippet_can_be_copied(page, site, path):
    page.goto(site.url + path)
    assert page.get_by_role("button", name="Copy").count() == page.locator(".snippet").count() > 0
