"""Reads GNU Radio's serialised PMTs. Its own reader may not be installed, and trusts any length it is given."""

import struct
from io import BytesIO
from typing import Any

_SYMBOL, _PAIR, _VECTOR, _DICT, _UNIFORM_VECTOR, _TUPLE = b"\x02", b"\x07", b"\x08", b"\x09", b"\x0a", b"\x0c"
_CONSTANTS = {b"\x00": True, b"\x01": False, b"\x06": None}
_NUMBERS = {b"\x03": ">i", b"\x04": ">d", b"\x05": ">dd", b"\x0b": ">Q", b"\x0d": ">q"}
_ELEMENT_BYTES = dict(enumerate((1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)))  # u8, s8, ... f32, f64, c32, c64


def read_dict(data: bytes) -> dict[str, Any]:
    """Return the dictionary that `data` begins with, or raise ValueError. Uniform vectors are left as bytes."""
    try:
        cells = _value(BytesIO(data)) or [None]
        return {cell[0]: cell[1] for cell in cells[:-1] if len(cell) == 2}
    except (struct.error, KeyError, TypeError, RecursionError) as error:
        raise ValueError("not a serialised PMT dictionary") from error


def _value(stream: BytesIO) -> Any:
    """A chain of pairs becomes a list of each one's first value, and then the last one's second."""
    cells = []
    while (tag := stream.read(1)) in (_PAIR, _DICT):
        cells.append(_value(stream))
    last = _atom(tag, stream)
    return [*cells, last] if cells else last


def _atom(tag: bytes, stream: BytesIO) -> Any:
    if tag in _CONSTANTS:
        return _CONSTANTS[tag]
    if tag == _SYMBOL:
        return stream.read(*_unpacked(">H", stream)).decode(errors="replace")
    if tag in (_VECTOR, _TUPLE):
        return tuple(_value(stream) for _ in range(*_unpacked(">I", stream)))
    if tag == _UNIFORM_VECTOR:
        element, length, padding = _unpacked(">BIB", stream)
        return stream.read(padding + length * _ELEMENT_BYTES[element])[padding:]
    parts = _unpacked(_NUMBERS[tag], stream)
    return complex(*parts) if len(parts) == 2 else parts[0]


def _unpacked(layout: str, stream: BytesIO) -> tuple[Any, ...]:
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))
