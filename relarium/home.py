"""Where things lie under `RELARIUM_HOME`, and where the files that ship with Relarium lie."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    root: Path

    @property
    def mariadb(self) -> Path:
        return self.root / "mariadb"

    @property
    def files(self) -> Path:
        return self.root / "files"

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def run(self) -> Path:
        return self.root / "run"

    @property
    def up_lock(self) -> Path:
        return self.run / "up.lock"

    @property
    def migration_lock(self) -> Path:
        """Whoever holds it may change the datasets."""
        return self.run / "migration.lock"

    @property
    def site_address(self) -> Path:
        return self.run / "url"

    # Each secret has a folder of its own, so that a container can mount only the one it needs.

    @property
    def admin_password(self) -> Path:
        return self.root / "secrets" / "admin" / "password"

    @property
    def site_password(self) -> Path:
        return self.root / "secrets" / "site" / "password"

    @property
    def learner_token(self) -> Path:
        return self.root / "secrets" / "learner" / "token"


def shipped(path: str) -> Path:
    """A file named by its path in the repository. A wheel holds it inside this package."""
    package = Path(__file__).parent
    packed = package / "shipped" / path
    return packed if packed.exists() else package.parent / path
