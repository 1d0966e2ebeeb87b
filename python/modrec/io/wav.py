"""WAV as radio programs write it. Audio libraries misread a header with no length, and KiwiSDR's many data chunks."""

import struct
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import BinaryIO

import numpy as np

from modrec.io.formats import SampleFormat
from modrec.io.recording import Extent, Recording
from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
MOST_CHUNKS = 1_000_000  # six hours from a KiwiSDR, which writes two for every 512 samples


def open_wav(path: Path) -> Recording:
    """Open a WAV or RF64 file: two channels are I and Q, and one, or two equal ones, a real signal."""
    size = path.stat().st_size
    extents, described, long_length, centre_hz = [], None, 0, None
    with path.open("rb") as file:
        header = file.read(12)
        if header[:4] not in (b"RIFF", b"RF64") or header[8:] != b"WAVE":
            raise ModrecError("it is not a WAV file; if it holds raw samples, give --format")
        for number in count():
            if len(header := file.read(8)) < 8 or not header[:4].strip(b"\0"):
                break
            if number == MOST_CHUNKS:
                raise ModrecError(f"the WAV file has over {MOST_CHUNKS:,} chunks, which is the limit")
            (name, length), start = struct.unpack("<4sI", header), file.tell()
            if name == b"fmt ":
                described = _described(file.read(min(length, 40)))
            elif name == b"auxi":
                centre_hz = _centre_in(file.read(min(length, 36)))
            elif name == b"ds64":
                long_length = int.from_bytes(file.read(16)[8:], "little")
            elif name == b"data":
                length = min(long_length or length, size)
                # A recorder that was cut off leaves a wrong length: then the samples run to the end of the file.
                if not _chunk_begins(file, start + length + length % 2, size):
                    length = size - start
                extents.append(Extent(start, length))
            file.seek(start + length + length % 2)
    if not described or not extents:
        raise ModrecError("the WAV file has no format chunk or no data chunk")
    sample_format, rate = described
    recording = Recording(path, sample_format, extents).beginning_with(Tuning(float(rate) or None, centre_hz))
    if sample_format.is_complex and _channels_are_equal(recording):
        return replace(recording, sample_format=replace(sample_format, is_complex=False, doubled=True))
    return recording


def _centre_in(chunk: bytes) -> float | None:
    """SDR#, SDRuno and HDSDR write two Windows times and then the frequency. Other programs put text there."""
    year, month, centre_hz = struct.unpack("<HH28xI", chunk.ljust(36, b"\0"))
    return float(centre_hz) if centre_hz and year < 3000 and month <= 12 else None


def _channels_are_equal(recording: Recording) -> bool:
    chunks = (item for item in recording.read() if isinstance(item, np.ndarray))
    return all(np.array_equal(chunk.real, chunk.imag) for chunk in chunks)


def _chunk_begins(file: BinaryIO, place: int, size: int) -> bool:
    file.seek(place)
    header = file.read(8)
    named = len(header) == 8 and header[:4].rstrip(b" ").isalnum()
    return named and place + 8 + int.from_bytes(header[4:], "little") <= size


def _described(chunk: bytes) -> tuple[SampleFormat, int]:
    code, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", chunk.ljust(16, b"\0"))
    if code == _EXTENSIBLE:
        code = int.from_bytes(chunk[24:26], "little")
    if channels not in (1, 2):
        raise ModrecError(f"the WAV file has {channels} channels; it must have one (real) or two (I and Q)")
    if bits not in {_PCM: (8, 16, 24, 32), _FLOAT: (32, 64)}.get(code, ()):
        raise ModrecError(f"the WAV file has encoding {code} with {bits} bits; it must be PCM or floating point")
    return SampleFormat(channels == 2, "f" if code == _FLOAT else "u" if bits == 8 else "i", bits), rate
