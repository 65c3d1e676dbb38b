import gzip
from datetime import date, datetime, time
from decimal import Decimal

import pytest

from relarium.errors import RelariumError
from relarium_migration.notes import Notes
from relarium_migration.schema_file import SchemaFile, TableEntry
from relarium_migration.source import Workshop
from relarium_migration.tabular.csv_table import read_csv

CLEAN = """id,code,country,price,day,paid
1,00123,NA,1234.5,2024-01-02,true
2,00456,CZ,,2024-03-25,false
3,10000,"a, ""b""\",-0.25,,true
"""
ROWS = [
    (1, "00123", "NA", 1234.5, date(2024, 1, 2), True),
    (2, "00456", "CZ", None, date(2024, 3, 25), False),
    (3, "10000", 'a, "b"', -0.25, None, True),
]
SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Sales, by day\n\n" + CLEAN,
    "padded title": "Sales,,,,,\n,,,,,\n" + CLEAN,
    "empty rows and columns": CLEAN.replace("\n", ",,\n\n,,,,,,,\n"),
    "repeated header": CLEAN.replace("\n3", "\nid,code,country,price,day,paid\n3"),
    "czech": """sep=;
id;code;country;price;day;paid
1;00123;NA;1\u00a0234,5;2. 1. 2024;TRUE
2;00456;CZ;NULL;25. 3. 2024;FALSE
3;10000;"a, ""b""\";-0,25;\\N;TRUE
""",
    "german": """Umsatz
id;code;country;price;day;paid
1;="00123";NA;1.234,50;02.01.2024;True
2;="00456";CZ;NA;25.03.2024;False
3;="10000";"a, ""b""\";-0,25;;True
""",
    "american": """id\tcode\tcountry\tprice\tday\tpaid
 1 \t00123\t NA\t1,234.50\t1/2/2024\tTRUE
2\t00456\tCZ \t#N/A\t3/25/2024\tFALSE
3\t10000\t"a, ""b""\"\t-.25\tNA\tTRUE""",
}


@pytest.fixture
def notes():
    return Notes()


@pytest.fixture
def read(tmp_path, notes):
    def read(content, file="t.csv", **options):
        path = tmp_path / file
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        extras = SchemaFile(tables={"t": TableEntry(**options)})
        return read_csv(path, "t", Workshop(None, tmp_path, extras, notes)).collect()

    return read


def one_column(*cells):
    return "n;x\n" + "".join(f"a;{cell}\n" for cell in cells)


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_table(read, how):
    table = read(SAVED[how])
    assert table.columns == ["id", "code", "country", "price", "day", "paid"]
    assert table.rows() == ROWS


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1.234", "2"], {"decimal": ","}, [1234, 2]),
        (["1.234", "2"], {"decimal": "."}, [1.234, 2.0]),
        (["1,234", "1,234,567"], {}, [1234, 1234567]),
        (["(17.5)", "2.5-", "3"], {}, [-17.5, -2.5, 3.0]),
        (["1.0", "#DIV/0!", "20.0"], {}, [1, None, 20]),
        (["-inf", "2"], {}, [float("-inf"), 2.0]),
        (["1e3", "2.5E-1"], {}, [1000.0, 0.25]),
        (["9223372036854775808", "1"], {}, [Decimal(2**63), Decimal(1)]),
        (["1234567890123456.78"], {}, [Decimal("1234567890123456.78")]),
        (["0.30000000000000004"], {}, [0.30000000000000004]),
        (["+420601123456"], {}, ["+420601123456"]),
        (["1.2.10", "3.1.12"], {}, ["1.2.10", "3.1.12"]),
        (["NA", "NULL", "\\N"], {}, ["NA", "NULL", None]),
        (["NA", "x"], {"null_values": ["NA"]}, [None, "x"]),
        (["1.50", "NA"], {"types": {"x": "char(4)"}}, ["1.50", "NA"]),
        (["01/02/2024"], {"date_order": "dmy"}, [date(2024, 2, 1)]),
        (["01/02/2024", "13/02/2024"], {}, [date(2024, 2, 1), date(2024, 2, 13)]),
        (["2 Jan 2024", "March 3, 2024"], {}, [date(2024, 1, 2), date(2024, 3, 3)]),
        (["02-Jan-55", "02-Jan-05"], {"earliest_year": 1930}, [date(1955, 1, 2), date(2005, 1, 2)]),
        (["2021-02-30", "2021-02-28"], {}, ["2021-02-30", "2021-02-28"]),
        (["1/13/2024 12:05 AM"], {}, [datetime(2024, 1, 13, 0, 5)]),
        (["2024-01-01T00:30:00.25+01:00"], {}, [datetime(2023, 12, 31, 23, 30, 0, 250_000)]),
        (["2024-01-02T03:04:05.5Z"], {}, [datetime(2024, 1, 2, 3, 4, 5, 500_000)]),
        (["23:59:01"], {}, [time(23, 59, 1)]),
    ],
)
def test_values(read, cells, options, values):
    found = read(one_column(*cells), **options)["x"].to_list()
    assert [(type(value), value) for value in found] == [(type(value), value) for value in values]


