"""The pages and pictures in a folder of documentation."""

from dataclasses import dataclass
from pathlib import Path

from relarium.errors import unknown
from relarium_webapp.manual.markdown import Article, article
from relarium_webapp.manual.reference import Node, reference

REFERENCE = "reference"
PICTURES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}


@dataclass(frozen=True)
class Manual:
    folder: Path
    base: str
    """The address under which the site serves the folder."""
    openapi: Node

    def articles(self) -> dict[str, Article]:
        """By name, in the order of their titles."""
        sources = {path.stem: path.read_text("utf-8") for path in self.folder.glob("*.md")}
        sources[REFERENCE] = reference(self.openapi)
        made = {name: article(source, self.base) for name, source in sources.items()}
        return dict(sorted(made.items(), key=lambda item: _filed_under(item[1].title or item[0])))

    def picture(self, name: str) -> tuple[bytes, str]:
        """Its bytes and media type. The name is looked up, and never joined to a path."""
        found = (path for path in self.folder.rglob("*") if path.suffix in PICTURES)
        paths = {path.relative_to(self.folder).as_posix(): path for path in found}
        if name not in paths:
            raise unknown("picture in the manual", name, paths)
        return paths[name].read_bytes(), PICTURES[paths[name].suffix]


def _filed_under(title: str) -> str:
    return title.casefold().removeprefix("the ")
