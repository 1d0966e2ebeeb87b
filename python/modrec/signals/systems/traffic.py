"""When a channel is in use: all the time, in packets, or in push-to-talk overs."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from modrec.signals.shaping import log_uniform
from modrec.signals.systems.base import Activity, Bursts
from modrec.signals.systems.modulators import ramped, tone

Packets = Iterator[tuple[np.ndarray, int]]  # without end: a packet's samples, and the number of zeros after it


def num_samples(seconds: float, rate_hz: float) -> int:
    if not seconds > 0:
        raise ValueError(f"seconds must be above 0, got {seconds}")
    return max(1, round(seconds * rate_hz))


def continuous(samples: np.ndarray, rate_hz: float, label: str, symbol_rate_hz: float | None = None) -> Activity:
    return Activity(samples.astype(np.complex64, copy=False), rate_hz, label, [(0, len(samples))], symbol_rate_hz)


def steady_symbols(rng: Generator, count: int, sps: int, modulate: Callable[[int], np.ndarray]) -> np.ndarray:
    """Return `count` samples from the middle of `modulate(num_symbols)`, clear of the filter's start and end."""
    margin = 11
    first = margin * sps + rng.integers(sps)
    return modulate(count // sps + 2 * margin + 2)[first : first + count]


def another_sender(rng: Generator, samples: np.ndarray, offset: float, spread_db: float = 3.0) -> np.ndarray:
    """Give a burst its own level and phase, and a carrier error of up to `offset` cycles a sample."""
    gain = np.float32(10 ** (rng.uniform(-spread_db, spread_db) / 20))
    return samples * (gain * tone(rng.uniform(-offset, offset), len(samples), rng.random()))


def pause(rng: Generator, length: int, duty: float) -> int:
    """Return a random gap that leaves bursts of `length` samples on for about `duty` of the time."""
    return int(length * (1 / duty - 1) * (0.15 + rng.exponential(0.85))) + 2


def _first_start(rng: Generator, size: int, length: int, gap: int) -> int:
    """Return where the first burst starts, such that a fair part of it lies in the window."""
    overlap = max(1, min(length, size) // 3)
    return int(rng.integers(overlap - length, min(gap, size - overlap) + 1))


def _place(out: np.ndarray, bursts: Bursts, start: int, piece: np.ndarray) -> None:
    on = piece != 0
    if on.any():
        first, end = int(on.argmax()), len(on) - int(on[::-1].argmax())
        out[start : start + len(piece)] = piece
        bursts.append((start + first, end - first))


def packets(
    rng: Generator, seconds: float, source: Packets, rate_hz: float, label: str, symbol_rate_hz: float | None = None
) -> Activity:
    size = num_samples(seconds, rate_hz)
    out, bursts = np.zeros(size, np.complex64), Bursts()
    packet, gap = next(source)
    while not bursts:  # a short window may fall between two pulses
        start = _first_start(rng, size, len(packet), gap)
        _place(out, bursts, max(start, 0), packet[max(-start, 0) : size - start])
    while (start := start + len(packet) + gap) < size:
        packet, gap = next(source)
        _place(out, bursts, start, packet[: size - start])
    return Activity(out, rate_hz, label, bursts, symbol_rate_hz)


def shared_channel(
    rng: Generator, packet: Callable[[], np.ndarray], ramp: int, offset: float, slot: int = 1
) -> Packets:
    """Yield packets from several senders, at random times that are multiples of `slot` samples."""
    duty = log_uniform(rng, 0.16, 0.55)
    while True:
        samples = another_sender(rng, ramped(packet(), ramp), offset)
        gap = pause(rng, len(samples), duty)
        yield samples, (gap - 2) // slot * slot + (-len(samples) - 1) % slot + 1


def overs(
    rng: Generator,
    seconds: float,
    over: Callable[[int, bool], np.ndarray],
    rate_hz: float,
    label: str,
    symbol_rate_hz: float | None = None,
    *,
    over_s: tuple[float, float] = (1.0, 12.0),
    ramp_s: float = 0.002,
    offset_hz: float = 0.0,
) -> Activity:
    """Return long transmissions, making only what is in the window.

    `over(count, from_start)` returns `count` samples of one, from its start or from its middle.
    """
    size = num_samples(seconds, rate_hz)
    out, bursts = np.zeros(size, np.complex64), Bursts()
    start = None
    while start is None or start < size:
        length = int(log_uniform(rng, *over_s) * rate_hz)
        gap = int(log_uniform(rng, 0.2, 2.5) * over_s[0] * rate_hz)
        if start is None or not bursts:
            start = _first_start(rng, size, length, gap)
        first, end = max(start, 0), min(start + length, size)
        piece = over(end - first, start >= 0).astype(np.complex64, copy=False)
        piece = ramped(piece, int(ramp_s * rate_hz), start >= 0, start + length <= size)
        _place(out, bursts, first, another_sender(rng, piece, offset_hz / rate_hz) if offset_hz else piece)
        start = start + length + gap if bursts else None
    return Activity(out, rate_hz, label, bursts, symbol_rate_hz)
