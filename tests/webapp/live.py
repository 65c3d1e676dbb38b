"""A dataset whose rows are hard to page through and to show."""

import random
from urllib.parse import quote

import httpx

from tests.odd import ODD_DUMP

NAME = "live"
ROWS = 23
SLASHED = "in/out <b>"
LONG = "CONCAT(REPEAT('ž', 800), '{}')"
# Each list has ties, and values that are equal or out of order unless compared as MariaDB does.
CHOICES = {
    "word varchar(9)": ["'a'", "'A'", "'a '", "''", "'á'", "'b_c'", "'null'", "'a\\t'"],
    "czech varchar(9) COLLATE latin2_czech_cs": ["'ch'", "'h'", "'i'", "'č'", "'Č'"],
    "story text": [LONG.format("a"), LONG.format("b"), "'ž'", "'😀'", "'😁'"],
    "big bigint unsigned": ["18446744073709551615", "18446744073709551614", "0"],
    "money decimal(30,12)": ["123456789012345678.000000000001", "123456789012345678", "-0.5"],
    "single float": ["0.1", "0.1234567", "0.1234568", "-1e30"],
    "fixed double(8,2)": ["0.1", "0.3", "-2.67"],
    "day date": ["'0000-00-00'", "'2021-02-30'", "'2021-00-10'", "'2021-03-01'"],
    "stamp timestamp(3) NULL": ["'0000-00-00'", "'2001-02-03 04:05:06.007'", "'2001-02-03'"],
    "span time": ["'-838:59:58'", "'100:00:00'", "'20:00:00'", "'00:00:00'"],
    "y year": ["0", "1999", "2001"],
    "bits bit(64)": ["0", "5", "18446744073709551615"],
    "size enum('small','large','huge')": ["'small'", "'large'", "'huge'"],
    "flags set('q','p')": ["''", "'p'", "'q'", "'p,q'"],
    "raw blob": ["''", "0x00", "0x0000", "0xff27"],
    "shape geometry": ["POINT(1, 2)", "POINT(10, 2)", "LINESTRING(POINT(0, 0), POINT(1, 1))"],
    "address inet6": ["'::1'", "'::ffff:1.2.3.4'", "'fe80::'"],
}


def live_dump():
    pick = random.Random(0).choice
    rows = [", ".join(pick([*values, "NULL"]) for values in CHOICES.values()) for _ in range(ROWS)]
    keyed = ", ".join(f"('{'xYz'[n % 3]}', {n // 3}, {row})" for n, row in enumerate(rows))
    columns = ", ".join(CHOICES)
    return f"""{ODD_DUMP}
CREATE TABLE keyed (part char(1), n int, {columns}, PRIMARY KEY (part, n));
INSERT INTO keyed VALUES {keyed};
CREATE TABLE keyless ({columns});
INSERT INTO keyless VALUES {", ".join(f"({row})" for row in rows[:18] + rows[:5])};
CREATE TABLE `{SLASHED}` (
  id int PRIMARY KEY, part char(1), n int, `<i>&` varchar(300), born date NOT NULL,
  FOREIGN KEY (part, n) REFERENCES keyed (part, n)
);
INSERT INTO `{SLASHED}` VALUES (1, 'Y', 2, '<script>alert(1)</script>', '0000-00-00'),
  (2, 'Y', 2, REPEAT('x', 300), '2020-01-01'), (3, 'Y', NULL, '100%', '2021-01-01');
CREATE TABLE heavy (id int PRIMARY KEY, raw longblob);
INSERT INTO heavy VALUES (1, REPEAT('a', 9000000)), (2, REPEAT('b', 3000000)),
  (3, REPEAT('c', 3000000)), (4, REPEAT('d', 3000000));
"""


def publish_live(site):
    if httpx.get(f"{site.url}/api/v1/datasets/{NAME}").status_code == 404:
        site.add(NAME, live_dump())


def rows_path(table):
    return f"/api/v1/datasets/{NAME}/tables/{quote(table, safe='')}/rows"


def page_path(table):
    return f"/dataset/{NAME}/table/{quote(table, safe='')}"
