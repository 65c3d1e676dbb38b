"""Ends a guest's runaway query. It runs inside MariaDB, as an event.

A guest can lift `max_statement_time`, and that limit would also cut off an honest dump. So the
watchdog looks at the guests several times a second, and counts only the time in which a query
works without sending rows.
"""

from relarium.catalogue.accounts import GUEST
from relarium.catalogue.tables import CATALOGUE
from relarium.sql.connect import Session, query

_LOOKS_A_SECOND = 8
# A query that keeps sending rows may work for this many times the limit in all.
STREAMING_ALLOWANCE = 30


def install_watchdog(session: Session, seconds: int) -> None:
    watched, limit = f"{CATALOGUE}.guest_queries", seconds * _LOOKS_A_SECOND
    query(
        session,
        f"CREATE TABLE IF NOT EXISTS {watched} (id BIGINT PRIMARY KEY, age_ms BIGINT,"
        " silent INT NOT NULL, busy INT NOT NULL) ENGINE = MEMORY",
    )
    query(
        session,
        f"""CREATE OR REPLACE EVENT {CATALOGUE}.watchdog ON SCHEDULE EVERY 2 SECOND DO
        BEGIN
          DECLARE CONTINUE HANDLER FOR 1094, 1957 BEGIN END; -- It ended by itself meanwhile.
          FOR look IN 1 .. {2 * _LOOKS_A_SECOND} DO
            -- A statement is known by its age, since its id changes at each step of a block.
            DELETE FROM {watched} WHERE NOT EXISTS (
              SELECT 1 FROM information_schema.processlist p
              WHERE p.id = {watched}.id AND command != 'Sleep' AND time_ms >= age_ms);
            INSERT INTO {watched}
              SELECT id, FLOOR(time_ms), NOT state <=> 'Writing to net', 0
              FROM information_schema.processlist WHERE user = '{GUEST}' AND command != 'Sleep'
              ON DUPLICATE KEY UPDATE age_ms = VALUE(age_ms),
                silent = (silent + 1) * VALUE(silent), busy = busy + VALUE(silent);
            FOR runaway IN (
              SELECT id FROM {watched}
              WHERE silent > {limit} OR busy > {limit * STREAMING_ALLOWANCE}
            ) DO
              KILL QUERY runaway.id;
            END FOR;
            DO SLEEP(1 / {_LOOKS_A_SECOND});
          END FOR;
        END""",
    )
