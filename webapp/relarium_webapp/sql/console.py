"""Runs a visitor's statement."""

import re

from relarium.errors import RelariumError
from relarium_webapp.sql.gateway import Gateway
from relarium_webapp.sql.session import Result

LONGEST_SQL = 20_000

# Only comments that the server also skips: it runs what `/*!` and `/*M!` hold.
_READING = re.compile(
    r"(?:[\s(]|(?:\#|--(?=\s))[^\n]*+|/\*(?!M?!)(?>.*?\*/))*+"
    r"(?:SELECT|WITH|VALUES|SHOW|DESCRIBE|DESC|EXPLAIN|ANALYZE)\b",
    re.ASCII | re.DOTALL | re.IGNORECASE,
)


async def run_query(gateway: Gateway, database: str, sql: str, most_rows: int) -> Result:
    """A guest may KILL, lock and set limits, which here would touch other visitors."""
    if len(sql) > LONGEST_SQL:
        raise RelariumError(f"A query may have {LONGEST_SQL:,} characters at most.")
    if not _READING.match(sql):
        raise RelariumError(
            "Send one statement that begins with SELECT, WITH, VALUES, SHOW, DESCRIBE, EXPLAIN "
            "or ANALYZE."
        )
    limited = f"SET STATEMENT {gateway.backstop}, sql_select_limit = {most_rows + 1} FOR {sql}"
    return await gateway.console.run(lambda session: session.visit(database, limited, most_rows))
