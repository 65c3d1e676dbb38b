"""Changes a published dataset's record to what only a mirror of CTU would bring."""

import json

from relarium.catalogue.tables import LISTINGS


def amend(site, name, **fields):
    record = site.api(f"datasets/{name}").json() | fields
    change = "UPDATE relarium.datasets SET record = %s WHERE name = %s"
    site.admin_sql(change, json.dumps(record), name)
    site.admin_sql("UPDATE relarium.revisions SET number = number + 1 WHERE subject = %s", LISTINGS)
    return record
