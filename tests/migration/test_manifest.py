import re

import pytest

from relarium.errors import RelariumError
from relarium.home import shipped
from relarium_migration.manifest import read_manifest

CLEAN = """name,title,source,synthetic,description,target,task,exclude
shop,The Shop,dumps/shop.sql,no,"Orders, in Plzeň",customers.tier,classification,a.b|c
bare,,,,,,,
"""


def read(folder, text):
    (folder / "m.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_manifest(folder / "m.csv")


def test_a_row_becomes_a_declaration(tmp_path):
    shop, bare = read(tmp_path, CLEAN).values()
    assert shop.source == str(tmp_path / "dumps/shop.sql")
    assert shop.declaration.about.description == "Orders, in Plzeň"
    assert shop.declaration.extras.tasks["main"].exclude == ("a.b", "c")
    assert (bare.declaration.about.title, bare.declaration.extras.tasks) == ("bare", {})


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        re.sub(r",(?! )", ";", CLEAN),
        re.sub(r",(?! )", "\t", CLEAN),
        re.sub(r",(?! )", ", ", CLEAN),
        "Our datasets,,\n\n" + CLEAN.replace("name,title", "Name,Title") + ",,,\n\n",
        CLEAN.replace("\n", ",,\n").replace(",no,", ",FALSE,"),
    ],
)
def test_a_spreadsheets_file_reads_as_the_clean_one(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("title", "titel"), r"line 1, column 2 \(titel\).*mean 'title'"),
        (CLEAN.replace("bare", "shop"), r"line 3, column 1 \(name\): shop is declared twice"),
        (CLEAN.replace("bare", "no way"), r"line 3, column 1 \(name\)"),
        (CLEAN.replace(",no,", ",maybe,"), r"line 2, column 4 \(synthetic\)"),
        (CLEAN.replace("customers.tier", "tier"), r"line 2, column 6 \(target\)"),
        (CLEAN.replace("classification", "ranking"), r"line 2, column 7 \(task\)"),
        (CLEAN.replace('"', ""), r"line 2, column 9: 'a.b\|c' has no header"),
        (CLEAN.replace("dumps/", "ftp://"), r"line 2, column 3 \(source\)"),
        (CLEAN.replace('ň"', "ň"), r"line \d.*quotes"),
        ("name,sha256\nshop,abc", r"line 2, column 2 \(sha256\)"),
        ("name,schema\nshop,absent.toml", r"line 2, column 2 \(schema\)"),
        ("title\nShop", "no column `name`"),
        (CLEAN.encode("cp1250"), "not UTF-8"),
    ],
)
def test_an_error_gives_line_and_column(tmp_path, text, cause):
    with pytest.raises(RelariumError, match=cause):
        read(tmp_path, text)


def test_the_shipped_manifest_is_valid():
    listings = read_manifest(shipped("dumps_manifest.csv"))
    assert len(listings) == 147
    assert sum(bool(listing.source) for listing in listings.values()) == 3