def test_other_columns_tell_the_decimal_mark(read):
    assert read("a;b\n1.234;0,5\n").rows() == [(1234, 0.5)]
    assert read('a,b\n1.5,"1,2"\n').rows() == [(1.5, "1,2")]
    assert read("a,b\n1.234,x\n").rows() == [(1.234, "x")]


def test_the_last_row_has_a_say_in_the_type(read, notes):
    table = read("a,b\n" + "1,1\n" * 20_000 + "1.5,soon\n")
    assert table.row(0) == (1.0, "1")
    assert notes.lines() == ("Kept as text for a few values: t.b ('soon', line 20002)",)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (one_column("7", "1.234"), ["line 3", "'1.234'", 'decimal = ","', "[tables.t]"]),
        (one_column("01/01/2024", "01/02/2024"), ["line 3", "'01/02/2024'", '"dmy" or "mdy"']),
        (one_column("02-Jan-55"), ["line 2", "earliest_year"]),
        ("1,Ann\n2,Bob\n", ["line 1", "header_line"]),
        ('a,b\n"x\ny",2\n3,4,5\n6,7\n', ["line 4", "2 cells", "has 3"]),
        ("a,b,c\n1,2,3\n4,5", ["line 3", "has 2"]),
        ('a,b\n1,2\n3,"open\n4,5\n', ["line 3", "quoted"]),
        (b"a,b\n" + b"1,x\n" * 5000 + b"2,Plze\xf2\n", ["line 5002", "UTF-8"]),
        ("a,b\n1,2\n".encode("utf-16"), ["line 1", "UTF-8"]),
        ("\n", ["empty"]),
        ("id,name,price\n1,a,2\nTotal,,2\n", ["line 3", "totals"]),
        ('a,b\n1.234,"0,5"\n', ["line 2", "decimal"]),
    ],
    ids=range(12),
)
def test_a_refusal_is_one_line_with_the_place_and_the_fix(read, content, words):
    with pytest.raises(RelariumError) as refusal:
        read(content)
    message = str(refusal.value)
    assert message.startswith("t.csv, ") and "\n" not in message
    assert all(word in message for word in words), message


def test_headers(read):
    assert read("1,Ann\n", header_line=0).to_dicts() == [{"column_1": 1, "column_2": "Ann"}]
    assert read("x,y\nz,w\n1,2\n", header_line=2).to_dicts() == [{"z": 1, "w": 2}]
    assert read(",a,A,*,^x$,line\n1,2,3,4,5,6\n").to_dicts() == [
        {"column_1": 1, "a": 2, "A_2": 3, "*": 4, "^x$": 5, "line": 6}
    ]
    assert read("a,b\n").shape == (0, 2)
    assert read("name\nx;y\nz\nw\n")["name"].to_list() == ["x;y", "z", "w"]


def test_a_compressed_file(read):
    packed = gzip.compress(CLEAN.encode())
    assert read(packed, "t.csv.gz").rows() == ROWS
    with pytest.raises(RelariumError, match="truncated"):
        read(packed[:-12], "t.csv.gz")
