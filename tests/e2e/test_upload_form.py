"""The upload form, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.browser import LOOKS, assert_usable, dress
from tests.webapp.desk import Desk


def test_a_visitor_without_javascript_uploads_a_faulty_file_then_a_sound_one(
    site, browser, tmp_path
):
    desk, file = Desk(site, "counter").publish(), tmp_path / "predictions.csv"
    page = browser.new_page(java_script_enabled=False)
    for text, answer in [("id,prediction", "60 tested keys"), (desk.predictions(6), "0.9000")]:
        file.write_text(text)
        page.goto(f"{site.url}/dataset/counter/task/main")
        form = page.get_by_role("form", name="counter.main")
        form.get_by_label("Token").fill(site.token)
        form.get_by_label("Model").fill("By hand")
        form.get_by_label("Predictions").set_input_files(file)
        with page.expect_navigation():
            form.get_by_role("button", name="Score and submit").click()
        assert answer in page.locator("main").inner_text()
    page.close()
    assert [entry["model"] for entry in desk.entries()] == ["By hand"]


@pytest.mark.parametrize(("width", "scheme"), LOOKS)
def test_an_upload_reaches_the_top_of_the_datasets_page(site, page, tmp_path, width, scheme):
    desk, file = Desk(site, f"stall_{scheme}").publish(), tmp_path / "predictions.csv"
    file.write_text(desk.predictions(3))
    dress(page, width, scheme)
    page.goto(f"{site.url}/dataset/{desk.name}")
    page.get_by_role("link", name="Submit", exact=True).click()
    expect(page.get_by_role("heading", name="Submit")).to_be_in_viewport()
    assert_usable(page)
    page.get_by_label("Token").fill(site.token)
    page.get_by_label("Model").fill(f"By {scheme}")
    page.get_by_label("Predictions", exact=True).set_input_files(file)
    page.get_by_role("button", name="Score and submit").click()
    page.wait_for_url("**/entry/*")
    page.goto(f"{site.url}/dataset/{desk.name}")
    expect(page.get_by_role("row", name=f"By {scheme}")).to_contain_text("0.9500")
    assert_usable(page)
