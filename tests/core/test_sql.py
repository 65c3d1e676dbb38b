from datetime import date, datetime
from decimal import Decimal

import pytest

from relarium.schema import ForeignKey
from relarium.sql.connect import DatabaseError, connect, sql_url
from relarium.sql.read import frame_type, read_table
from relarium.sql.reflect import reflect
from relarium.stack.ports import LOOPBACK, free_port
from tests.odd import ODD_DUMP, ODD_TABLE


@pytest.fixture(scope="module")
def url(site):
    site.add("odd_types", ODD_DUMP)
    return site.guest_url("odd_types")


def test_a_guest_reflects_keys_and_views(url):
    schema = reflect(url)
    assert schema.views == ("seen",)
    assert schema.table(ODD_TABLE).primary_key == ("a.b",)
    assert schema.table("child").foreign_keys == (
        ForeignKey(columns=["parent"], parent=ODD_TABLE, parent_columns=["a.b"]),
    )


def test_every_type_is_read_exactly(url):
    first, second, third = sorted(read_table(url, reflect(url).table(ODD_TABLE)).rows())
    assert first == (
        *(1, 2**64 - 1, "žluťoučký", "a'b\\c\n\r\0\x1a😀;"),
        *(Decimal("123456789012345678.123456789012"), "1234567890" * 4 + "123.45"),
        *(pytest.approx(0.1234567, rel=1e-7), 0.1 + 0.2, date(2020, 2, 29)),
        *(datetime(1000, 1, 1, 1, 2, 3, 4), datetime(2001, 2, 3, 4, 5, 6), -3020398.5, 1999, 257),
        *("y", "p,q", '{"a": 1}', b"\x00\xff'", "POINT(1 2)", 2, 42, "::1", 2),
    )
    assert second[2:4] == ("", "NULL")
    assert second[8:11] == (None, None, None)
    assert set(third[1:-1]) == {None}


def test_an_empty_table_keeps_its_types(url):
    table = reflect(url).table("nothing")
    assert read_table(url, table).dtypes == [frame_type(column) for column in table.columns]


def test_a_server_that_is_down_is_named_without_the_password():
    with pytest.raises(DatabaseError, match="Cannot connect") as caught:
        connect(sql_url(LOOPBACK, free_port(), "someone", "hush"))
    assert "hush" not in str(caught.value)
