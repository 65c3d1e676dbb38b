"""Installs a peer in an environment of its own, once."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).parent.parent
PEERS = ROOT / ".peers"


def install(name: str, *requirements: str) -> Path:
    """The folder of the environment's programs."""
    folder = PEERS / name
    stamp, wanted = folder / "installed", " ".join(requirements)
    if not stamp.exists() or stamp.read_text() != wanted:
        if not (folder / "bin/pip").exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        pip = [str(folder / "bin/pip"), "install", "--quiet", *requirements]
        subprocess.run(pip, check=True, stdout=sys.stderr)
        stamp.write_text(wanted)
    return folder / "bin"


def install_program(name: str) -> None:
    script = ["sh", "scripts/install-system.sh", name]
    subprocess.run(script, cwd=ROOT, check=True, stdout=sys.stderr)


def install_with_conda(name: str, packages: Sequence[str], requirements: Sequence[str]) -> Path:
    """For a peer that needs what only conda-forge has."""
    folder = PEERS / name
    if not (folder / "bin/pip").exists():
        if shutil.which("micromamba") is None:
            raise SystemExit(f"{name} needs packages from conda-forge. Install micromamba first.")
        create = [
            "micromamba",
            "create",
            "--quiet",
            "--yes",
            "-p",
            str(folder),
            "-c",
            "conda-forge",
        ]
        subprocess.run([*create, *packages], check=True, stdout=sys.stderr)
    return install(name, *requirements)
