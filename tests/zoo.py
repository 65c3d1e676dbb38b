"""Three datasets that differ in every facet. The word `menagerie` finds them, and no others."""

from tests.odd import ODD_DUMP
from tests.stack import shop_dump

MARKUP = '<i>"Žofie"</i> & co'

_CHAIN = "CREATE TABLE pen0 (a int, b int, PRIMARY KEY (a, b)); INSERT INTO pen0 VALUES (1, 2);\n"
_CHAIN += "".join(
    f"CREATE TABLE pen{n} (a int, b int, OrdersFed int, PRIMARY KEY (a, b), "
    f"FOREIGN KEY (a, b) REFERENCES pen0 (a, b), FOREIGN KEY (b, a) REFERENCES pen{n - 1} (a, b));"
    for n in range(1, 11)
)
_MANIFEST = """\
name,title,source,domain,synthetic,description,target
zoo_shop,Zoo Shop,zoo_shop.sql,Zoology,yes,Gifts of a menagerie.,customers.tier
zoo_odd,"<i>""Žofie""</i> & co",zoo_odd.sql,Zoology,no,Oddities of a menagerie.,
zoo_pens,Zoo Pens,zoo_pens.sql,Pens & cages,no,A menagerie's fences.,
"""


def publish_zoo(site):
    """Publishing them again changes nothing."""
    folder = site.home.parent / "zoo"
    folder.mkdir(exist_ok=True)
    for name, dump in {"zoo_shop": shop_dump(), "zoo_odd": ODD_DUMP, "zoo_pens": _CHAIN}.items():
        (folder / f"{name}.sql").write_text(dump)
    (folder / "manifest.csv").write_text(_MANIFEST)
    site.run("migrate", "--manifest", folder / "manifest.csv")
