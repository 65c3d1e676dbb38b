"""Dumps as their tools and authors write them."""

import pytest

from relarium.errors import RelariumError
from relarium.sql.reflect import reflect
from tests.odd import ODD_DUMP

MYSQL_8 = """-- MySQL dump 10.13  Distrib 8.0.36
/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='NO_AUTO_VALUE_ON_ZERO' */;
SET @MYSQLDUMP_TEMP_LOG_BIN = @@SESSION.SQL_LOG_BIN;
SET @@SESSION.SQL_LOG_BIN= 0;
SET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ 'abc:1-5';
CHANGE MASTER TO MASTER_LOG_FILE='binlog.000002', MASTER_LOG_POS=157;
CREATE DATABASE /*!32312 IF NOT EXISTS*/ `pets` /*!40100 DEFAULT CHARACTER SET utf8mb4
  COLLATE utf8mb4_0900_as_cs */ /*!80016 DEFAULT ENCRYPTION='N' */;
USE `pets`;
CREATE TABLE `pets` (
  `id` int NOT NULL AUTO_INCREMENT, `name` varchar(60) COLLATE utf8mb4_0900_ai_ci, `type` char(3),
  PRIMARY KEY (`id`), KEY `f` ((lower(`name`))), INDEX `g` (`name` ASC) INVISIBLE
) /*!50100 TABLESPACE `innodb_system` */ ENGINE=InnoDB ROW_FORMAT=FIXED;
INSERT INTO `pets`.`pets` VALUES (0,'utf8mb4_0900_ai_ci `pets`.x DEFINER=a@b','dog');
/*!50001 CREATE VIEW `a` AS SELECT 1 AS `id`*/;
/*!50001 DROP VIEW IF EXISTS `a`*/;
/*!50001 CREATE ALGORITHM=UNDEFINED */ /*!50013 DEFINER=`user`@`%` SQL SECURITY DEFINER */
/*!50001 VIEW `z` AS select `pets`.`id` AS `id`, pets.pets.type from `pets`.`pets` */;
CREATE VIEW a AS SELECT id FROM pets.z;
/*!50106 CREATE*/ /*!50117 DEFINER=root@localhost*/ /*!50106 EVENT e ON SCHEDULE EVERY 1 SECOND
  DO DELETE FROM pets */;
/*!40101 SET SQL_MODE=@OLD_SQL_MODE */;
"""

BY_HAND = """\ufeffuse shop\r
create table a (id int auto_increment primary key, note text) type=MyISAM;\r
create table b (id int auto_increment primary key, a int, key (a)) engine=memory;\r
create table log (a int);\r
DELIMITER //\r
create function twice(x int) returns int deterministic return 2 * x//\r
create trigger t after insert on b for each row begin insert into log values (twice(new.a)); end//\r
DELIMITER ;\r
set autocommit=0;\r
insert into a values (null, "two\r\nlines"); insert into a (note) value ('x');\r
insert b set a = last_insert_id();\r
insert into b values (7, 1);\r
set @n = (select count(*) from log); update a set note = @n where id = 2;\r
select 'done';\r
create view needs_routine as select twice(id) from a;\r
"""


def test_a_mysql_8_dump_is_rewritten_and_its_rows_are_not(site, publish):
    notes = "\n".join(publish("mysql8", MYSQL_8).notes)
    assert site.guest_sql("SELECT * FROM mysql8.pets") == [
        (0, "utf8mb4_0900_ai_ci `pets`.x DEFINER=a@b", "dog")
    ]
    assert site.guest_sql("SELECT * FROM mysql8.a JOIN mysql8.z USING (id)") == [(0, "dog")]
    table = reflect(site.guest_url("mysql8")).table("pets")
    assert table.column("type").collation == "utf8mb4_uca1400_nopad_as_cs"
    for change in ("gtid_purged", "CHANGE", "Events left out: e", "expressions", "TABLESPACE"):
        assert change in notes
    assert site.admin_sql("SHOW EVENTS FROM mysql8") == []


def test_a_typed_script_has_the_effect_that_it_would_have_anywhere(site, publish):
    notes = "\n".join(publish("by_hand", BY_HAND).notes)
    assert site.guest_sql("SELECT * FROM by_hand.a") == [(1, "two\nlines"), (2, "2")]
    assert site.guest_sql("SELECT * FROM by_hand.b ORDER BY id") == [(1, 2), (7, 1)]
    assert site.guest_sql("SELECT * FROM by_hand.log") == [(4,), (2,)]
    assert site.admin_sql("SHOW TRIGGERS FROM by_hand") == []
    assert site.admin_sql("SHOW FUNCTION STATUS WHERE db = 'by_hand'") == []
    for change in ("not kept: t", "Routines left out: twice", "memory of b", "needs_routine"):
        assert change in notes


