import gzip

import pytest

from tests.stack import shop_dump

TARGET = ("--target", "customers.tier")


def state(site, name):
    """A dataset as SQL, the catalogue and the files each show it."""
    return (
        site.guest_sql(f"SELECT COUNT(*) FROM {name}.customers")[0][0],
        site.api(f"datasets/{name}").json(),
        site.api(f"datasets/{name}/tasks/main/folds.csv").text,
    )


def test_a_compressed_dump_is_published_under_its_own_name(site, tmp_path):
    path = tmp_path / "my shop.sql.gz"
    path.write_bytes(gzip.compress(shop_dump().encode()))
    assert "Published my_shop: 2 tables, 240 rows" in site.run("add", path, *TARGET).stdout
    assert "is unchanged" in site.run("add", path, *TARGET).stdout
    assert state(site, "my_shop")[2] == site.api("datasets/shop/tasks/main/folds.csv").text


def test_new_data_makes_a_new_version_and_keeps_the_task(site):
    site.add("growing", shop_dump(20), *TARGET)
    before = site.api("datasets/growing/tasks/main").json()
    site.add("growing", shop_dump(30))
    after = site.api("datasets/growing/tasks/main").json()
    assert (before["labelled_rows"], after["labelled_rows"]) == (20, 30)
    assert before["version"] != after["version"]
    assert site.api(f"datasets/growing/tasks/main/scores?version={before['version']}").is_success


def test_the_version_does_not_depend_on_the_order_of_rows(site):
    rows = ["(1,'a')", "(2,'b')", "(3,NULL)", "(3,NULL)"]
    versions = []
    for order in (rows, rows[::-1], ["(1,'b')", "(2,'a')", *rows[2:]]):
        site.add("heap", f"CREATE TABLE t (a int, b text); INSERT INTO t VALUES {','.join(order)};")
        versions.append(site.api("datasets/heap").json()["version"])
    assert versions[0] == versions[1] != versions[2]


@pytest.mark.parametrize(
    ("sql", "options", "cause"),
    [
        (shop_dump(9)[:-40], TARGET, "table orders, line 10: the file ends inside"),
        (shop_dump(9).replace("CREATE TABLE orders", "CREATE TABEL orders"), TARGET, "line 5"),
        ("<html>Not found</html>", TARGET, "no SQL dump"),
        ("", TARGET, "holds no table"),
        (shop_dump(9), ("--target", "customers.teir"), "Did you mean 'tier'"),
    ],
    ids=["truncated", "misspelt", "html", "empty", "wrong target"],
)
def test_a_broken_dump_is_one_line_and_loses_nothing(site, tmp_path, sql, options, cause):
    before = state(site, "shop")
    path = tmp_path / "shop.sql"
    path.write_text(sql)
    assert cause in site.refusal("add", path, *options)
    assert state(site, "shop") == before
    assert site.admin_sql(r"SHOW DATABASES LIKE 'relarium\_%'") == []


@pytest.mark.parametrize("name", ["mysql", "Relarium", "relarium_staging", "meta", "a`b", "../x"])
def test_a_dataset_cannot_take_the_servers_names(site, tmp_path, name):
    (tmp_path / "x.sql").write_text(shop_dump())
    assert "cannot name a dataset" in site.refusal("add", tmp_path / "x.sql", "--name", name)


def test_names_that_differ_in_case_alone_are_refused(site):
    assert "in case alone" in site.add("SHOP", shop_dump(9), check=False).stderr


def test_a_grant_does_not_spread_over_an_underscore(site):
    site.admin_sql("CREATE DATABASE twoXwords")
    site.add("two_words", shop_dump(9))
    assert ("twoXwords",) not in site.guest_sql("SHOW DATABASES")
