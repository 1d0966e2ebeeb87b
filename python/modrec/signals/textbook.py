"""Modes as the papers define them: a stated symbol rate, pulse and deviation, and random data.

Each modulator makes many independent rows in one call, since a dataset wants every frame to be its own transmission.
Rows have unit power on average. Modes with no symbols fill about the band that the keyed ones do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import fft

from modrec.records.labels import NOISE
from modrec.signals.keyed import CONSTELLATIONS
from modrec.signals.shaping import gaussian_noise, phasor, raised_cosine
from modrec.signals.swept import BARKER_CODES, barker_chips

_MARGIN = 8  # symbols, so that a row is not one period of a cyclic signal
_TIMINGS = 64  # steps of a symbol
_GAUSSIAN_BT = 0.35
TONES = {"2FSK": 2, "GFSK": 2, "4FSK": 4, "8FSK": 8, "16FSK": 16}


@dataclass(frozen=True)
class Order:
    """What to modulate: `rows` of `size` samples. A `rolloff` of None means rectangular pulses."""

    rows: int
    size: int
    samples_per_symbol: float
    rolloff: float | None
    fsk_index: float
    aligned: bool


def _period(order: Order) -> tuple[int, int]:
    """Return whole numbers of symbols and of samples that last equally long, and longer than a row."""
    ratio = Fraction(order.samples_per_symbol).limit_denominator(100)
    repeats = fft.next_fast_len(int((order.size / ratio + _MARGIN) / ratio.denominator) + 1, real=True)
    return ratio.denominator * repeats, ratio.numerator * repeats


def draw_symbols(rng: Generator, order: Order, alphabet: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's symbols, and how far into the first of them the row begins, in steps."""
    symbols = rng.integers(alphabet, size=(order.rows, _period(order)[0]), dtype=np.uint8)
    return symbols, rng.integers(1 if order.aligned else _TIMINGS, size=order.rows)


