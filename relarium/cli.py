"""The `relarium` command. It imports a command's package only when that command runs."""

import sys
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from relarium.errors import RelariumError


@dataclass(frozen=True)
class Command:
    module: str
    """Holds a function, or a Typer of subcommands, with the command's name."""
    extra: str | None
    summary: str


_PLAIN = "relarium.commands"
_STACK = "relarium.stack.commands"
_MIGRATION = "relarium_migration.commands"
_LEARNER = "relarium_learner.commands"

COMMANDS = {
    "up": Command(_STACK, "server", "Run MariaDB, the site and a learner until Ctrl-C."),
    "migrate": Command(_MIGRATION, "server", "Publish datasets of the manifest."),
    "add": Command(_MIGRATION, "server", "Publish a database of your own."),
    "remove": Command(_MIGRATION, "server", "Remove a dataset, and keep its scores."),
    "task": Command("relarium_migration.task_commands", "server", "Add or list a dataset's tasks."),
    "token": Command(_STACK, "server", "Make, list and revoke submission tokens."),
    "status": Command(_STACK, "server", "Check each part of the site."),
    "backup": Command(_STACK, "server", "Copy the whole site into one file."),
    "restore": Command(_STACK, "server", "Raise a site from a backup."),
    "download": Command(_PLAIN, None, "Fetch a dataset's tables, or a task's rows."),
    "submit": Command(_PLAIN, None, "Send predictions to a board."),
    "withdraw": Command(_PLAIN, None, "Take an entry of yours off its board."),
    "features": Command(f"{_LEARNER}.features", "learner", "Write a task's features as Parquet."),
    "train": Command(f"{_LEARNER}.train", "learner", "Train a model on a task and score it."),
    "predict": Command(f"{_LEARNER}.predict", "learner", "Apply a saved model to a database."),
    "schema": Command(f"{_LEARNER}.schema", "learner", "Write what each column means, to edit."),
    "tune": Command(f"{_LEARNER}.tune", "tune", "Search a model's hyperparameters."),
    "learn": Command(f"{_LEARNER}.learn", "learner", "Train and submit where a result is lacking."),
    "serve": Command("relarium_webapp.commands", "server", "Run the site alone."),
    "init": Command(_STACK, "server", "Make a new site's secrets."),
}


class _LazyGroup(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """A stand-in with the summary, which is all that the list of commands needs."""
        command = COMMANDS.get(cmd_name)
        return command and TyperCommand(cmd_name, help=command.summary)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        assert name is not None
        command = COMMANDS[name]
        loaded = getattr(import_module(command.module), name)
        if not isinstance(loaded, typer.Typer):
            function, loaded = loaded, typer.Typer(add_completion=False)
            loaded.command(name)(function)
        return name, typer.main.get_command(loaded), rest


app = typer.Typer(cls=_LazyGroup, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def _relarium() -> None:
    """A relational-learning benchmark repository that anyone can host."""


def main() -> None:
    arguments = sys.argv[1:] or ["--help"]
    try:
        sys.exit(app(arguments, prog_name="relarium", standalone_mode=False))
    except (RelariumError, OSError) as error:
        _fail(str(error))
    except typer.TyperException as error:
        command = f"relarium {arguments[0]}" if arguments[0] in COMMANDS else "relarium"
        _fail(f"{error.format_message()} See `{command} --help`.", status=2)
    except typer.Abort:
        _fail("Cancelled.")
    except ModuleNotFoundError as error:
        if (extra := COMMANDS[arguments[0]].extra) is None:
            _fail(f"{error}. Install relarium again.")
        _fail(
            f'{error}. This command needs the {extra} extra: pip install ".[{extra}]" in a clone.'
        )


def _fail(message: str, status: int = 1) -> NoReturn:
    print("Error:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(status)
