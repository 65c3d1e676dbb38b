"""`backup`, `restore` and `status`, and the stores of each format."""

import json
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from relarium.catalogue.tables import metadata, open_catalogue
from relarium.catalogue.upgrading import REVISIONS
from tests.stack import ROOT, Site, shop_dump

BOARD = "datasets/shop/tasks/main/scores"
ODD = """
CREATE TABLE `a.b c` (
  id int PRIMARY KEY, f float, d double, b blob, t text, day date, at timestamp(3) NULL
);
INSERT INTO `a.b c` VALUES
  (0, 1.2345678, 1e-300, x'00ff', 'ž\\n''', '0000-00-00', '2020-01-01 01:02:03.456'),
  (1, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE VIEW seen AS SELECT id FROM `a.b c`;
"""
QUIET = ("--no-starter", "--no-learner")


def submit(site, token, model):
    csv = "id,prediction\n" + "".join(f"{n},{'gold' if n % 2 else 'basic'}\n" for n in range(1, 61))
    url = f"{site.url}/api/v1/datasets/shop/tasks/main/predictions"
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.post(url, params={"model": model}, content=csv, headers=headers).raise_for_status()


def told(site, path):
    return json.loads(site.api(path).text.replace(site.url, ""))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("source") / "home")
    with site.up(*QUIET):
        site.add("shop", shop_dump(), "--target", "customers.tier")
        site.add("odd_one", ODD)
        site.add("gone", shop_dump(20), "--target", "customers.tier")
        site.run("remove", "gone", "--yes")
        submit(site, site.token, "first")
        yield site
    site.erase()


@pytest.fixture(scope="module")
def backup(source):
    source.run("backup", path := source.home.parent / "site.zip")
    return path


def test_a_restored_site_has_the_same_boards_tables_and_tokens(source, new_site, tmp_path):
    source.run("backup", path := tmp_path / "a b.zip")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "datasets: 2" in new_site.run("restore", path).stdout
    with new_site.up(*QUIET):
        for route in ("datasets", BOARD, "entries/1", "entries/1/diagnosis"):
            assert told(new_site, route) == told(source, route)
        for route in ("entries/1/predictions", "datasets/shop/files/shop.sql.gz"):
            assert new_site.api(route).content == source.api(route).content
        for name in ("shop", "odd_one", "meta"):
            assert new_site.checksums(name) == source.checksums(name)
        assert new_site.guest_sql("SELECT COUNT(*) FROM odd_one.seen") == [(2,)]
        assert submit(new_site, source.token, "second").json()["author"] == "tester"
        assert new_site.run("status").returncode == 0
        assert "Stop it first" in new_site.refusal("restore", path, "--replace")


def test_a_backup_among_submissions_holds_every_earlier_one_whole(source, new_site, tmp_path):
    done, accepted = Event(), []

    def keep_submitting():
        while not done.is_set():
            accepted.append(submit(source, source.token, f"m{len(accepted)}").json()["id"])

    with ThreadPoolExecutor(1) as pool:
        accepted.append(submit(source, source.token, "before").json()["id"])
        sending, before = pool.submit(keep_submitting), accepted[0]
        try:
            source.run("backup", tmp_path / "site.zip")
        finally:
            done.set()
        sending.result()
    new_site.run("restore", tmp_path / "site.zip")
    with new_site.up(*QUIET):
        entries = new_site.admin_sql("SELECT id FROM relarium.entries ORDER BY id")
        assert entries == new_site.admin_sql("SELECT entry_id FROM relarium.diagnoses ORDER BY 1")
        assert before <= entries[-1][0] == len(entries)
        assert new_site.api(f"entries/{len(entries)}/predictions").content


def test_nothing_is_replaced_unasked_or_by_a_damaged_backup(source, backup, new_site, tmp_path):
    assert "exists" in source.refusal("backup", backup)
    assert "no site" in new_site.refusal("backup", tmp_path / "none.zip")
    new_site.add("mine", shop_dump(20))
    assert "--replace" in new_site.refusal("restore", backup)
    whole, bad = backup.read_bytes(), tmp_path / "bad.zip"
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1] * 500) + whole[middle + 500 :]
    for content in (whole[:middle], flipped, b"text"):
        bad.write_bytes(content)
        assert "damaged" in new_site.refusal("restore", bad, "--replace")
    with zipfile.ZipFile(bad, "w") as newer:
        newer.writestr("backup.json", '{"format": 99}')
    assert "newer release" in new_site.refusal("restore", bad, "--replace")
    with new_site.up(*QUIET):
        assert new_site.guest_sql("SELECT COUNT(*) FROM mine.customers") == [(20,)]
    new_site.run("restore", backup, "--replace")
    with new_site.up(*QUIET):
        shown = {name for (name,) in new_site.guest_sql("SHOW DATABASES")}
        assert shown == {"information_schema", "meta", "odd_one", "shop"}


def test_status_names_what_fails_and_its_remedy_works(source, new_site):
    def failing(site):
        done = site.run("status", "--json", check=False)
        checks = {c["part"]: c["remedy"] for c in json.loads(done.stdout)["checks"] if c["remedy"]}
        assert done.returncode == bool(checks)
        return checks

    assert list(failing(new_site)) == ["Home"]
    new_site.run("init")
    assert list(failing(new_site)) == ["Site", "MariaDB"]
    sums = source.checksums("odd_one")
    source.admin_sql("DROP DATABASE odd_one")
    lost = source.settings.paths.files / source.api("entries/1").json()["predictions_sha256"]
    aside = lost.rename(lost.with_name("aside"))
    found = failing(source)
    assert list(found) == ["Datasets", "Files"]
    assert "would not be whole" in source.refusal("backup", source.home.parent / "partial.zip")
    aside.rename(lost)
    source.run(*found["Datasets"].split("`")[1].split()[1:])
    assert (failing(source), source.checksums("odd_one")) == ({}, sums)


def test_the_migrations_make_the_tables_that_the_code_declares(source):
    with open_catalogue(source.admin_url()).connect() as connection:
        options = {
            "include_schemas": True,
            "include_name": lambda name, kind, _: (
                name in (None, "meta") if kind == "schema" else name != "guest_queries"
            ),
            # MariaDB reports JSON as the text that holds it.
            "compare_type": lambda *sides: False if "JSON" in repr(sides[-1]) else None,
        }
        assert (
            compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
        )


def test_a_catalogue_of_a_newer_release_is_refused(source):
    source.admin_sql("UPDATE relarium.alembic_version SET version_num = '9999'")
    try:
        assert "newer release" in source.refusal("token", "list")
    finally:
        source.admin_sql("UPDATE relarium.alembic_version SET version_num = %s", REVISIONS[-1])


@pytest.mark.parametrize("revision", REVISIONS)
def test_the_store_of_each_revision_opens(new_site, revision):
    new_site.run("restore", ROOT / "tests/stored" / f"site-{revision}.zip")
    with new_site.up(*QUIET):
        assert [entry["model"] for entry in new_site.api(BOARD).json()["entries"]] == ["first"]
        assert httpx.get(f"{new_site.url}/dataset/shop").status_code == 200
        assert submit(new_site, new_site.token, "second").json()["metrics"]["accuracy"] > 0