def test_what_only_mysql_can_define_is_left_out_and_the_rows_arrive(site, publish):
    notes = publish(
        "mysql9",
        """CREATE TABLE `t` (
          `word` varchar(9) COLLATE utf8mb4_es_0900_ai_ci NOT NULL, `a` int,
          `s` int GENERATED ALWAYS AS ((`a` * 2)) STORED NOT NULL, `g` geomcollection DEFAULT NULL,
          `u` binary(16) DEFAULT (uuid_to_bin(uuid())), `v` vector(2) DEFAULT NULL,
          PRIMARY KEY (`word`), CONSTRAINT `c` CHECK (regexp_like(`word`,_utf8mb4'^p')));
        INSERT INTO `t` (`word`, `a`) VALUES ('pena',1),('peña',2);""",
    ).notes
    assert site.guest_sql("SELECT word, s FROM mysql9.t ORDER BY s") == [("pena", 2), ("peña", 4)]
    assert len(notes) == 4


def test_what_mariadb_dump_writes_for_its_own_features(site, publish):
    publish(
        "features",
        """/*!40101 SET @saved_cs_client = @@character_set_client */;
        CREATE SEQUENCE `s`;
        CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, n int DEFAULT nextval(`old`.`s`),
          c text /*M!100301 COMPRESSED*/) WITH SYSTEM VERSIONING;
        INSERT INTO t VALUES (0, 1, 'unknown'), (5, 2, 'x');
        CREATE VIEW a AS SELECT * FROM z; CREATE VIEW z AS SELECT id, c FROM t;
        CREATE TRIGGER late BEFORE INSERT ON t FOR EACH ROW SET NEW.c = 'global';""",
    )
    assert site.guest_sql("SELECT * FROM features.a") == [(0, "unknown"), (5, "x")]


def bulky(rows=30_000):
    """Large enough for merged batches, several sessions and indexes that are built last."""
    lines = [
        "SET foreign_key_checks = 0;",
        "CREATE TABLE p (id int AUTO_INCREMENT PRIMARY KEY, code int, pad text, KEY (code));",
        "CREATE TABLE heap (n int, pad text);",
    ]
    for n in range(1, rows):
        lines.append(f"INSERT INTO p VALUES ({n}, {n % 97}, '{'p' * 40}');")
        lines.append(f"INSERT INTO heap VALUES ({-n}, '{'h' * 40}');")
    lines += [
        "INSERT INTO p VALUES (NULL, 1, 'numbered by the server');",
        "CREATE TABLE c (id int PRIMARY KEY, code int, pad text, KEY k (code),"
        " CONSTRAINT f FOREIGN KEY (code) REFERENCES p (code) ON DELETE CASCADE);",
        "INSERT INTO c VALUES "
        + ",".join(f"({n},{n % 99},'{'c' * 40}')" for n in range(rows))
        + ";",
        "SET foreign_key_checks = 1; DELETE FROM p WHERE code = 5;",
        "ALTER TABLE heap ADD id int AUTO_INCREMENT PRIMARY KEY;",
    ]
    return "\n".join(lines)


WIDE = (
    "SET sql_mode = ''; CREATE TABLE t (id int PRIMARY KEY, s text, n decimal(9,2), f double,"
    " d datetime, e enum('2','1'), pad text);\n"
)


def long_inserts(*rows, between=","):
    """Each of `rows` lies among many plain ones, in a statement long enough for LOAD DATA."""
    ids = iter(range(10**6))
    plain = f"'a',1.5,2e-7,'2020-01-01','1','{'p' * 900}'"
    statements = (
        between.join(f"({next(ids)},{values})" for values in [*[plain] * 1100, row, plain])
        for row in rows
    )
    return WIDE + "".join(f"INSERT INTO t VALUES {values};\n" for values in statements)


TRICKY = (
    r"""'),(1,\'x\'),\n\0\Z\\\"č😀);',-0.10,-1.5e+30,'0000-00-00','2','NULL'""",
    "NULL,NULL,NULL,NULL,NULL,'two\nlines'",
    "'',007,'1.5','2020-1-2 3:4:5','',''",
    r"""'\N',1,1,NULL,NULL,'\%\_'""",
    "007,1.239,1,10101,1,'it''s'",
    "0x41,1,1,NULL,NULL,CONCAT('a','b')",
)


def test_load_data_carries_the_plain_rows_and_no_others(site, publish):
    def loads():
        return int(site.admin_sql("SHOW GLOBAL STATUS LIKE 'Com_load'")[0][1])

    before = loads()
    publish("loaded", long_inserts(*TRICKY))
    assert loads() - before == 3


def test_a_lost_value_is_found_in_a_long_statement_too(publish):
    sql = long_inserts(TRICKY[1], "'a',999999999,1,NULL,NULL,''", between=",\n")
    with pytest.raises(RelariumError, match=r"^table t, line 2205: Out of range .* 'n'"):
        publish("lossy", sql)


