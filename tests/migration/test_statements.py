import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relarium_migration.dump import statements
from relarium_migration.dump.errors import DumpError
from relarium_migration.dump.statements import Splitter
from relarium_migration.dump.tokens import render, tokenize


def split(text):
    return list(Splitter(io.BytesIO(text)))


PIECES = [
    b"INSERT INTO t VALUES (1,'a;b\\';'),\n(-2e3,'it''s',NULL,0xff,_binary '\xff')",
    b'INSERT INTO `a;``b` (`x`) VALUES ("--;", NOW())',
    b"CREATE TABLE t (a int -- it's;\n, b int /* ; ' */ # ;\"\n)",
    b"/*!40101 SET a = 1--1/2 */",
    b"SELECT '" + b"x" * 5000 + b"'",
]
GAPS = [b"", b"\n", b"\r\n", b"-- it's; a note\n", b"/* ;' */", b"/*M!999999\\- sandbox */ "]


@given(st.lists(st.tuples(st.sampled_from(GAPS), st.sampled_from(PIECES))), st.integers(1, 9000))
def test_statements_and_their_lines_do_not_depend_on_how_the_file_is_read(parts, read_size):
    text, expected = b"", []
    for gap, piece in parts:
        expected.append(((text + gap).count(b"\n") + 1, piece, piece is PIECES[0]))
        text += gap + piece + b";"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(statements, "_READ_SIZE", read_size)
        assert [(s.line, s.text, s.is_literal) for s in split(text)] == expected


@given(st.lists(st.sampled_from([*(bytes([c]) for c in b"';\"`\\/*!-#\n (M1"), b"DELIMITER "])))
def test_any_bytes_are_split_or_refused(parts):
    try:
        found = split(b"".join(parts))
    except DumpError as error:
        assert "ends inside" in str(error)
    else:
        for statement in found:
            assert len(render(tokenize(statement, 101100))) <= len(statement.text)


def test_the_clients_commands_end_with_their_line():
    text = b"USE shop\nDELIMITER $$\nBEGIN a; b; END$$\ndelimiter ;\nc;"
    assert [s.text for s in split(text)] == [b"USE shop", b"BEGIN a; b; END", b"c"]


def test_a_statement_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(statements, "LARGEST_STATEMENT", 2_000_000)
    with pytest.raises(DumpError, match="table t, line 2: a statement is over 2 MB"):
        split(b"\nINSERT INTO t VALUES ('" + b"x" * 9_000_000 + b"');")


def test_version_comments_open_as_on_the_server():
    text = b"a /*!40101 b */ /*!80016 c */ /*M!100100 d*/ /*M!110000 e */ /* f */ '/*!g*/';"
    assert [t.text for t in tokenize(split(text)[0], 101100)] == ["a", "b", "d", "'/*!g*/'"]
