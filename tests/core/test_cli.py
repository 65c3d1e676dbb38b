import subprocess
import sys

import pytest

from relarium.cli import COMMANDS
from relarium.settings import Settings
from tests.stack import ROOT


def test_the_list_of_commands_loads_no_service():
    script = (
        "import sys, relarium.cli as cli; cli.app(['--help'], standalone_mode=False);"
        "print([m for m in sys.modules if m.startswith(('relarium_', 'polars', 'torch'))])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.splitlines()[-1] == "[]"
    assert all(name in printed for name in COMMANDS)


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (["trian"], {}, "No such command"),
        (["up", "--port", "x"], {}, "--port"),
        (["add", "absent.sql"], {}, "absent.sql"),
        (["migrate", "cora"], {}, "Did you mean 'CORA'"),
        (["init"], {"RELARIUM_PORT": "many"}, "RELARIUM_PORT is not valid"),
    ],
)
def test_a_mistake_is_one_line(new_site, arguments, env, cause):
    assert cause in new_site.refusal(*arguments, env=env)


def test_every_setting_and_command_is_documented():
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    wanted = [f"RELARIUM_{name.upper()}" for name in Settings.model_fields]
    wanted += [f"relarium {name}" for name in COMMANDS]
    assert [name for name in wanted if f"`{name}" not in docs] == []
