"""The limit on a token's new entries. It is counted in the catalogue, which all workers share."""

from datetime import timedelta

from sqlalchemy import func, select

from relarium.catalogue.tables import entries
from relarium.catalogue.tokens import Author
from relarium_webapp.refusals import TooManyError
from relarium_webapp.site import Site

WINDOW = timedelta(hours=1)


def check_rate(site: Site, author: Author) -> None:
    """Raise unless the token may make one more entry. Withdrawn entries count too."""
    if author.is_learner:
        return
    most = site.settings.max_entries_per_hour
    last_to_fit = (
        select(entries.c.created_at, func.utc_timestamp().label("now"))
        .where(entries.c.token_id == author.token_id)
        .order_by(entries.c.created_at.desc())
        .offset(most - 1)
        .limit(1)
    )
    for row in site.read(last_to_fit):
        if (seconds := int((row["created_at"] + WINDOW - row["now"]).total_seconds())) > 0:
            raise TooManyError(
                f"This token is at the site's limit of {most:,} new entries an hour. "
                f"Send this one again in {seconds:,} seconds.",
                seconds,
            )
