"""SDRangel's `.sdriq`: a header of 32 bytes, and then I and Q."""

import struct
import zlib
from datetime import UTC, datetime, timedelta
from pathlib import Path

from modrec.io.formats import SampleFormat
from modrec.io.recording import Extent, Recording
from modrec.records.tuning import Tuning

SUFFIX = ".sdriq"
_HEADER = struct.Struct("<IQQI4xI")  # rate, centre, start, bits, and a CRC-32 of what comes before it
_FORMAT_OF_BITS = {16: SampleFormat(True, "i", 16), 24: SampleFormat(True, "i", 32, full_scale=1 << 23)}
_FIRST_S, _LAST_S = 946_684_800, 32_503_680_000  # the years 2000 and 3000


def is_sdriq(head: bytes) -> bool:
    """Tell whether a file that begins with these bytes has a sound header."""
    if len(head) < _HEADER.size:
        return False
    *_, bits, crc = _HEADER.unpack_from(head)
    return bits in _FORMAT_OF_BITS and crc == zlib.crc32(head[: _HEADER.size - 4])


def open_sdriq(path: Path, head: bytes) -> Recording:
    rate_hz, centre_hz, stamp, bits, _ = _HEADER.unpack_from(head)
    start_s = stamp if stamp < _LAST_S else stamp / 1000  # SDRangel went from seconds to milliseconds in version 6
    time = datetime.fromtimestamp(0, UTC) + timedelta(seconds=start_s) if _FIRST_S <= start_s < _LAST_S else None
    tuning = Tuning(float(rate_hz) or None, float(centre_hz) or None, time)
    return Recording(path, _FORMAT_OF_BITS[bits], [Extent(_HEADER.size, path.stat().st_size - _HEADER.size, tuning)])
