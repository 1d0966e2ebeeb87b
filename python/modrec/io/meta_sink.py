"""What GNU Radio's File Meta Sink writes: segments of samples, whose headers are inline or in `FILE.hdr`."""

import logging
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, BinaryIO

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from modrec.io import pmt
from modrec.io.formats import SampleFormat
from modrec.io.recording import Extent, Recording
from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning

log = logging.getLogger(__name__)

DETACHED = ".hdr"
MOST_SEGMENTS = 1_000_000
_FIXED_BYTES = 149  # the part of a header that comes before its extra dictionary
_MOST_HEADER_BYTES = 1 << 20
_FIRST_KEY = re.compile(rb"[\x07\x09]\x07\x02\x00[\x04-\x07](?:version|rx_rate|rx_time|size|type|cplx|strt|bytes)")
_KIND_AND_BITS = {0: ("i", 8), 1: ("i", 16), 2: ("i", 32), 3: ("i", 32), 5: ("f", 32), 6: ("f", 64)}  # gr_file_types
_FIRST_S, _LAST_S = 946_684_800, 32_503_680_000  # the years 2000 and 3000; an earlier time counts from the start


class _Header(BaseModel):
    rate_hz: float = Field(alias="rx_rate")
    time: tuple[int, float] = Field(alias="rx_time")
    centre_hz: Any = Field(None, alias="rx_freq")  # a tag, which may hold anything
    item_bytes: PositiveInt = Field(alias="size")
    item_type: int = Field(alias="type")
    is_complex: bool = Field(alias="cplx")
    header_bytes: Annotated[int, Field(alias="strt", ge=_FIXED_BYTES, le=_MOST_HEADER_BYTES)]
    data_bytes: NonNegativeInt = Field(alias="bytes")

    @property
    def time_s(self) -> float:
        return self.time[0] + self.time[1]


def is_header(head: bytes) -> bool:
    return bool(_FIRST_KEY.match(head))


def detached_header(path: Path) -> Path | None:
    """Return the file of headers that belongs to these samples, if there is one."""
    if not (headers := Path(f"{path}{DETACHED}")).is_file():
        return None
    with headers.open("rb") as file:
        return headers if is_header(file.read(_FIXED_BYTES)) else None


def open_meta_sink(data_path: Path, header_path: Path) -> Recording:
    """The two paths are the same where the headers are inline."""
    with header_path.open("rb") as file:
        segments = _segments(file, data_path.stat().st_size, is_inline=data_path == header_path)
        first, offset, num_bytes = next(segments)
        extents, earlier = [Extent(offset, num_bytes, _tuning(first, None))], first
        for header, offset, num_bytes in segments:
            if len(extents) == MOST_SEGMENTS:
                raise ModrecError(f"it has over {MOST_SEGMENTS:,} segments, which is the limit")
            if num_bytes:
                extents.append(Extent(offset, num_bytes, _tuning(header, earlier)))
            earlier = header
    return Recording(data_path, _format(first), extents)


def _segments(file: BinaryIO, size: int, is_inline: bool) -> Iterator[tuple[_Header, int, int]]:
    """Yield each header, with the offset and the length of its samples."""
    place = offset = 0
    if not (header := _header_at(file, place)):
        raise ModrecError("its first File Meta Sink header is damaged")
    while header:
        place += header.header_bytes
        if is_inline:
            offset, place = place, min(place + header.data_bytes, size)
        following = _header_at(file, place)
        # The block fills in a length when the segment ends, so a flowgraph that was killed leaves zero in the last.
        left = max(size - offset, 0)
        num_bytes = min(header.data_bytes, left) if header.data_bytes or following else left
        yield header, offset, num_bytes
        header, offset = following, offset + num_bytes
    if size - offset > _FIXED_BYTES:
        log.warning("%s: a header is damaged, so the last %d bytes are left out", Path(file.name).name, size - offset)


def _header_at(file: BinaryIO, place: int) -> _Header | None:
    file.seek(place)
    try:
        fields = pmt.read_dict(file.read(_FIXED_BYTES))
        if extra_bytes := _Header.model_validate(fields).header_bytes - _FIXED_BYTES:
            fields = pmt.read_dict(file.read(extra_bytes)) | fields
        return _Header.model_validate(fields)
    except ValueError:
        return None


def _format(header: _Header) -> SampleFormat:
    """GRC can store complex integers only as vectors of two real ones. Longer vectors are runs of samples."""
    if header.item_type not in _KIND_AND_BITS:
        raise ModrecError(f"its items have type {header.item_type}; only bytes, shorts, ints and floats can be read")
    kind, bits = _KIND_AND_BITS[header.item_type]
    return SampleFormat(header.is_complex or header.item_bytes * 8 == 2 * bits, kind, bits)


def _tuning(header: _Header, earlier: _Header | None) -> Tuning:
    is_dated = _FIRST_S <= header.time_s < _LAST_S and not (earlier and _is_carried_over(header, earlier))
    return Tuning(
        header.rate_hz if header.rate_hz > 1 else None,  # the block's default is 1
        float(header.centre_hz) if type(header.centre_hz) in (int, float) else None,
        datetime.fromtimestamp(header.time_s, UTC) if is_dated else None,
    )


def _is_carried_over(header: _Header, earlier: _Header) -> bool:
    """Tell whether the block made this time up from the earlier one, rather than taking it from an `rx_time` tag.

    It repeats the time when another tag begins a segment, and counts on from there, so such times fall behind.
    """
    step_s = header.time[0] - earlier.time[0] + header.time[1] - earlier.time[1]
    duration_s = earlier.data_bytes / earlier.item_bytes / max(earlier.rate_hz, 1)
    return step_s == 0 or abs(step_s - duration_s) < 1e-9
