"""Opens a dump, plain or compressed, as a stream of bytes."""

import bz2
import gzip
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from relarium_migration.dump.errors import DumpError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".bz2": bz2.open,
}


def plain_name(path: Path) -> Path:
    """The file's name without the suffix of its compression."""
    return path.with_suffix("") if path.suffix.lower() in OPENERS else path


@contextmanager
def decompressed(path: Path, file: IO[bytes]) -> Iterator[IO[bytes]]:
    """The content of `file`, which the caller has opened at `path`."""
    opener = OPENERS.get(path.suffix.lower())
    try:
        yield opener(file) if opener else file
    except EOFError:
        raise DumpError(f"{path.name} is truncated. Copy or download it again.") from None
    except (OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        if getattr(error, "errno", None):
            raise
        raise DumpError(f"{path.name} cannot be decompressed ({error}). Is it damaged?") from None
