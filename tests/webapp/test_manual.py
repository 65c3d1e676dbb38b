"""The manual, as the site serves it."""

import re
from functools import cache

import httpx
import pytest

from relarium.errors import NotFoundError
from relarium.home import shipped
from relarium_webapp.manual.markdown import article
from relarium_webapp.manual.shelf import Manual

NO_ROUTES = {"paths": {}, "components": {"schemas": {}}}


def test_every_page_is_listed_and_its_links_and_anchors_lead_somewhere(site):
    with httpx.Client(base_url=site.url) as web:
        get = cache(web.get)
        pages = [f"/docs/{path.stem}" for path in shipped("docs").glob("*.md")]
        assert all(f'href="{page}"' in get("/docs").text for page in pages)
        broken = []
        for page in ("/about", "/contribute", "/docs", "/docs/reference", *pages):
            markup = get(page).raise_for_status().text
            assert " style=" not in markup
            for path, anchor in re.findall(r'(?:href|src)="(/[^"#]*)?#?([^":]*)"', markup):
                answer = get(path or page)
                if answer.is_error or (anchor and f'id="{anchor}"' not in answer.text):
                    broken.append((page, path, anchor))
    assert broken == []


def test_the_reference_has_every_route_and_record(site):
    document = site.api("openapi.json").json()
    markup = httpx.get(f"{site.url}/docs/reference").text
    routes = {
        f"{method.upper()} {path.removeprefix('/api/v1')}"
        for path, methods in document["paths"].items()
        for method in methods
        if path != "/healthz"
    }
    headings = set(re.findall(r"<h3[^>]*>(?:<code>)?([^<]*)", markup))
    assert headings == routes | set(document["components"]["schemas"])
    assert 'list of <a href="#dataset">Dataset</a>' in markup


def test_the_document_describes_errors_and_files_as_they_are_sent(site):
    document = site.api("openapi.json").json()
    assert "HTTPValidationError" not in document["components"]["schemas"]
    assert document["components"]["schemas"]["Failure"]["properties"]["detail"]["type"] == "string"
    answers = document["paths"]["/api/v1/datasets/{name}/files/{file}"]["get"]["responses"]
    assert "content" not in answers["200"]
    assert answers["4XX"]["content"]["application/json"]["schema"]["$ref"].endswith("/Failure")


def test_a_page_answers_to_its_file_name_and_a_wrong_one_gets_a_hint(site):
    assert "REST API</h1>" in httpx.get(f"{site.url}/docs/api.md").text
    answer = httpx.get(f"{site.url}/docs/hostin")
    assert answer.status_code == 404
    assert "Did you mean &#39;hosting&#39;" in answer.text
    for name in ("..%2FREADME", "%00", "none.png"):
        assert httpx.get(f"{site.url}/docs/{name}").status_code == 404


def test_markdown_keeps_to_the_site():
    made = article(
        "# A `b`\n## Twice\n## Twice\n\n<script>x</script>\n\n"
        "[near](keys.md#cost) [up](../README.md) [far](https://example.org/a.md)\n"
        "![ours](img/a.png) ![theirs](https://example.org/a.png)\n\n| n |\n|--:|\n| 1 |",
        "/prefix/docs",
    )
    assert (made.title, made.sections) == ("A b", [("twice", "Twice"), ("twice-1", "Twice")])
    assert re.findall(r'(?:href|src)="([^"]*)"', made.html) == [
        "/prefix/docs/keys#cost",
        "https://example.org/a.md",
        "/prefix/docs/img/a.png",
    ]
    for part in ("&lt;script&gt;", "</a> up <a", " theirs", '<td class="number">'):
        assert part in made.html


def test_new_pages_and_pictures_are_picked_up(tmp_path):
    folder = tmp_path / "docs"
    (folder / "img").mkdir(parents=True)
    manual = Manual(folder, "/docs", NO_ROUTES)
    assert list(manual.articles()) == ["reference"]
    (folder / "new.md").write_text("# Brand new")
    (folder / "img" / "a.png").write_bytes(b"ours")
    (tmp_path / "b.png").write_bytes(b"not ours")
    assert manual.articles()["new"].title == "Brand new"
    assert manual.picture("img/a.png") == (b"ours", "image/png")
    with pytest.raises(NotFoundError):
        manual.picture("../b.png")
