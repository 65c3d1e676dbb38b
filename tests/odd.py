"""A dump with every type, and the values and names that readers get wrong."""
# ruff: noqa: E501

ODD_DUMP = r"""
SET sql_mode = 'ALLOW_INVALID_DATES', foreign_key_checks = 0;
CREATE TABLE `odd ``table`` 100%` (
  `a.b` int PRIMARY KEY, `2B` bigint unsigned, `příliš` varchar(20) CHARACTER SET latin2,
  `*` text COLLATE utf8mb4_bin, `^x$` decimal(30,12), huge decimal(50,2), f float, d double,
  day date, moment datetime(6), stamp timestamp NULL, span time(3), y year, bits bit(9),
  e enum('x','y'), s set('p','q'), j json, raw varbinary(9), shape point, tiny tinyint(1),
  padded int(5) zerofill, address inet6, twice int AS (`a.b` * 2)
);
INSERT INTO `odd ``table`` 100%` VALUES
(1, 18446744073709551615, 'žluťoučký', 'a''b\\c\n\r\0\Z😀;', 123456789012345678.123456789012,
 1234567890123456789012345678901234567890123.45, 0.1234567, 0.30000000000000004, '2020-02-29',
 '1000-01-01 01:02:03.000004', '2001-02-03 04:05:06', '-838:59:58.5', 1999, b'100000001', 'y', 'p,q',
 '{"a": 1}', 0x00ff27, ST_GeomFromText('POINT(1 2)', 4326), 2, 42, '::1', DEFAULT),
(2, 0, '', 'NULL', -0.5, 0, -1e30, 1e-300, '0000-00-00', '2020-00-10 00:00:00',
 '0000-00-00 00:00:00', '00:00:00', 0, 0, '', '', 'null', '', NULL, 0, 0, NULL, DEFAULT),
(3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2021-02-30', NULL, NULL, NULL, NULL, NULL, NULL, NULL,
 NULL, NULL, NULL, NULL, NULL, NULL, DEFAULT);
CREATE TABLE child (
  parent int, note char(3), FOREIGN KEY (parent) REFERENCES `odd ``table`` 100%` (`A.B`)
);
INSERT INTO child VALUES (1, 'a'), (1, 'a'), (9, NULL), (NULL, 'b');
CREATE TABLE nothing (id int PRIMARY KEY, day date, raw blob, amount decimal(5,2));
CREATE VIEW seen AS SELECT parent, 'č' AS letter FROM child;
"""
ODD_TABLE = "odd `table` 100%"
