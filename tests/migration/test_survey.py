"""What is computed once for the site: counts, profiles, orphans, facts and downloads."""

import gzip
import hashlib
from datetime import date, timedelta

import polars as pl
import pytest

from relarium.profile import Profile
from relarium.schema import Schema
from relarium_migration import pages
from relarium_migration.survey import profiles, scan
from tests.migration.mirrors import assert_downloads_add_again, download
from tests.odd import ODD_DUMP, ODD_TABLE

DAYS = [date(2020, 1, 1) + timedelta(n) for n in range(5000)]
READINGS = (
    "CREATE TABLE r (n int, day date, kind char(1), code varchar(9), PRIMARY KEY (code, n));"
    "INSERT INTO r VALUES "
    + ",".join(
        f"({n},'{day}',{'NULL' if n % 10 == 0 else repr('ab'[n % 5 == 1])},'{'kK'[n % 2]}{n % 7}')"
        for n, day in enumerate(DAYS)
    )
    + "; CREATE TABLE heap SELECT * FROM r;"
    "CREATE TABLE ranked (e enum('z','a'), n int, PRIMARY KEY (e, n))"
    " SELECT IF(n % 2, 'z', 'a') AS e, n FROM r;"
)


def profile_of(site, name):
    return Profile(**site.api(f"datasets/{name}/files/profile.json").json()).tables


def test_columns_are_profiled(site, publish):
    publish("readings", READINGS)
    columns = profile_of(site, "readings")["r"]
    number, day, kind = columns["n"], columns["day"], columns["kind"]
    assert (number.distinct, number.low, number.high) == (5000, "0", "4999")
    assert (number.histogram.start, number.histogram.width) == (0, 500)
    assert number.histogram.counts == (500,) * 10
    assert (day.low, day.high, sum(day.histogram.counts)) == ("2020-01-01", str(DAYS[-1]), 5000)
    assert (kind.nulls, kind.distinct, kind.top) == (500, 2, (("a", 3500), ("b", 1000)))


def test_small_pages_give_the_same_dataset_and_an_estimate(site, publish, monkeypatch):
    whole = publish("readings", READINGS)
    monkeypatch.setattr(pages, "_PAGE_BYTES", 9_000)
    monkeypatch.setattr(scan, "MOST_ROWS_BY_OFFSET", 10)
    monkeypatch.setattr(profiles, "MOST_EXACT", 2000)
    monkeypatch.setattr(profiles, "_SKETCH", 1000)
    assert publish("paged", READINGS).version == whole.version
    assert site.checksums("paged") == site.checksums("readings")
    number = profile_of(site, "paged")["heap"]["n"]
    assert not number.is_exact
    assert number.distinct == pytest.approx(5000, rel=0.12)
    assert number.histogram.counts == (500,) * 10


def test_orphans_are_counted_as_the_server_compares(site, publish):
    publish(
        "orphans",
        """CREATE TABLE p (a char(2), b int, KEY (a, b));
        CREATE TABLE c (a char(2), b int, FOREIGN KEY (a, b) REFERENCES p (a, b),
          FOREIGN KEY (b) REFERENCES absent (id));
        INSERT INTO p VALUES ('x', 1), ('x', 1), (NULL, 2);
        INSERT INTO c VALUES ('X', 1), ('x', 2), ('y', 2), ('z', NULL);""",
    )
    keys = Schema(**site.api("datasets/orphans/schema").json()).table("c").foreign_keys
    assert {key.parent: key.orphans for key in keys} == {"p": 2, "absent": 3}


def test_meta_information_has_the_facts(site):
    expected = {
        "dataset_name": "shop",
        "table_count": 2,
        "row_count": 240,
        "row_max": 180,
        "null_count": 0,
        "column_count": 8,
        "date_count": 1,
        "string_count": 2,
        "numeric_count": 5,
        "foreign_key_count": 1,
        "has_loop": 0,
        "target_table": "customers",
        "target_id": "id",
        "task": "classification",
        "instance_count": 60,
        "class_count": 2,
        "majority_class_ratio": pytest.approx(0.55, abs=0.05),
    }
    sql = f"SELECT {', '.join(expected)} FROM meta.information WHERE database_name = 'shop'"
    assert site.guest_sql(sql) == [tuple(expected.values())]


def test_every_download_of_every_type_can_be_added_again(site, publish, tmp_path):
    dataset = publish("odd_downloads", ODD_DUMP)
    assert any("NULL in Parquet" in note and ".day" in note for note in dataset.notes)
    assert (dataset.facts.geo_count, dataset.facts.has_loop) == (1, False)
    assert_downloads_add_again(site, publish, dataset, tmp_path)
    assert pl.read_parquet(tmp_path / "odd__table__100_.parquet")["day"].dtype == pl.Date
    assert profile_of(site, "odd_downloads")[ODD_TABLE]["*"].distinct == 2

    site.plain_restore("plain", gzip.decompress((tmp_path / "odd_downloads.sql.gz").read_bytes()))
    assert site.checksums("plain") == site.checksums("odd_downloads")
    assert site.admin_sql("SELECT DISTINCT letter FROM plain.seen") == [("č",)]


def test_a_download_never_changes_under_its_checksum(site, publish):
    def dump(value, note=""):
        return f"{note}CREATE TABLE t (a int); INSERT INTO t VALUES ({value});"

    first = publish("moving", dump(1))
    assert publish("moving", dump(1, "-- The same rows.\n")).files == first.files
    assert publish("moving", dump(2)).files != first.files
    for file in first.files:
        assert hashlib.sha256(download(site, "moving", file)).hexdigest() == file.sha256
