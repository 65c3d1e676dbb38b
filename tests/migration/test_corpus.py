"""Real dumps. A few run by default, and all of them with `pytest -m corpus`."""

import csv
import re
import sqlite3
import tarfile
from contextlib import closing

import pytest

from relarium.sql.reflect import reflect
from relarium_migration.dump.compression import decompressed
from relarium_migration.sources.dumps import Dump
from relarium_migration.tabular.sqlite import Sqlite
from tests.migration.mirrors import assert_downloads_add_again, schema_of
from tests.stack import CORPUS, needs_corpus

pytestmark = needs_corpus

QUICK = ("Carcinogenesis", "northwind", "sakila", "UW_std")
INDEX = list(csv.DictReader((CORPUS / "index.csv").open())) if CORPUS.exists() else []


@pytest.mark.parametrize(
    "row",
    [
        pytest.param(row, id=row["name"], marks=[] if row["name"] in QUICK else pytest.mark.corpus)
        for row in INDEX
    ],
)
def test_a_real_dump_equals_a_plain_restore_and_its_downloads(site, publish, tmp_path, row):
    name, path = f"real_{row['name']}", CORPUS / row["file"]
    dataset = publish(name, Dump(path))
    assert (dataset.table_count, dataset.row_count) == (int(row["tables"]), int(row["rows"]))
    schema = schema_of(site, name)
    if stated := re.search(r"(\d+) orphan references", row["notes"]):
        orphans = sum(key.orphans for table in schema.tables for key in table.foreign_keys)
        assert orphans == int(stated[1])

    with path.open("rb") as file, decompressed(path, file) as stream:
        sql = stream.read()
    own = re.search(rb"^USE `?(\w+)", sql, re.M | re.I)
    plain = own[1].decode() if own else "plain"
    assert not site.admin_sql("SELECT 1 FROM relarium.datasets WHERE name = %s", plain)
    site.plain_restore("plain", sql, "--init-command=SET innodb_strict_mode = 0")
    try:
        assert site.checksums(name) == site.checksums(plain)
        assert schema.views == reflect(site.admin_url(plain)).views
    finally:
        site.admin_sql(f"DROP DATABASE {plain}")
    assert_downloads_add_again(site, publish, dataset, tmp_path)


@pytest.mark.corpus
def test_every_spider_file_publishes_and_its_downloads_add_again(site, publish, tmp_path):
    with tarfile.open(CORPUS / "spider.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    paths = sorted(tmp_path.rglob("*.sqlite"))
    assert len(paths) == 157
    for path in paths:
        dataset = publish("spider", Sqlite(path))
        with closing(sqlite3.connect(path)) as original:
            for table in schema_of(site, "spider").tables:
                count = original.execute(f'SELECT COUNT(*) FROM "{table.name}"').fetchone()
                assert count == (table.rows,), (path.name, table.name)
        folder = tmp_path / f"downloads of {path.stem}"
        folder.mkdir()
        assert_downloads_add_again(site, publish, dataset, folder)
