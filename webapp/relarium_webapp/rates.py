"""The limit on a token's new entries and jobs. The catalogue counts them, for all workers."""

from datetime import datetime, timedelta

from sqlalchemy import Column, func, select

from relarium.catalogue.tables import entries
from relarium.catalogue.tokens import Author
from relarium_webapp.refusals import TooManyError
from relarium_webapp.site import Site

WINDOW = timedelta(hours=1)


def check_rate(site: Site, author: Author, made: Column[datetime] = entries.c.created_at) -> None:
    """Raise unless the token may add a row to the table of `made`. Withdrawn entries count too."""
    if author.is_learner:
        return
    most = site.settings.max_entries_per_hour
    last_to_fit = (
        select(made, func.utc_timestamp().label("now"))
        .where(made.table.c.token_id == author.token_id)
        .order_by(made.desc())
        .offset(most - 1)
        .limit(1)
    )
    for row in site.read(last_to_fit):
        if (seconds := int((row[made] + WINDOW - row["now"]).total_seconds())) > 0:
            raise TooManyError(
                f"This token is at the site's limit of {most:,} new {made.table.name} an hour. "
                f"Send this one again in {seconds:,} seconds.",
                seconds,
            )
