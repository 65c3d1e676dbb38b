"""Installs a peer in an environment of its own, once."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PEERS = ROOT / ".peers"


def install(name: str, *requirements: str) -> Path:
    """The folder of the environment's programs."""
    folder = PEERS / name
    stamp, wanted = folder / "installed", " ".join(requirements)
    if not stamp.exists() or stamp.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        pip = [str(folder / "bin/pip"), "install", "--quiet", *requirements]
        subprocess.run(pip, check=True, stdout=sys.stderr)
        stamp.write_text(wanted)
    return folder / "bin"


def install_program(name: str) -> None:
    script = ["sh", "scripts/install-system.sh", name]
    subprocess.run(script, cwd=ROOT, check=True, stdout=sys.stderr)
