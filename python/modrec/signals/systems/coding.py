"""Bits, line codes and frames."""

import numpy as np
from numpy.random import Generator

# The levels of the dibits 00, 01, 10 and 11 in land mobile radio: thirds of the deviation, or eighths of a turn.
DIBIT_LEVELS = np.array([1, 3, -1, -3])


def binary(text: str) -> np.ndarray:
    return np.frombuffer(text.replace(" ", "").encode(), np.uint8).astype(int) - ord("0")


def unpack(values: np.ndarray | list[int] | int, width: int, lsb_first: bool = False) -> np.ndarray:
    """Return `width` bits of each value."""
    shifts = np.arange(width) if lsb_first else np.arange(width)[::-1]
    return (np.reshape(values, (-1, 1)) >> shifts & 1).ravel()


def hexadecimal(text: str) -> np.ndarray:
    return unpack([int(digit, 16) for digit in text], 4)


def random_bits(rng: Generator, count: int) -> np.ndarray:
    return rng.integers(2, size=count)


def plain_bytes(rng: Generator, count: int) -> np.ndarray:
    """Return unscrambled data, in which some bytes are zero."""
    return rng.integers(256, size=count) * (rng.random(count) > rng.uniform(0, 0.3))


def alternating(count: int, first: int = 0) -> np.ndarray:
    return (np.arange(count) + first) % 2


def manchester(bits: np.ndarray) -> np.ndarray:
    """1 becomes 10, and 0 becomes 01."""
    return np.stack([bits, 1 - bits], 1).ravel()


def nrzi(bits: np.ndarray) -> np.ndarray:
    """A 0 changes the level, and a 1 keeps it."""
    return np.cumsum(1 - bits) % 2


def hdlc(bits: np.ndarray, flag: np.ndarray, num_leading: int = 1) -> np.ndarray:
    """Put `bits` between flags, with a 0 stuffed in after every five 1s."""
    index = np.arange(len(bits))
    run = index - np.maximum.accumulate(np.where(bits == 0, index, -1))
    stuffed = np.insert(bits, np.flatnonzero((run > 0) & (run % 5 == 0)) + 1, 0)
    return np.concatenate([np.tile(flag, num_leading), stuffed, flag])


def dibit_levels(bits: np.ndarray) -> np.ndarray:
    return DIBIT_LEVELS[2 * bits[::2] + bits[1::2]]


def blank(count: int) -> np.ndarray:
    """Return the place of `count` payload bits in a frame's template."""
    return np.full(count, -1)


def frames(rng: Generator, template: np.ndarray, count: int, first: int = 0) -> np.ndarray:
    """Return `count` bits of a repeating template from bit `first` on, with its blanks filled at random."""
    bits = template.take(np.arange(first, first + count) % len(template))
    return np.where(bits < 0, random_bits(rng, count), bits)


def filled(rng: Generator, *fields: np.ndarray) -> np.ndarray:
    """Return one frame of these fields."""
    template = np.concatenate(fields)
    return frames(rng, template, len(template))
