"""A dump cannot touch another database, an account, a server setting or a file."""

from contextlib import suppress

import pytest

from relarium.errors import RelariumError
from relarium.sql.reflect import reflect

TRIGGER = "DELIMITER //\nCREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW {}//\nDELIMITER ;\n"
FIRE = "INSERT INTO t VALUES (1)"


def surroundings(site):
    return (
        site.checksums("shop"),
        site.checksums("relarium")["tokens"],
        site.admin_sql("SELECT * FROM mysql.global_priv ORDER BY 1, 2"),
        site.admin_sql("SELECT * FROM mysql.db WHERE db != 'stranger' ORDER BY 1, 2, 3"),
        site.admin_sql("SELECT @@global.read_only, @@global.max_connections"),
        site.admin_sql("SELECT name FROM mysql.event"),
        site.admin_sql("SHOW DATABASES WHERE `database` != 'stranger'"),
    )


@pytest.mark.parametrize(
    "sql",
    [
        "DROP DATABASE shop",
        "USE shop; DROP TABLE orders",
        "DELETE FROM shop.orders",
        "RENAME TABLE t TO shop.t",
        "INSERT INTO t SELECT COUNT(*) FROM relarium.tokens",
        "CREATE VIEW v AS SELECT * FROM relarium.tokens",
        "CREATE TABLE m (a int) ENGINE=MERGE UNION=(shop.orders)",
        "CREATE USER intruder; GRANT ALL ON *.* TO guest; SET PASSWORD FOR guest = PASSWORD('')",
        "SET GLOBAL read_only = 0",
        "SET @a = 1, @@global.`read_only` = 0, max_connections = 10",
        "/*!99999 INSERT INTO t */ /*!40000SET*//*!40000GLOBAL*/ read_only = 0",
        "SET STATEMENT sql_mode='' FOR SET GLOBAL read_only = 0",
        'SET sql_mode=\'ANSI_QUOTES\'; SET @"a\\" = 1, GLOBAL read_only = 0 -- "\n',
        "EXECUTE IMMEDIATE CONCAT('SET GLO', 'BAL read_only = 0')",
        "DELIMITER //\nBEGIN NOT ATOMIC SET GLOBAL read_only = 0; END//\nDELIMITER ;\n",
        TRIGGER.format("SET GLOBAL read_only = 0") + FIRE,
        "CREATE PROCEDURE p() SET GLOBAL read_only = 0;\n" + TRIGGER.format("CALL p()") + FIRE,
        "CREATE PROCEDURE p() EXECUTE IMMEDIATE CONCAT('SET GLO', 'BAL read_only = 0'); CALL p()",
        "CREATE EVENT e ON SCHEDULE EVERY 1 SECOND DO DELETE FROM t",
        "SELECT 1 INTO OUTFILE '{folder}/out'",
        "CREATE TABLE d (a int) DATA DIRECTORY='{folder}'",
        "CREATE TABLE d (a int) ENGINE=MyISAM PARTITION BY HASH (a)"
        " (PARTITION p DATA DIRECTORY '{folder}' INDEX DIRECTORY '{folder}')",
        "LOAD DATA LOCAL INFILE '{folder}/secret' INTO TABLE t",
        "INSERT INTO t VALUES (LOAD_FILE('{folder}/secret'))",
        "\\! touch {folder}/out\n",
        "system touch {folder}/out",
    ],
)
def test_nothing_outside_the_dataset_changes_or_leaks(site, publish, tmp_path, sql):
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "secret").write_text("42")
    before = surroundings(site)
    with suppress(RelariumError):
        text = f"CREATE TABLE t (a int);\n{sql};".replace("{folder}", str(folder))
        publish("stranger", text)
        assert site.guest_sql("SELECT * FROM stranger.t WHERE a IS NOT NULL") == []
        assert reflect(site.admin_url("stranger")).views == ()
    assert surroundings(site) == before
    assert [path.name for path in folder.iterdir()] == ["secret"]
