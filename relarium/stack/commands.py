"""The operator's commands."""

from typing import Annotated

import typer

from relarium.catalogue.accounts import admin_url
from relarium.catalogue.tables import open_catalogue
from relarium.catalogue.tokens import create_token
from relarium.settings import DEFAULT_PORT, DEFAULT_SQL_PORT, load_settings
from relarium.stack.provision import operating
from relarium.stack.secrets import make_secrets
from relarium.stack.supervisor import run_stack


def up(
    port: Annotated[
        int, typer.Option(min=1, max=65535, envvar="RELARIUM_PORT", help="Port of the site.")
    ] = DEFAULT_PORT,
    sql_port: Annotated[
        int, typer.Option(min=1, max=65535, envvar="RELARIUM_SQL_PORT", help="Port of guest SQL.")
    ] = DEFAULT_SQL_PORT,
    starter: Annotated[bool, typer.Option(help="Publish the three starter datasets.")] = True,
    learner: Annotated[bool, typer.Option(help="Fill the boards in the background.")] = True,
) -> None:
    """Run MariaDB, the site and a learner until Ctrl-C."""
    settings = load_settings().model_copy(update={"port": port, "sql_port": sql_port})
    run_stack(settings, starter, learner)


def init() -> None:
    """Make a new site's secrets. Those that exist are kept."""
    make_secrets(load_settings().paths)


token = typer.Typer(add_completion=False)


@token.callback()
def _token() -> None:
    """Make submission tokens."""


@token.command()
def create(name: Annotated[str, typer.Argument(help="Shown as the author of entries.")]) -> None:
    """Print a new token. It cannot be shown again."""
    with operating(load_settings()) as settings:
        with open_catalogue(admin_url(settings)).begin() as connection:
            secret = create_token(connection, name)
        print(secret)
