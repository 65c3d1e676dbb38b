"""How MariaDB's values arrive in Python.

Decimals, dates and times stay the server's text, since Python's types cannot hold them all.
"""

import struct
from collections.abc import Callable, Sequence
from io import BytesIO
from itertools import starmap
from typing import Any

from asyncmy.constants import FIELD_TYPE, FLAG

Cell = int | float | str | bytes | None
Row = tuple[Any, ...]

_SHAPES = ("POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON")
_COLLECTION = "GEOMETRYCOLLECTION"
_NAMES = dict(enumerate((*_SHAPES, _COLLECTION), start=1))
_SRID_BYTES = 4


def with_bits_read(rows: list[Row], fields: Sequence[Any]) -> list[Row]:
    """A stored BIT comes as its bytes. One that is worked out is flagged, and comes as digits."""
    bits = {at: f.flags for at, f in enumerate(fields) if f.type_code == FIELD_TYPE.BIT}

    def read(at: int, cell: Any) -> Any:
        if at not in bits or cell is None:
            return cell
        return int(cell) if bits[at] & FLAG.BINARY and cell.isdigit() else int.from_bytes(cell)

    return [tuple(starmap(read, enumerate(row))) for row in rows] if bits else rows


def _geometry(stored: bytes) -> str | bytes:
    """Well-known text. The server will hold bytes that are no geometry, and those stay bytes."""
    try:
        return "".join(_shape(BytesIO(stored[_SRID_BYTES:])))
    except (struct.error, KeyError, RecursionError):
        return stored


def _shape(source: BytesIO) -> tuple[str, str]:
    order = "<" if source.read(1) == b"\1" else ">"

    def count() -> int:
        return int(struct.unpack(f"{order}I", source.read(4))[0])

    def point() -> str:
        pair = struct.unpack(f"{order}2d", source.read(16))
        return " ".join(repr(number).removesuffix(".0") for number in pair)

    def several(part: Callable[[], str]) -> str:
        return f"({','.join([part() for _ in range(count())])})"

    name = _NAMES[count()]
    if name == "POINT":
        return name, f"({point()})"
    parts: dict[str, Callable[[], str]] = {
        "LINESTRING": point,
        "POLYGON": lambda: several(point),
        "MULTIPOINT": lambda: _shape(source)[1].strip("()"),
        _COLLECTION: lambda: "".join(_shape(source)),
    }
    body = several(parts.get(name, lambda: _shape(source)[1]))
    return name, " EMPTY" if body == "()" else body


DECODERS: dict[int, Callable[[bytes], Cell]] = {
    FIELD_TYPE.TINY: int,
    FIELD_TYPE.SHORT: int,
    FIELD_TYPE.INT24: int,
    FIELD_TYPE.LONG: int,
    FIELD_TYPE.LONGLONG: int,
    FIELD_TYPE.YEAR: int,
    FIELD_TYPE.FLOAT: float,
    FIELD_TYPE.DOUBLE: float,
    FIELD_TYPE.GEOMETRY: _geometry,
}
