import pytest

from relarium import Client
from tests.odd import ODD_DUMP

# Its target table has no primary key and is stored in the order of its labels, and `kinds` lists
# the labels. Its keys are text, composite, and not unique.
AWKWARD = ODD_DUMP + (
    """
CREATE TABLE kinds (name varchar(5) PRIMARY KEY);
CREATE TABLE `../up` (a varchar(5), b int, size int, PRIMARY KEY (a, b));
CREATE TABLE crowd (team int, age int, KEY (team));
CREATE TABLE `Příliš rows` (
  `*` int, `^x$` varchar(5), fold int, team int, kind varchar(5),
  span time(1) DEFAULT '-100:02:03.1',
  FOREIGN KEY (kind) REFERENCES kinds (name), FOREIGN KEY (team) REFERENCES crowd (team),
  FOREIGN KEY (`^x$`, fold) REFERENCES `../up` (a, b)
);
INSERT INTO kinds VALUES ('a'), ('b'), ('c');
INSERT INTO `../up` VALUES ('p', 0, 10), ('p', 1, 11), ('q', 0, 20), ('q', 1, 21);
INSERT INTO crowd VALUES (1, 30), (1, 31), (2, 40);
INSERT INTO `Příliš rows` (`*`, `^x$`, fold, team, kind) VALUES """
    + ",".join(
        f"({n * 17 % 30}, '{'Pq'[n % 2]}', {n // 2 % 2}, {n % 3 + 1}, '{'abc'[n // 10]}')"
        for n in range(30)
    )
    + ", (99, 'p', 0, 1, NULL);"
)

# Loan n is made on day n and repaid on day n + 3. A note has no date but its loan's.
LOANS = (
    """
CREATE TABLE banks (id int PRIMARY KEY, name varchar(9));
CREATE TABLE loans (
  id int PRIMARY KEY, bank int, made date, repaid date, amount double,
  FOREIGN KEY (bank) REFERENCES banks (id)
);
CREATE TABLE notes (id int PRIMARY KEY, loan int, FOREIGN KEY (loan) REFERENCES loans (id));
INSERT INTO banks VALUES (1, 'first');
INSERT INTO loans VALUES """
    + ",".join(
        f"({30 - n}, 1, '2024-01-{n:02}', '2024-01-{n + 3:02}', {n * 7 % 11 + 0.5})"
        for n in range(1, 26)
    )
    + "; INSERT INTO notes SELECT id, id FROM loans;"
)


@pytest.fixture(scope="session")
def awkward(site):
    site.add("awkward", AWKWARD, "--target", "Příliš rows.kind")
    return "awkward"


@pytest.fixture(scope="session")
def loans(site):
    site.add("loans_taken", LOANS, "--target", "loans.amount", "--time", "made")
    return "loans_taken"


@pytest.fixture
def client(site, tmp_path):
    with Client(site.url, site.token, cache=tmp_path / "cache") as client:
        yield client
