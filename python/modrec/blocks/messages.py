"""Results and routed signals to PMT and back."""

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import lru_cache
from itertools import count
from operator import attrgetter
from typing import Any

import numpy as np
import pmt

from modrec.records.result import Result
from modrec.records.routed import Routed

RESULTS_PORT, SIGNALS_PORT = "results", "signals"
MOST_PDU_SAMPLES = 4096  # a block may write half its buffer at once, and the default one holds 64 KiB
_PDU_KEYS = dict.fromkeys(("sample_rate_hz", "first_sample", "center_offset_hz"), pmt.PMT_NIL) | {
    "decimation": pmt.from_double(1)
}
_PIECE, _PART, _NUM_PARTS = map(pmt.intern, ("piece", "part", "num_parts"))
_pieces = count(1)

_TEXT, _WHOLE, _REAL = (
    (pmt.intern, pmt.symbol_to_string),
    (pmt.from_long, pmt.to_long),
    (pmt.from_double, pmt.to_double),
)
_BYTES = (  # for the time, since a symbol is never freed
    lambda text: pmt.init_u8vector(len(text), list(text.encode())),
    lambda value: bytes(pmt.u8vector_elements(value)).decode(),
)
_BY_TYPE: dict[Any, Any] = {str: _TEXT, int: _WHOLE, str | None: _BYTES}
# A frame model sends thousands of results a second, and pmt.to_pmt and pmt.to_python would take most of the time.
_FIELDS: list[tuple[Any, ...]] = [
    (field.name, pmt.intern(field.name), *_BY_TYPE.get(field.type, _REAL)) for field in fields(Result)
]
_STEADY = ("label", "family", "track", "sample_count", "bandwidth_hz", "symbol_rate_hz", "model")
_steady_values = attrgetter(*_STEADY)
_VARYING = [field for field in _FIELDS if field[0] not in _STEADY]


@lru_cache(4096)
def _steady_part(values: tuple[Any, ...]) -> Any:
    """A dictionary is a list that cannot be changed, so the messages of many frames can share this end of it."""
    message, named = pmt.make_dict(), dict(zip(_STEADY, values, strict=True))
    for name, key, pack, _ in _FIELDS:
        if name in named:
            message = pmt.acons(key, pmt.PMT_NIL if named[name] is None else pack(named[name]), message)
    return message


def to_message(result: Result) -> Any:
    message, values, add, null = _steady_part(_steady_values(result)), vars(result), pmt.acons, pmt.PMT_NIL
    for name, key, pack, _ in _VARYING:
        value = values[name]
        message = add(key, null if value is None else pack(value), message)
    return message


def from_message(message: Any) -> Result:
    values = ((pmt.dict_ref(message, key, pmt.PMT_NIL), unpack) for _, key, _, unpack in _FIELDS)
    unpacked: list[Any] = [None if pmt.is_null(value) else unpack(value) for value, unpack in values]
    return Result(*unpacked)


def to_pdus(routed: Routed) -> Iterator[Any]:
    """Yield a signal's samples in parts that fit GNU Radio's default buffers."""
    shared, starts = to_message(routed.result), range(0, len(routed.samples), MOST_PDU_SAMPLES)
    shared = pmt.acons(_PIECE, pmt.from_long(next(_pieces)), pmt.acons(_NUM_PARTS, pmt.from_long(len(starts)), shared))
    for number, start in enumerate(starts):
        part, about = routed.part(start, start + MOST_PDU_SAMPLES), pmt.acons(_PART, pmt.from_long(number), shared)
        for key in _PDU_KEYS:
            about = pmt.acons(pmt.intern(key), pmt.from_double(getattr(part, key)), about)
        yield pmt.cons(about, pmt.init_c32vector(len(part.samples), part.samples.tolist()))


def from_pdu(message: Any) -> Routed:
    about = pmt.car(message)
    figures = (pmt.to_double(pmt.dict_ref(about, pmt.intern(key), absent)) for key, absent in _PDU_KEYS.items())
    return Routed(from_message(about), np.array(pmt.c32vector_elements(pmt.cdr(message)), np.complex64), *figures)


class Joiner:
    """Puts the parts of routed signals together again. Those of several classifiers may come between each other."""

    def __init__(self) -> None:
        self._parts: dict[int, list[Routed]] = {}

    def add(self, message: Any) -> Routed | None:
        """Take a PDU, and return the whole signal if that was its last part."""
        piece, part, num_parts = (
            pmt.to_long(pmt.dict_ref(pmt.car(message), key, pmt.from_long(0))) for key in (_PIECE, _PART, _NUM_PARTS)
        )
        self._parts.setdefault(piece, []).append(from_pdu(message))
        if part + 1 < num_parts:
            return None
        parts = self._parts.pop(piece)
        return replace(parts[0], samples=np.concatenate([own.samples for own in parts]))
