"""Each snippet of the dataset page runs as it is shown."""

import html
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

PYTHON, SHELL = [sys.executable, "-c"], ["sh", "-c"]


@pytest.mark.parametrize(
    ("name", "program", "printed"),
    [
        ("client", PYTHON, "shape: (24, "),
        ("pandas", PYTHON, "kind"),
        ("polars", PYTHON, "kind"),
        ("duckdb", PYTHON, "kind"),
        ("sqlalchemy", PYTHON, "(0, 'P', 0, 1, 'a', "),
        ("r", ["Rscript", "-e"], "kind"),
        ("mariadb", SHELL, "crowd"),
        ("download", SHELL, "awkward"),
        ("relbench", SHELL, "awkward-relbench"),
    ],
)
def test_a_snippet_runs(site, awkward, tmp_path, name, program, printed):
    if not shutil.which(program[0]):
        pytest.skip(f"{program[0]} is not on PATH.")
    markup = httpx.get(f"{site.url}/dataset/{awkward}").raise_for_status().text
    code = html.unescape(re.search(f'data-snippet="{name}".*?<code>(.*?)</code>', markup, re.S)[1])
    env = site.env | {"PATH": f"{Path(sys.executable).parent}:{site.env['PATH']}"}
    env |= {"LC_ALL": "C.UTF-8"}
    del env["RELARIUM_URL"]
    done = subprocess.run(
        [*program, code], cwd=tmp_path, env=env, input="SHOW TABLES", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert printed in done.stdout
