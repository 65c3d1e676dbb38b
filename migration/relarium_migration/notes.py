"""What a migration left out or rewrote, for the terminal and the dataset's page."""

from collections import defaultdict

from relarium.errors import first_few


class Notes:
    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, what: str, subject: str) -> None:
        self._subjects[what][subject] = None

    def lines(self) -> tuple[str, ...]:
        return tuple(f"{what}: {first_few(names, 200)}" for what, names in self._subjects.items())
