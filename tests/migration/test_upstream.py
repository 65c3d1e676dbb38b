"""Mirroring from a second server, on which the account can only read."""

import socket
import threading
from contextlib import suppress

import pytest

from relarium.errors import RelariumError
from relarium.sql.connect import sql_url
from relarium.stack.mariadb import private_server
from relarium.stack.ports import LOOPBACK
from relarium.stack.secrets import make_secrets
from relarium_migration import pages
from relarium_migration.sources.upstream import Upstream
from tests.odd import ODD_DUMP
from tests.stack import Site, shop_dump

META = """
CREATE TABLE dataset (dataset_name text, domain text, description text, is_artificial bit(1),
  license text, license_url text);
CREATE TABLE `database` (database_name text, dataset_name text, is_primary_version tinyint,
  is_hidden tinyint, target_table text, target_column text, task text);
CREATE TABLE measure (dataset text, dataset_version text, target text, algorithm text,
  author_text text, measure text, value double, note text);
CREATE TABLE author (author_text text, author_url text);
CREATE TABLE reference (database_name text, text text, url text);
INSERT INTO dataset VALUES ('Far Shop', 'Retail', 'A shop <far> away', 1, 'CC0', NULL);
INSERT INTO `database` VALUES ('far_shop', 'Far Shop', 1, 0, 'customers', 'tier', 'classification'),
  ('far_odd', 'Odd', 1, 0, 'child', 'absent', 'regression'),
  ('far_hidden', 'Odd', 0, 1, '', '', '');
INSERT INTO measure
  VALUES ('Far Shop', 'far_shop', 'tier', 'Trees', 'A paper', 'Accuracy', 0.9, NULL);
INSERT INTO author VALUES ('A paper', 'https://example.org/paper');
INSERT INTO reference VALUES ('far_shop', 'A book', 'https://example.org/book');
"""
LONG = (
    "CREATE TABLE t (a varchar(9), b int, pad text, PRIMARY KEY (a, b))"
    " SELECT CHAR(65 + seq % 9 + 32 * (seq % 2)) AS a, seq AS b, SHA2(seq, 512) AS pad"
    " FROM seq_1_to_9000; CREATE TABLE heap SELECT * FROM t;"
)


@pytest.fixture(scope="module")
def far(tmp_path_factory):
    far = Site(tmp_path_factory.mktemp("far") / "home")
    make_secrets(far.settings.paths)
    with private_server(far.settings.paths, far.sql_port):
        dumps = {"far_shop": shop_dump(), "far_odd": ODD_DUMP, "far_long": LONG, "meta": META}
        for name, sql in (dumps | {"far_hidden": shop_dump()}).items():
            far.plain_restore(name, b"SET NAMES utf8mb4;" + sql.encode())
        far.admin_sql("CREATE USER reader IDENTIFIED BY 'p@ss/1' WITH MAX_USER_CONNECTIONS 2")
        for pattern in ("far%", "meta"):
            far.admin_sql(f"GRANT SELECT, SHOW VIEW ON `{pattern}`.* TO reader")
        yield far
    far.erase()


def address(far, password="p%40ss%2F1"):
    return f"mysql://reader:{password}@{LOOPBACK}:{far.sql_port}"


def test_a_mirror_has_the_rows_the_descriptions_and_the_history(site, far):
    site.add("far_shop", shop_dump(10))
    printed = site.run("migrate", "--upstream", address(far)).stdout
    assert "2 published, 0 unchanged, 0 failed" in printed
    for name in ("far_shop", "far_odd"):
        assert site.checksums(name) == far.checksums(name)
    assert site.guest_sql("SELECT DISTINCT letter FROM far_odd.seen") == [("č",)]
    assert "Tasks left out: main" in printed

    shop = site.api("datasets/far_shop").json()
    assert (shop["title"], shop["licence"], shop["synthetic"]) == ("Far Shop", "CC0", True)
    assert shop["facts"]["target_column"] == "tier"
    assert shop["history"]["references"] == [{"text": "A book", "url": "https://example.org/book"}]
    (score,) = shop["history"]["scores"]
    assert (score["value"], score["author_url"]) == ("0.9", "https://example.org/paper")
    names = [dataset["name"] for dataset in site.api("datasets").json()]
    assert not {"meta", "far_hidden", "far_long"} & set(names)
    assert site.guest_sql("SHOW TABLES FROM meta") == [("information",)]

    far.admin_sql("UPDATE far_shop.orders SET amount = 1 WHERE id = 1")
    assert "1 published, 1 unchanged" in site.run("migrate", "--upstream", address(far)).stdout


def test_a_dump_of_meta_describes_what_is_here_already(site, tmp_path):
    site.add("near_shop", shop_dump(10))
    (tmp_path / "meta.sql").write_text(META.replace("far_", "near_"))
    assert "1 historic scores" in site.run("migrate", "--dumps", tmp_path).stdout
    described = "SELECT description FROM meta.information WHERE database_name = 'near_shop'"
    assert site.guest_sql(described) == [("A shop <far> away",)]


def test_mistakes_are_one_line_without_the_password(site, far):
    assert "mean 'far_shop'" in site.refusal("migrate", "far_shp", "--upstream", address(far))
    line = site.refusal("migrate", "--upstream", address(far, "hush"))
    assert "Access denied" in line and "hush" not in line


class Dropping:
    """A relay to the second server that cuts every third long transfer."""

    def __init__(self, port):
        self.listener, self.long, self.drops = socket.create_server((LOOPBACK, 0)), 0, 0
        threading.Thread(target=self.accept, args=[port], daemon=True).start()

    def accept(self, port):
        with suppress(OSError):
            while near := self.listener.accept()[0]:
                far = socket.create_connection((LOOPBACK, port))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self.relay, args=ends, daemon=True).start()

    def relay(self, source, sink):
        sent = 0
        with suppress(OSError):
            while data := source.recv(16384):
                if sent < 50_000 <= sent + len(data):
                    self.long += 1
                    if self.long % 3 == 0:
                        self.drops += 1
                        break
                sent += len(data)
                sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def test_a_mirror_resumes_after_drops(site, far, publish, monkeypatch):
    monkeypatch.setattr(pages, "_PAGE_BYTES", 300_000)
    relay = Dropping(far.sql_port)
    with relay.listener:
        url = sql_url(LOOPBACK, relay.listener.getsockname()[1], "reader", "p@ss/1", "far_long")
        publish("dropped", Upstream(url))
    assert relay.drops >= 3
    assert site.checksums("dropped") == far.checksums("far_long")


def test_a_database_that_changes_meanwhile_is_not_published(far, publish):
    source = Upstream(sql_url(LOOPBACK, far.sql_port, "reader", "p@ss/1", "far_hidden"))
    source.digest()
    far.admin_sql("UPDATE far_hidden.orders SET amount = amount + 1")
    with pytest.raises(RelariumError, match="table orders changed"):
        publish("shifting", source)
