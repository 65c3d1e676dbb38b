import shutil
import sqlite3
import tarfile
from collections import Counter
from contextlib import closing
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

from relarium.errors import RelariumError
from relarium.sql.connect import quote
from relarium_migration.tabular.sqlite import Sqlite
from relarium_migration.tabular.sqlite_keys import APPLICATION_ID
from tests.migration.test_parquet import loaded
from tests.stack import CORPUS, needs_corpus

SPIDER_SAMPLE = ("activity_1", "aircraft", "car_1", "concert_singer")


def sqlite_of(folder, script):
    path = folder / "a #1?.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return Sqlite(path)


def test_declared_types_hold_where_every_value_conforms(site, tmp_path):
    huge = "1" * 45 + ".25"
    script = f"""
    CREATE TABLE t (
      id INTEGER PRIMARY KEY, day DATE, moment DATETIME, span TIME, price DECIMAL(8,7),
      long DECIMAL_TEXT(20,2), huge DECIMAL_TEXT(50,2), vague DATE, finer DECIMAL(4,1), empty DATE
    );
    INSERT INTO t VALUES
      (1, '2020-02-29', '2020-01-02T03:04:05.678', '-838:00:00', 0.0000001,
       '123456789012345678.12', '{huge}', 'soon', 1.25, NULL),
      (2, '0000-00-00', '2020-00-10 00:00:00', '01:02', 3, '-0.50', NULL, '2020-01-01', 1, NULL);
    """
    found = loaded(site, sqlite_of(tmp_path, script))
    assert [found.types[f"t.{c}"] for c in ("day", "moment", "span", "price", "empty")] == [
        "date", "datetime(3)", "time", "decimal(8,7)", "date",
    ]  # fmt: skip
    assert found.rows["t"] == [
        (1, date(2020, 2, 29), datetime(2020, 1, 2, 3, 4, 5, 678_000), timedelta(hours=-838),
         Decimal("1e-7"), Decimal("123456789012345678.12"), Decimal(huge), "soon", 1.25, None),
        (2, "0000-00-00", "2020-00-10 00:00:00.000", timedelta(minutes=62), 3, Decimal("-0.5"),
         None, "2020-01-01", 1, None),
    ]  # fmt: skip


def test_odd_values_arrive(site, tmp_path):
    script = """
    CREATE TABLE t (id INT PRIMARY KEY, "*", "^x$" TEXT, big, f REAL, twice AS (f * 2));
    INSERT INTO t VALUES
      (1, 1.5, CAST(x'ff41' AS TEXT), 9007199254740993, 9e999), ('b', 'x', 'č', 0.5, 2);
    """
    found = loaded(site, sqlite_of(tmp_path, script))
    assert found.rows["t"] == [
        ("1", "1.5", b"\xffA", "9007199254740993", None, None),
        ("b", "x", "č".encode(), "0.5", 2, 4),
    ]
    assert found.primary["t"] == ("id",)
    assert "not UTF-8, stored as bytes: t.^x$" in found.notes


def test_odd_keys_and_names(site, tmp_path):
    long = "n" * 70
    script = f"""
    CREATE TABLE Parent ("Id " INTEGER PRIMARY KEY, boss REFERENCES PARENT, day DATE);
    CREATE TABLE {long} (
      id INT PRIMARY KEY, a TEXT REFERENCES parent ("ID "), b REFERENCES Parent (lost),
      c INT REFERENCES gone (id), d REFERENCES gone, e TEXT REFERENCES Parent (day)
    );
    CREATE TABLE twins (id PRIMARY KEY);
    CREATE VIEW seen AS SELECT 1;
    CREATE VIRTUAL TABLE words USING fts5(word);
    INSERT INTO Parent VALUES (1, 1, '2020-01-01');
    INSERT INTO {long} VALUES (NULL, '9', 1, 1, 1, 'never');
    INSERT INTO twins VALUES (1), ('1');
    INSERT INTO words VALUES ('hello');
    """
    found, short = loaded(site, sqlite_of(tmp_path, script)), long[:64]
    assert found.primary == {"Parent": ("Id",), short: (), "twins": (), "words": ()}
    assert found.foreign == {
        ("Parent", ("boss",), "Parent", ("Id",)),
        (short, ("a",), "Parent", ("Id",)),
        (short, ("c",), "gone", ("id",)),
        (short, ("e",), "Parent", ("day",)),
    }
    assert found.rows[short] == [(None, 9, 1, 1, 1, "never")]
    assert found.rows["words"] == [("hello",)]
    assert not found.inferred.tables
    for words in ("no such column", "parent is absent", "holds NULL", "only in type", ": seen"):
        assert words in found.notes


