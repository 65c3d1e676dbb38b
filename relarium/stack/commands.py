"""The operator's commands."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from sqlalchemy import Connection

from relarium.catalogue.accounts import admin_url
from relarium.catalogue.tables import CATALOGUE, entries, open_catalogue
from relarium.catalogue.tokens import create_token, list_tokens, revoke_token
from relarium.settings import DEFAULT_PORT, DEFAULT_SQL_PORT, load_settings
from relarium.stack.archive import Manifest
from relarium.stack.backup import back_up
from relarium.stack.provision import operating
from relarium.stack.restore import restore_site
from relarium.stack.secrets import make_secrets
from relarium.stack.status import check_site
from relarium.stack.supervisor import run_stack

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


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


def status(as_json: AsJson = False) -> None:
    """Check each part of the site, and say what to do about one that fails."""
    checks = list(check_site(load_settings()))
    if as_json:
        print(json.dumps({"checks": [asdict(check) for check in checks]}))
    else:
        for check in checks:
            print(f"{'FAIL' if check.remedy else 'ok':<6}{check.part:<11}{check.finding}")
            if check.remedy:
                print(f"{'':<17}{check.remedy}")
    raise typer.Exit(any(check.remedy for check in checks))


def backup(file: Annotated[Path, typer.Argument(help="A new file.")]) -> None:
    """Copy the whole site into one file, while it runs or not."""
    print(f"Wrote {file}, with {_contents(back_up(load_settings(), file))}.")


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Lose the site that RELARIUM_HOME holds.")
    ] = False,
) -> None:
    """Raise a site from a backup, and check it."""
    manifest = restore_site(load_settings(), file, replace)
    when = f"{manifest.made_at:%Y-%m-%d %H:%M} UTC"
    print(f"Restored and checked the site of {when}, with {_contents(manifest)}.")


def _contents(manifest: Manifest) -> str:
    scores = manifest.catalogue[f"{CATALOGUE}.{entries.name}"]
    return f"datasets: {len(manifest.datasets):,}, entries: {scores:,}"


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
def list_(as_json: AsJson = False) -> None:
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
