"""`relarium migrate` from folders, archives and dumps of many databases."""

import bz2
import gzip
import hashlib
import lzma
import shutil

import pytest

from relarium.errors import RelariumError
from relarium_migration.dump.compression import zstd
from relarium_migration.sources.dumps import Dump
from tests.stack import shop_dump

PACKERS = {"gz": gzip, "xz": lzma, "zst": zstd, "bz2": bz2}


def manifest(folder, *rows, header="name"):
    (folder / "manifest.csv").write_text("\n".join([header, *rows]))
    return "--manifest", folder / "manifest.csv"


def rows(site, name):
    return site.api(f"datasets/{name}").json()["row_count"]


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compressed_dump_arrives_whole_or_fails(publish, tmp_path, suffix):
    text, path = shop_dump().encode(), tmp_path / f"x.sql.{suffix}"
    packed = PACKERS[suffix].compress(text[:900]) + PACKERS[suffix].compress(text[900:])
    path.write_bytes(packed)
    assert publish("packed", Dump(path)).row_count == 240
    for broken, cause in ((packed[:-5], "truncated"), (text, "cannot be decompressed")):
        path.write_bytes(broken)
        with pytest.raises(RelariumError, match=cause):
            publish("packed", Dump(path))


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_of_dumps(site, tmp_path, kind):
    folder = tmp_path / "in" / "datasets"
    folder.mkdir(parents=True)
    (folder / f"{kind}_a.sql").write_text(shop_dump(10))
    (folder / f"{kind}_b.sql.xz").write_bytes(lzma.compress(shop_dump(20).encode()))
    (folder / f"._{kind}_a.sql").write_bytes(b"\0\5\26\7")
    archive = shutil.make_archive(tmp_path / "all", kind, folder.parent)
    site.run("migrate", "--dumps", archive, *manifest(tmp_path, f"{kind}_a", f"{kind}_b", "other"))
    assert (rows(site, f"{kind}_a"), rows(site, f"{kind}_b")) == (40, 80)
    assert list(site.settings.paths.work.glob("shelf-*")) == []


def test_one_bad_dump_does_not_stop_the_others(site, tmp_path):
    (tmp_path / "bad.sql").write_text(shop_dump()[:-9])
    for name in ("good", "tampered"):
        (tmp_path / f"{name}.sql").write_text(shop_dump(10))
    (tmp_path / "good.toml").write_text('[tasks.spend]\ntarget = "customers.spend"\n')
    digest = hashlib.sha256(shop_dump(10).encode()).hexdigest()
    options = manifest(
        tmp_path,
        "bad,bad.sql",
        "lost,lost.sql",
        f"tampered,tampered.sql,{'0' * 64}",
        f"good,good.sql,{digest},CUSTOMERS.tier,good.toml,Someone",
        header="name,source,sha256,target,schema,credit",
    )
    for summary in ("1 published, 0 unchanged", "0 published, 1 unchanged"):
        done = site.run("migrate", *options, check=False)
        assert done.returncode == 1
        bad, lost, tampered, last = done.stderr.splitlines()
        assert bad.startswith("bad failed: table orders, line 10")
        assert "does not exist" in lost
        assert digest in tampered
        assert f"{summary}, 3 failed: bad, lost, tampered" in last
    good = site.api("datasets/good").json()
    assert (good["tasks"], good["credit"]) == (["main", "spend"], "Someone")


MANY = f"""/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='NO_AUTO_VALUE_ON_ZERO' */;
CREATE DATABASE `mysql`; USE `mysql`; INSERT INTO innodb_index_stats VALUES (1);
CREATE DATABASE `many_a` DEFAULT CHARACTER SET latin2; USE `many_a`; {shop_dump(10)}
CREATE DATABASE `many_b`; USE `many_b`; {shop_dump(20)}
INSERT INTO many_a.orders (id) VALUES (0);
USE `many_a`; CREATE VIEW v AS SELECT MIN(id) FROM `many_a`.`orders`;
/*!40101 SET SQL_MODE=@OLD_SQL_MODE */;
"""


def test_one_dump_of_many_databases(site, tmp_path):
    (tmp_path / "all.sql.gz").write_bytes(gzip.compress(MANY.encode()))
    site.run("migrate", "--dumps", tmp_path / "all.sql.gz", *manifest(tmp_path, "many_a", "many_b"))
    assert (rows(site, "many_a"), rows(site, "many_b")) == (41, 80)
    assert site.guest_sql("SELECT * FROM many_a.v") == [(0,)]
    assert site.guest_sql("SELECT COLLATION(city) FROM many_a.customers")[0] == (
        "latin2_general_ci",
    )


def test_add_takes_one_of_many_databases_by_its_name(site, tmp_path):
    (tmp_path / "all.sql").write_text(MANY.replace("many_", "several_"))
    assert "several databases (mysql, several_a, several_b)" in site.refusal(
        "add", tmp_path / "all.sql"
    )
    site.run("add", tmp_path / "all.sql", "--name", "several_b")
    assert rows(site, "several_b") == 80


def test_add_proposes_keys_for_a_dump_that_has_none_and_a_file_corrects_them(site, tmp_path):
    sql = shop_dump().replace(",\n  FOREIGN KEY (customer_id) REFERENCES customers (id)", "")

    def keys():
        return site.api("datasets/unlinked/schema").json()["tables"][1]["foreign_keys"]

    assert "orders.customer_id → customers.id" in site.add("unlinked", sql).stdout
    assert [(key["inferred"], key["orphans"]) for key in keys()] == [(True, 0)]
    (tmp_path / "keys.toml").write_text("[tables.orders]\nforeign_keys = []\n")
    printed = site.add("unlinked", sql, "--schema", tmp_path / "keys.toml").stdout
    assert keys() == []
    assert "that the last version had: orders.customer_id" in printed
    (tmp_path / "keys.toml").write_text('[tables.orders]\nprimary_key = ["customer_id"]\n')
    refused = site.add("unlinked", sql, "--schema", tmp_path / "keys.toml", check=False)
    assert "has repeats or NULLs" in refused.stderr


def test_add_takes_a_zip_of_csv_files_with_their_schema_file(site, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "towns.csv").write_text("code,founded\n001,2001-01-01\n002,2002-02-02\n")
    (folder / "schema.toml").write_text('[tables.towns]\nprimary_key = ["code"]\ntime = "founded"')
    (folder / "more.xlsx").touch()
    archive = shutil.make_archive(tmp_path / "zipped", "zip", tmp_path, "in")
    assert "Files left out: more.xlsx" in site.run("add", archive).stdout
    site.run("migrate", *manifest(tmp_path, "listed,in", header="name,source"))
    assert site.api("datasets/listed/schema").json()["tables"][0]["primary_key_inferred"] is False
    (towns,) = site.api("datasets/zipped/schema").json()["tables"]
    assert (towns["primary_key"], towns["primary_key_inferred"]) == (["code"], False)
    assert (towns["time"], towns["rows"]) == ("founded", 2)