def test_keys_are_inferred_only_where_the_file_has_no_foreign_key(site, tmp_path):
    script = "CREATE TABLE t (id INT, n INT); INSERT INTO t VALUES (1, 7), (2, 8), (3, 9);"
    source = sqlite_of(tmp_path, script)
    assert loaded(site, source).inferred.table("t").primary_key == ("id",)
    sqlite_of(tmp_path, "CREATE TABLE u (id INT PRIMARY KEY, n INT)")
    assert loaded(site, source).primary == {"t": ("id",), "u": ("id",)}
    sqlite_of(tmp_path, f"PRAGMA application_id = {APPLICATION_ID}")
    assert loaded(site, source).primary == {"t": (), "u": ("id",)}
    sqlite_of(tmp_path, "PRAGMA application_id = 0; ALTER TABLE u ADD boss REFERENCES u")
    assert loaded(site, source).primary == {"t": (), "u": ("id",)}
    assert loaded(site, source, u={"primary_key": ["n"]}).primary == {"t": (), "u": ("n",)}


def test_rows_in_the_write_ahead_log_arrive_and_nothing_is_left_behind(site, tmp_path):
    source = sqlite_of(tmp_path, "PRAGMA journal_mode = WAL; CREATE TABLE t (id INT PRIMARY KEY)")
    assert loaded(site, source).rows == {"t": []}
    assert list(tmp_path.iterdir()) == [source.path]
    before, copy = source.digest(), tmp_path / "copy"
    with closing(sqlite3.connect(source.path)) as writer:
        writer.executescript("INSERT INTO t VALUES (1)")
        assert source.digest() != before
        assert loaded(site, source).rows == {"t": [(1,)]}
        shutil.copytree(tmp_path, copy, ignore=shutil.ignore_patterns("copy", "*-shm"))
    copy.chmod(0o555)
    assert loaded(site, Sqlite(copy / source.path.name)).rows == {"t": [(1,)]}
    copy.chmod(0o755)


def test_a_truncated_file_fails(site, tmp_path):
    source = sqlite_of(tmp_path, "CREATE TABLE t (a); INSERT INTO t VALUES (zeroblob(50000))")
    source.path.write_bytes(source.path.read_bytes()[:20_000])
    with pytest.raises(RelariumError, match="malformed"):
        loaded(site, source)


def comparable(value):
    """The same for a value in SQLite and for what MariaDB gives back, whichever type it took."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    for parse in (Decimal, datetime.fromisoformat):
        try:
            parsed = parse(text)
        except (ArithmeticError, ValueError):
            continue
        return parsed if parsed == parsed else text
    return None if value is None else (text,)


def assert_same(path, found):
    def counted(rows):
        return Counter(tuple(map(comparable, row)) for row in rows)

    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'sqlite_sequence'"
        names = [name for (name,) in database.execute(tables)]
        assert set(names) == set(found.rows)
        keys = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"
        links = 'SELECT "from", lower("table") FROM pragma_foreign_key_list(?)'
        for table in names:
            assert found.primary[table] == tuple(c for (c,) in database.execute(keys, [table]))
            assert set(database.execute(links, [table])) == {
                (column, parent.lower())
                for child, columns, parent, _ in found.foreign
                for column in columns
                if child == table
            }
        database.text_factory = bytes
        for table in names:
            original = database.execute(f"SELECT * FROM {quote(table)}")
            assert counted(found.rows[table]) == counted(original)


@needs_corpus
def test_spider_files_keep_their_rows_and_keys(site, tmp_path):
    wanted = {f"spider/database/{name}/{name}.sqlite" for name in SPIDER_SAMPLE}
    with tarfile.open(CORPUS / "spider.tar.xz") as archive:
        for member in archive:
            if member.name in wanted:
                wanted.remove(member.name)
                path = tmp_path / member.name.rpartition("/")[2]
                path.write_bytes(archive.extractfile(member).read())
                assert_same(path, loaded(site, Sqlite(path)))
            if not wanted:
                break
    assert not wanted
