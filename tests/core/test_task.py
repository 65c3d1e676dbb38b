import polars as pl
import pytest

from relarium.errors import RelariumError
from relarium.schema import ForeignKey, Schema
from relarium.task import Hidden, Target, TaskDefinition, find_hidden, find_target, visible_schema
from tests.core.tables import describe


def table(name, *columns, **links):
    keys = [
        ForeignKey(columns=[column], parent=parent, parent_columns=[to])
        for column, (parent, to) in links.items()
    ]
    rows = pl.DataFrame({column: [1] for column in ("id", *columns, *links)})
    return describe(name, rows, primary_key=["id"], foreign_keys=keys)


SCHEMA = Schema(
    tables=[
        table("people", "age", grade=("grades", "id"), town=("towns", "id")),
        table("grades"),
        table("towns"),
        table("notes", who=("people", "id"), grade=("people", "grade"), lost=("absent", "id")),
        table("copies", grade=("notes", "grade")),
        table("a.b", "c.d"),
    ],
    views=["everyone"],
)


def test_no_key_leads_to_the_target():
    visible = visible_schema(
        SCHEMA,
        TaskDefinition(
            target=Target(table="people", column="grade"),
            hidden=[Hidden(table="towns"), Hidden(table="people", column="age")],
        ),
    )
    assert visible.views == ()
    assert "towns" not in visible.table_names
    assert visible.table("people").column_names == ("id", "town")
    assert visible.table("people").foreign_keys == ()
    assert [key.columns for key in visible.table("notes").foreign_keys] == [("who",)]
    assert visible.table("copies").column_names == ("id",)


def test_names_may_hold_dots():
    assert find_hidden(SCHEMA, "a.b") == Hidden(table="a.b")
    assert find_target(SCHEMA, "a.b.c.d") == Target(table="a.b", column="c.d")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("peple.age", "mean 'people'"), ("people.agee", "mean 'age'"), ("people", "TABLE.COLUMN")],
)
def test_a_wrong_target_names_the_remedy(text, cause):
    with pytest.raises(RelariumError, match=cause):
        find_target(SCHEMA, text)