def _symbol_time(order: Order, timing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each sample, its symbol's place in the flattened symbols and the share of it that has passed."""
    steps, which = np.unique(timing, return_inverse=True)
    share, whole = np.modf(np.arange(order.size) / order.samples_per_symbol + steps[:, None] / _TIMINGS)
    first = _period(order)[0] * np.arange(order.rows)[:, None]
    return whole.astype(np.intp)[which] + first, share.astype(np.float32)[which]


def _shaped(
    values: np.ndarray, order: Order, timing: np.ndarray, response: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return one pulse for each value, centred in its symbol. `response` is its spectrum, in cycles a symbol."""
    count, size = _period(order)
    bins = np.arange(-min(count, size // 2), min(count, (size + 1) // 2))
    steps, which = np.unique(timing, return_inverse=True)
    shifts = phasor(np.outer(steps / _TIMINGS - 0.5, bins / count)) * (response(bins / count) / count).astype("f4")
    lines = np.take(fft.fft(values), bins % count, axis=1) * shifts[which]
    spectrum = np.zeros((order.rows, size), np.complex64)
    spectrum[:, bins[0] :], spectrum[:, : bins[-1] + 1] = lines[:, : -bins[0]], lines[:, -bins[0] :]
    return fft.ifft(spectrum, norm="forward", overwrite_x=True)[:, : order.size]


def _pulses(values: np.ndarray, order: Order, timing: np.ndarray) -> np.ndarray:
    if (rolloff := order.rolloff) is None:
        return np.take(values, _symbol_time(order, timing)[0])
    return _shaped(values, order, timing, lambda freq: np.sqrt(raised_cosine(freq, rolloff)))


def linear(rng: Generator, order: Order, *, points: np.ndarray, turn: float = 0, offset: bool = False) -> np.ndarray:
    symbols, timing = draw_symbols(rng, order, len(points))
    values = (points / np.sqrt(np.mean(np.abs(points) ** 2))).astype(np.complex64)[symbols]
    if turn:
        values *= phasor(turn * np.arange(values.shape[1]))
    if offset:
        return _pulses(values.real, order, timing) + 1j * _pulses(values.imag, order, timing + _TIMINGS // 2)
    return _pulses(values, order, timing)


def fsk(rng: Generator, order: Order, *, tones: int) -> np.ndarray:
    symbols, timing = draw_symbols(rng, order, tones)
    turns = (symbols - (tones - 1) / 2) * order.fsk_index
    before = np.cumsum(turns, 1) - turns
    place, share = _symbol_time(order, timing)
    return phasor(np.take((before - np.rint(before)).astype("f4"), place) + np.take(turns.astype("f4"), place) * share)


def _fm(freq: np.ndarray) -> np.ndarray:
    return phasor(np.cumsum(freq, 1, dtype=float))


def gfsk(rng: Generator, order: Order) -> np.ndarray:
    symbols, timing = draw_symbols(rng, order, 2)
    levels = (symbols - np.float32(0.5)) * np.float32(order.fsk_index / order.samples_per_symbol)
    return _fm(_shaped(levels, order, timing, lambda f: np.sinc(f) * 2 ** (-0.5 * (f / _GAUSSIAN_BT) ** 2)).real)


def _message(rng: Generator, order: Order, top: float) -> np.ndarray:
    """Return the analytic signal, of unit power, of noise between a tenth of `top` and `top`, in cycles a symbol.

    It has no pauses, which would put frames of bare noise under the mode's label.
    """
    size = fft.next_fast_len(order.size + int(_MARGIN * order.samples_per_symbol / top), real=True)
    high = top * size / order.samples_per_symbol
    low, count = max(int(high / 10), 1), max(int(0.9 * high), 1)
    spectrum = np.zeros((order.rows, size), np.complex64)
    spectrum[:, low : low + count] = gaussian_noise(rng, order.rows * count).reshape(-1, count) / count**0.5
    return fft.ifft(spectrum, norm="forward", overwrite_x=True)[:, : order.size]


def dsb(rng: Generator, order: Order) -> np.ndarray:
    return (2**0.5 * _message(rng, order, 0.5).real).astype(np.complex64)


def am(rng: Generator, order: Order) -> np.ndarray:
    return (1 + 0.3 * dsb(rng, order)) / 1.09**0.5


def ssb(rng: Generator, order: Order) -> np.ndarray:
    samples = _message(rng, order, 0.5)
    samples.imag *= rng.choice(np.array([-1, 1], "f4"), (order.rows, 1))
    return samples


def fm(rng: Generator, order: Order, *, top: float, deviation: float) -> np.ndarray:
    """`top` is the message's highest frequency and `deviation` the rms one, both in cycles a symbol."""
    return _fm(_message(rng, order, top).real * (2**0.5 * deviation / order.samples_per_symbol))


def lfm(rng: Generator, order: Order) -> np.ndarray:
    """Sweeps, up or down, that each last 16 to 64 symbols."""
    symbols = rng.uniform(16, 64, (order.rows, 1))
    place = np.arange(order.size) / (symbols * order.samples_per_symbol)
    place += rng.random((order.rows, 1)) * (not order.aligned)
    place = (place - np.floor(place)).astype(np.float32)
    return phasor(place * (place - 1) * (rng.choice([-0.5, 0.5], (order.rows, 1)) * symbols).astype(np.float32))


def barker(rng: Generator, order: Order) -> np.ndarray:
    """Barker codes of 7, 11 or 13 chips, each followed by a pause of half its length."""
    longest, count = 19, _period(order)[0]
    periods = [np.pad(barker_chips(code), (0, len(code) // 2)) for code in BARKER_CODES[1:]]
    trains = np.array([np.resize(period / np.mean(period**2) ** 0.5, count + longest) for period in periods], "c8")
    code, timing = draw_symbols(rng, order, len(periods))
    first = rng.integers(np.array([1 if order.aligned else len(period) for period in periods])[code[:, 0]])
    return _pulses(np.lib.stride_tricks.sliding_window_view(trains, count, 1)[code[:, 0], first], order, timing)


def silence(rng: Generator, order: Order) -> np.ndarray:
    return np.zeros((order.rows, order.size), np.complex64)


MODULATORS: dict[str, Callable[[Generator, Order], np.ndarray]] = {
    **{label: partial(linear, points=points) for label, points in CONSTELLATIONS.items()},
    "OQPSK": partial(linear, points=CONSTELLATIONS["OQPSK"], offset=True),
    "PI4DQPSK": partial(linear, points=CONSTELLATIONS["QPSK"], turn=1 / 8),
    **{label: partial(fsk, tones=tones) for label, tones in TONES.items()},
    "GFSK": gfsk,
    "AM": am,
    "DSB": dsb,
    "SSB": ssb,
    "NBFM": partial(fm, top=0.35, deviation=0.14),
    "WBFM": partial(fm, top=0.12, deviation=0.24),
    "LFM": lfm,
    "Barker": barker,
    NOISE: silence,
}
