"""The operator's commands."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated

import typer
from sqlalchemy import Connection

from relarium.catalogue.accounts import admin_url
from relarium.catalogue.tables import open_catalogue
from relarium.catalogue.tokens import create_token, list_tokens, revoke_token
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
    """Make, list and revoke submission tokens."""


@token.command()
def create(name: Annotated[str, typer.Argument(help="Shown as the author of entries.")]) -> None:
    """Print a new token. It cannot be shown again."""
    with _catalogue() as connection:
        if any(t.name == name.strip() and not t.revoked_at for t in list_tokens(connection)):
            typer.echo(f"{name} has a token already. Both will submit as one author.", err=True)
        secret = create_token(connection, name)
    print(secret)


@token.command("list")
def list_(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """List the tokens, without their secrets."""
    with _catalogue() as connection:
        listed = list_tokens(connection)
    if as_json:
        print(json.dumps({"tokens": [asdict(each) for each in listed]}, default=str))
        return
    print(f"{'Number':<8}{'Created':<12}{'State':<9}{'Entries':>7}  Name")
    for each in listed:
        state = "revoked" if each.revoked_at else "active"
        print(f"{each.id:<8}{each.created_at:%Y-%m-%d}  {state:<9}{each.entries:>7}  {each.name}")


@token.command()
def revoke(which: Annotated[str, typer.Argument(help="A token's name or number.")]) -> None:
    """Refuse a token from now on. Its entries stay."""
    with _catalogue() as connection:
        revoked = revoke_token(connection, which)
    print(f"Token {revoked.id}, of {revoked.name}, is revoked.")


@contextmanager
def _catalogue() -> Iterator[Connection]:
    with (
        operating(load_settings()) as settings,
        open_catalogue(admin_url(settings)).begin() as connection,
    ):
        yield connection
