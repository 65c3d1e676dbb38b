"""The upload form, in Chromium without JavaScript."""

from tests.e2e.test_browser import browser  # noqa: F401
from tests.webapp.desk import Desk


def test_a_visitor_uploads_a_faulty_file_and_then_a_sound_one(site, browser, tmp_path):  # noqa: F811
    desk, file = Desk(site, "counter").publish(), tmp_path / "predictions.csv"
    page = browser.new_page(java_script_enabled=False)
    for text, answer in [("id,prediction", "60 tested keys"), (desk.predictions(6), "0.9000")]:
        file.write_text(text)
        page.goto(f"{site.url}/dataset/counter")
        form = page.get_by_role("form", name="counter.main")
        form.get_by_label("Token").fill(site.token)
        form.get_by_label("Model").fill("By hand")
        form.get_by_label("Predictions").set_input_files(file)
        with page.expect_navigation():
            form.get_by_role("button", name="Score and submit").click()
        assert answer in page.locator("main").inner_text()
    page.close()
    assert [entry["model"] for entry in desk.entries()] == ["By hand"]