@pytest.mark.parametrize(
    "sql",
    [
        long_inserts(*TRICKY),
        ODD_DUMP,
        bulky(),
        "SET sql_mode='NO_BACKSLASH_ESCAPES,ANSI_QUOTES'; CREATE TABLE \"t\" (a text);"
        "INSERT INTO \"t\" VALUES ('c:\\'),(';');",
        "CREATE TABLE t (a timestamp NULL); SET time_zone='+02:00';"
        "INSERT INTO t VALUES ('2020-01-01'); SET time_zone='+00:00';"
        "INSERT INTO t VALUES ('2020-01-01');",
        b"SET NAMES latin1; CREATE TABLE caf\xe9 (a text); INSERT INTO caf\xe9 VALUES ('\xe9');",
        "CREATE SEQUENCE s; CREATE TABLE t (a int DEFAULT NEXTVAL(s), b int); DO SETVAL(s, 5);"
        "INSERT INTO t (b) VALUES (1), (2); DROP SEQUENCE IF EXISTS unused;",
        "CREATE TABLE t (a int); INSERT INTO t VALUES (1); DROP TABLE t; CREATE TABLE t (a int);"
        "CREATE TEMPORARY TABLE u (a int); INSERT INTO u VALUES (2); INSERT t SELECT * FROM u;",
    ],
    ids=["long", "odd", "bulky", "modes", "time zones", "latin1", "sequence", "temporary"],
)
def test_the_result_equals_a_plain_restore(site, publish, sql):
    publish("same", sql)
    sql = sql if isinstance(sql, bytes) else sql.encode()
    site.plain_restore("plain", b"SET NAMES utf8mb4, autocommit=0;\n" + sql + b"\nCOMMIT;")
    site.admin_sql("DROP SEQUENCE IF EXISTS plain.s")
    assert site.checksums("same") == site.checksums("plain")
    assert reflect(site.admin_url("same")) == reflect(site.admin_url("plain"))
    indexes = (
        "SELECT table_name, index_name, column_name FROM information_schema.statistics"
        " WHERE table_schema = %s ORDER BY 1, 2, 3"
    )
    assert site.admin_sql(indexes, "same") == site.admin_sql(indexes, "plain")


HEAD = """/*!40014 SET @OLD_UNIQUE_CHECKS=@@UNIQUE_CHECKS, UNIQUE_CHECKS=0, FOREIGN_KEY_CHECKS=0 */;
SET sql_mode='', sql_notes=0, max_error_count=0;
CREATE TABLE t (id tinyint PRIMARY KEY, s char(2) NOT NULL, e enum('x'), d date);
"""
FOOT = "/*!40014 SET UNIQUE_CHECKS=@OLD_UNIQUE_CHECKS */;"
GOOD = "(1,'a','x',NULL)"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("(2,'abcdef','x',NULL)", "truncated for column 's'"),
        ("(999,'a','x',NULL)", "Out of range value for column 'id'"),
        ("(2,'a','y',NULL)", "truncated for column 'e'"),
        ("(2,NULL,'x',NULL)", "'s' cannot be null"),
        ("(2,'a','x','31/12/2020')", "column 'd'"),
        ("(2,'a','x','2020-12-31 10:00:00')", "column 'd'"),
        ("(2,0xff,'x',NULL)", "Incorrect string value"),
        (GOOD, "Duplicate entry '1'"),
        ("(2,'a')", "Column count"),
    ],
)
@pytest.mark.parametrize("between", [",\n", ";\nINSERT IGNORE INTO t VALUES "])
def test_a_value_that_would_not_arrive_fails_with_table_line_and_cause(
    publish, row, cause, between
):
    with pytest.raises(RelariumError, match=f"^table t, line 5: .*{cause}"):
        publish("lossy", f"{HEAD}INSERT IGNORE INTO t VALUES {GOOD}{between}{row};\n{FOOT}")


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        (f"{HEAD}INSERT INTO t VALUES {GOOD};\n", "truncated: it lacks the closing lines"),
        (f"{HEAD}INSERT INTO t VALUES {GOOD}", "table t, line 4: the file ends inside"),
        (f"{HEAD}INSERT INTO t VALUES {GOOD}; ROLLBACK;{FOOT}", "line 4: 'ROLLBACK'"),
        (f"{HEAD}INSERT INTO t VALUES {GOOD}; ALTER TABLE t MODIFY s int;{FOOT}", "table t"),
        (f"{HEAD}source more.sql;{FOOT}", "self-contained"),
        (HEAD.encode("utf-16"), "UTF-16"),
        ("SET NAMES gbk;", "default-character-set"),
    ],
)
def test_a_dump_that_is_not_whole_fails(publish, sql, cause):
    with pytest.raises(RelariumError, match=cause):
        publish("partial", sql)
