"""Tells when bytes cannot be samples of the format that they are said to have.

Each test looks for something that no receiver produces, however weak, clipped or clean its signal.
"""

import logging
import string

import numpy as np

from modrec.io.formats import SampleFormat
from modrec.records.errors import ModrecError

log = logging.getLogger(__name__)

PROBE_BYTES = 1 << 15  # from one place in a file
_LEAST_BYTES = 2048


def check_format(data: bytes, sample_format: SampleFormat, is_stated: bool = False, name: str = "") -> None:
    """`data` must begin with a sample. Where a person has stated the format, the file `name` gets only a warning."""
    if not (doubt := _doubt(data, sample_format)):
        return
    if not is_stated:
        raise ModrecError(f"{doubt}. To read it all the same, give --format {sample_format.name}")
    log.warning("%s is read as %s, but %s", name, sample_format.name, doubt)


def _doubt(data: bytes, sample_format: SampleFormat) -> str | None:
    if len(data) < _LEAST_BYTES:
        return None
    octets = np.frombuffer(data, np.uint8)[: len(data) // 16 * 16]
    if b"\n" in data and not data.translate(None, string.printable.encode()):
        return "it holds text, not samples"
    if hint := (_against_floats if sample_format.kind == "f" else _against_integers)(octets, sample_format):
        return f"its bytes do not look like {sample_format.name} samples; {hint}"
    return None


def _against_floats(octets: np.ndarray, sample_format: SampleFormat) -> str | None:
    order = ">" if sample_format.big_endian else "<"
    with np.errstate(invalid="ignore"):
        sizes = np.abs(octets.view(f"{order}f{sample_format.bits // 8}"))
        sizes = sizes[sizes != 0]
        if len(sizes) > 64 and min(np.mean(sizes < 1e-18), np.mean(~(sizes < 1e15))) > 0.05:
            return "as floats they are both vanishing and enormous, so they may be integers, or of another byte order"
    if sample_format.bits == 64 and _are_floats(octets, order):
        return "they look like floats of 32 bits"
    return None


def _are_floats(octets: np.ndarray, order: str = "<") -> bool:
    """Tell whether nearly all are single-precision numbers of a sane size, with either sign and few exponents."""
    words = octets.view(f"{order}u4")
    words = words[words << 1 != 0]
    if len(words) < 256 or np.mean(np.abs((words >> 23 & 0xFF).astype(int) - 122) < 24) < 0.995:
        return False
    return 0.2 < np.mean(words >> 31) < 0.8 and _bits(words >> 16 & 0x7F) > 5 and _bits(words >> 23 & 0xFF) < 4.5


def _bits(values: np.ndarray) -> float:
    """Return the entropy of some bytes."""
    shares = np.bincount(values) / max(len(values), 1)
    return float(-np.sum(shares[shares > 0] * np.log2(shares[shares > 0])))


def _against_integers(octets: np.ndarray, sample_format: SampleFormat) -> str | None:
    if _are_floats(octets):
        return "they look like floats, as in cf32"
    columns = octets.reshape(-1, sample_format.bits // 8)[:, :: -1 if sample_format.big_endian else 1]
    levels = columns[:, -1] ^ np.uint8(0x80 * (sample_format.kind == "i"))  # of the top byte, with zero at 128
    if sample_format.bits == 8 and _are_words(octets[0::2], octets[1::2]):
        return "they look like integers of 16 bits, as in ci16"
    if sample_format.bits > 8 and _lacks_fine_bits(columns[(np.abs(levels - 127.5) > 1) & (levels % 255 > 0), -2:]):
        return "they may have 8 bits, or another byte order"
    if _wraps(np.bincount(levels, minlength=256)):
        return f"they look {'unsigned' if sample_format.kind == 'i' else 'signed'}"
    return None


def _are_words(low: np.ndarray, high: np.ndarray) -> bool:
    """The low byte of a large number is random, and the high byte of a small one only repeats its sign."""
    is_large = high % 255 > 0
    if np.count_nonzero(is_large) > 2500:
        return _bits(low[is_large]) > 7.88 and _bits(high[is_large]) < 7.5
    return _bits(low) > 3 and 0.2 < np.mean(high == 255) < 0.8 and bool(np.mean(high == 255 * (low >> 7)) > 0.95)


def _lacks_fine_bits(pairs: np.ndarray) -> bool:
    """Under a top byte that ranges widely the next is random, unless a few bits were scaled up or there is no noise."""
    words, places, counts = np.unique(pairs @ (1, 256), return_inverse=True, return_counts=True)
    below, above = pairs[counts[places] < 0.01 * len(pairs)].T  # without the levels at which it clips
    if len(below) < 1500 or _bits(above) < 2 or _bits(below) > 7.2:
        return False
    if np.count_nonzero(np.diff(words) == 1) <= 2:  # scaled by any factor from 2 up, levels have gaps between them
        return False
    return _bits(above) > 7.9 or len(words) > 3 * max(len(set(below)), len(set(above)))


def _wraps(counts: np.ndarray) -> bool:
    """With the wrong sign, the bell around zero is split between the ends of the range. Clipping makes a spike."""
    halves = counts[:128], counts[:127:-1]
    return all(
        own[1:7].mean() > max(5 * own[64:].mean(), 30)
        and own[1] / 10 < own[0] < 3 * own[1]
        and own[1:3].sum() > 0.9 * own[6:8].sum()
        for own in halves
    )
