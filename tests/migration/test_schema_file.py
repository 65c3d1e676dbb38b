import re

import pytest

from relarium.declaring import KeyEntry, TaskEntry
from relarium.errors import RelariumError
from relarium_migration.schema_file import TableEntry, read_schema_file
from tests.stack import ROOT

MANUAL = (ROOT / "docs" / "files.md").read_text("utf-8")


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "schema.toml").write_text(text, "utf-8-sig")
        return read_schema_file(tmp_path / "schema.toml")

    return read


def test_the_manual_has_every_field_and_a_valid_example(read):
    for model in (TableEntry, KeyEntry, TaskEntry):
        assert [field for field in model.model_fields if f"`{field}`" not in MANUAL] == []
    example = read(re.search(r"```toml\n(.*?)```", MANUAL, re.S)[1])
    assert example.table("orders").foreign_keys[0].parent == "customers"


@pytest.mark.parametrize(
    "kind",
    [
        "INT(5) unsigned zerofill",
        "decimal(50, 2)",
        r"enum('a,b','it''s','\\','č)') collate latin1_swedish_ci",
        "varchar(9) character set latin2",
    ],
)
def test_a_full_sql_type_is_taken(read, kind):
    assert read(f"[tables.t.types]\nc = '''{kind}'''").table("t").types == {"c": kind}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[tables.t", "not valid TOML"),
        ("[tables.t]\nprimary = []", "tables.t.primary"),
        ("[tables.t]\ndecimal = ';'", "tables.t.decimal"),
        ("[tables.t]\ndelimiter = '::'", "tables.t.delimiter"),
        ("[tables.t.types]\nc = 'int, d int'", "tables.t.types.c: 'int, d int' is no SQL type"),
    ],
)
def test_a_mistake_is_named_by_its_place(read, text, words):
    with pytest.raises(RelariumError, match=words):
        read(text)
