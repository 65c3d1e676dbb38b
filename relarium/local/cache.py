"""Downloads, kept under their checksums."""

import hashlib
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import httpx

from relarium.errors import RelariumError
from relarium.locks import locked
from relarium.records import File

_ATTEMPTS = 3


class UnreachableError(RelariumError):
    """The site does not answer, or cannot serve just now."""


@dataclass(frozen=True)
class Cache:
    root: Path
    http: httpx.Client

    def fetch(self, address: str, file: File) -> Path:
        """The file, verified. What a broken transfer brought is kept for the next."""
        if not re.fullmatch("[0-9a-f]{64}", file.sha256):
            raise RelariumError(f"The site lists no valid checksum for {file.name!r}.")
        path = self.root / "files" / file.sha256
        if _is_whole(path, file):
            return path
        with locked(path.with_suffix(".lock")):
            if not _is_whole(path, file):  # Another process may have just brought it.
                self._download(address, file, path.with_suffix(".part")).replace(path)
        return path

    def note(self, subject: str) -> bytes | None:
        path = self._note_path(subject)
        return path.read_bytes() if path.exists() else None

    def keep_note(self, subject: str, content: bytes) -> None:
        """Keep a small answer of the site, for when it is out of reach."""
        path = self._note_path(subject)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(content)
        Path(draft.name).replace(path)

    def _note_path(self, subject: str) -> Path:
        return self.root / "notes" / hashlib.sha256(subject.encode()).hexdigest()

    def _download(self, address: str, file: File, part: Path) -> Path:
        part.touch()
        failures, furthest = 0, part.stat().st_size
        while failures < _ATTEMPTS:
            try:
                self._append(address, file, part)
            except httpx.TransportError as error:
                fault: RelariumError = UnreachableError(
                    f"Cannot download {file.name} ({error}). Run again to resume."
                )
            else:
                if _is_whole(part, file):
                    return part
                part.write_bytes(b"")
                fault = RelariumError(
                    f"{file.name} does not match its checksum. Tell the site's operator."
                )
            held = part.stat().st_size
            failures, furthest = failures + (held <= furthest), max(held, furthest)
        raise fault

    def _append(self, address: str, file: File, part: Path) -> None:
        held = part.stat().st_size
        if held >= file.size:
            return
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
        query = {"sha256": file.sha256}
        with self.http.stream("GET", address, params=query, headers=headers) as response:
            if not response.is_success:
                kind = UnreachableError if response.is_server_error else RelariumError
                raise kind(f"Cannot download {file.name}: status {response.status_code}.")
            resumes = response.status_code == httpx.codes.PARTIAL_CONTENT
            with part.open("ab" if resumes else "wb") as out:
                for chunk in response.iter_bytes():
                    out.write(chunk)
                    if out.tell() > file.size:
                        return


def _is_whole(path: Path, file: File) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == file.sha256
