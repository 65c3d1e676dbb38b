"""Fetches a file. A transfer that breaks goes on where it stopped, in this run or the next."""

import hashlib
import shutil
from pathlib import Path, PurePosixPath

import httpx

from relarium.errors import RelariumError
from relarium.locks import locked
from relarium_migration.progress import Progress
from relarium_migration.sources.retry import retried

_WORTH_RETRYING = {408, 416, 425, 429, 500, 502, 503, 504}


class _DropError(Exception):
    """The transfer failed, and may yet succeed."""


def download(address: str, partials: Path, folder: Path, progress: Progress) -> Path:
    """The whole file, in `folder`. What has arrived so far waits in `partials`."""
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL as error:
        raise RelariumError(f"its source is no valid address: {error}.") from None
    part = partials / hashlib.sha256(address.encode()).hexdigest()[:32]
    transfer = _Transfer(url, part, progress)
    with locked(part.with_suffix(".lock")):
        while not retried(transfer.advance, _DropError, "Run again to resume."):
            pass
        name = PurePosixPath(url.path).name.lstrip(".") or "dump.sql"
        whole = Path(shutil.move(part, folder / name))
        transfer.validator.unlink()
    return whole


class _Transfer:
    def __init__(self, url: httpx.URL, part: Path, progress: Progress) -> None:
        self._url, self._part, self._progress = url, part, progress
        self._shown = url.copy_with(userinfo=b"", query=None)  # Either may hold a secret.
        self._furthest = 0
        self.validator = part.with_suffix(".validator")

    def advance(self) -> bool:
        """Whether the file is whole. A drop after new ground was gained is no failure."""
        try:
            self._request()
        except httpx.RequestError as error:
            if self._held() <= self._furthest:
                raise _DropError(f"cannot download {self._shown}: {error}") from None
            self._furthest = self._held()
            return False
        return True

    def _held(self) -> int:
        return self._part.stat().st_size if self._part.exists() else 0

    def _request(self) -> None:
        headers = {"Accept-Encoding": "identity"}
        if (held := self._held()) and self.validator.exists():
            headers["Range"] = f"bytes={held}-"
            if validator := self.validator.read_text():  # If the file changed, all of it comes.
                headers["If-Range"] = validator
        with httpx.stream(
            "GET", self._url, headers=headers, follow_redirects=True, timeout=30
        ) as response:
            resumes = response.status_code == httpx.codes.PARTIAL_CONTENT
            is_misplaced = not response.headers.get("Content-Range", "").startswith(
                f"bytes {held}-"
            )
            cause = f"{self._shown} answered with status {response.status_code}"
            if response.status_code == 416 or (resumes and is_misplaced):
                self._part.unlink(missing_ok=True)
                raise _DropError(cause)
            if response.status_code in _WORTH_RETRYING:
                raise _DropError(cause)
            if not response.is_success:
                raise RelariumError(f"{cause}. Check its source in the manifest.")
            with self._part.open("ab" if resumes else "wb") as file:
                tag = response.headers.get("ETag", "W/")
                modified = response.headers.get("Last-Modified", "")
                self.validator.write_text(modified if tag.startswith("W/") else tag)
                for chunk in response.iter_raw():
                    file.write(chunk)
                    self._progress(f"downloading, {file.tell() / 1e6:,.0f} MB")
