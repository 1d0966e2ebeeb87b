"""Single-carrier digital modes: amplitude, phase and frequency keying.

Every generator takes a random source, a length and a nominal width in cycles a sample, and draws the rest.
With `tidy` it keeps to the spectrum-saving forms that licensed channels require.
"""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from modrec.signals.shaping import (
    GRID,
    Waveform,
    gaussian_pulses,
    hold,
    integral,
    log_uniform,
    nyquist_pulses,
    payload,
    phasor,
    stretch,
)


def psk_points(order: int, turn: float = 0.0) -> np.ndarray:
    return np.exp(2j * np.pi * (np.arange(order) + turn) / order)


def qam_points(side: int) -> np.ndarray:
    levels = np.linspace(-1, 1, side)
    return (levels[:, None] + 1j * levels).ravel()


CONSTELLATIONS = {
    "OOK": np.arange(2.0),
    "4ASK": np.arange(4.0),
    "8ASK": np.arange(8.0),
    "PAM4": np.linspace(-1, 1, 4),
    "BPSK": psk_points(2),
    "QPSK": psk_points(4),
    "8PSK": psk_points(8),
    "OQPSK": psk_points(4, 0.5),
    "16QAM": qam_points(4),
    "64QAM": qam_points(8),
    "32APSK": np.concatenate([psk_points(4, 0.5), 2.84 * psk_points(12, 0.5), 5.27 * psk_points(16)]),
}
_RINGS = ((4, 12), (4, 12), (4, 12), (8, 8), (4, 8), (2, 4, 2), (6, 12, 18), (4, 8, 20), (4, 12, 20), (8, 12, 16))


def linear(
    rng: Generator, size: int, width: float, tidy: bool, *, points: np.ndarray, turn: float = 0.0, offset: bool = False
) -> Waveform:
    """Key a constellation that advances by `turn` cycles a symbol; `offset` delays Q by half a symbol."""
    rectangular = not tidy and rng.random() < 0.17
    rolloff = float(rng.choice([0.2, 0.25, 0.35, 0.35, 0.5, rng.uniform(0.1, 0.6), rng.uniform(0.5, 1.0)]))
    sps = max(2.5 / width, 2.0) if rectangular else max((1 + rolloff / 4) / width, 1 + rolloff)
    count = int(size / sps) + 4
    data = payload(rng, len(points), count)
    if np.allclose(np.abs(points), 1) and (turn or rng.random() < 0.3):  # differential coding
        data = np.cumsum(data) % len(points)
    symbols = points[data] * np.exp(2j * np.pi * turn * np.arange(count))
    fine = np.repeat(symbols, 2) if rectangular else nyquist_pulses(symbols, 2, rolloff, root=rng.random() < 0.72)
    if not (tidy or rectangular) and rng.random() < 0.2:  # a gentler pulse, as simulcast systems send
        fine = fine + rng.uniform(-0.15, 0.3) * (np.roll(fine, 1) + np.roll(fine, -1))
    if offset:
        fine = fine.real + 1j * np.roll(fine.imag, 1)
    return Waveform((hold if rectangular else stretch)(fine, sps / 2, size), 1 / sps)


def unlisted_qam(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    """Rings of points, as in APSK, or a cross or a rectangle. None is the reserved 32APSK."""
    square, kind = qam_points(6), rng.random()
    if kind < 0.12:
        points = square[np.abs(square) < 1.4]
    elif kind < 0.22:
        points = qam_points(4)[np.abs(qam_points(4).imag) < 0.5]
    else:
        counts = _RINGS[rng.integers(len(_RINGS))]
        radii = 1 + np.arange(len(counts)) * rng.uniform(0.5, 1.15) * counts[1] / max(counts[0], 6)
        points = np.concatenate([radius * psk_points(count, 0.5) for radius, count in zip(radii, counts, strict=True)])
    return linear(rng, size, width, tidy, points=points)


def ask(rng: Generator, size: int, width: float, tidy: bool, *, order: int) -> Waveform:
    draw = rng.random()
    lowest = 1 if draw < 0.3 else -3.5 if order == 8 and draw > 0.8 and not tidy else 0  # eight levels may be bipolar
    return linear(rng, size, width, tidy, points=np.arange(order) + float(lowest))


def _line_code(rng: Generator, count: int) -> np.ndarray:
    """Return on-off chips in one of the codes that remotes and sensors use."""
    bits = payload(rng, 2, count)
    code = rng.choice(["nrz", "manchester", "pwm", "ppm"], p=[0.3, 0.2, 0.27, 0.23])
    if code == "nrz":
        return bits
    if code == "manchester":
        on, off = bits, 1 - bits
        chips = np.stack([on, off], 1).ravel()
    else:
        if code == "pwm":
            long = int(rng.integers(2, 5))
            on = 1 + (long - 1) * bits
            off = long + 1 - on if rng.random() < 0.7 else np.full(count, rng.integers(1, 4))
        else:
            on, off = np.ones(count, int), (1 + bits * int(rng.choice([1, 1, 2]))) * int(rng.integers(1, 6))
        chips = np.repeat(np.resize([1, 0], 2 * count), np.stack([on, off], 1).ravel())
    chips = chips[:count]
    if rng.random() < 0.5:
        period, pause, lead = rng.integers(80, 400), rng.integers(4, 32), rng.integers(0, 16) * (rng.random() < 0.4)
        place = np.arange(count) % period
        chips = np.where(place < lead, 1, np.where(place >= period - pause, 0, chips))
    return chips


def ook(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    if tidy or rng.random() < 0.15:
        return linear(rng, size, width, True, points=CONSTELLATIONS["OOK"])
    sps = max(2 / width, 1.0) if width < 0.7 else rng.uniform(1.0, 2.5)
    chips = _line_code(rng, int(size / sps) + 4)
    chips[0] = 1
    leak = rng.uniform(0, 0.5) if rng.random() < 0.15 else 0.0
    envelope = hold(leak + (1 - leak) * chips, sps, size)
    if rng.random() < 0.6:
        envelope = ndimage.uniform_filter1d(envelope, 1 + int(sps * rng.uniform(0, 0.6)))
    if leak:
        return Waveform(envelope, 1 / sps)
    # A keyed oscillator starts each pulse at a new phase, and slides in frequency as it warms.
    rises = np.flatnonzero(np.diff(chips, prepend=0) > 0) * sps - sps / 2
    pulse = np.searchsorted(rises, np.arange(size), "right") - 1
    age = (np.arange(size) - rises[pulse]) / sps
    cycles = rng.random(len(rises))[pulse] * (rng.random() < 0.4)
    if rng.random() < 0.4:
        settling = log_uniform(rng, 0.3, 10)
        cycles = cycles + rng.choice([-1, 1]) * log_uniform(rng, 0.1, 12) * settling * np.exp(-age / settling)
    return Waveform(envelope * phasor(cycles), 1 / sps)


def frequency_keyed(levels: np.ndarray, points_each: int, index: float, sps: float, size: int) -> np.ndarray:
    """Return continuous-phase FSK whose tones lie `index` symbol rates apart for each unit of `levels`."""
    return phasor(integral(levels * index / sps, sps / points_each, size))


def fsk2(rng: Generator, size: int, width: float, tidy: bool, *, gaussian: bool) -> Waveform:
    widest = 1.0 if tidy else 4.0 if gaussian else 24.0
    index = 0.5 if rng.random() < 0.3 else 1.0 if rng.random() < 0.1 else log_uniform(rng, 0.3, widest)
    sps = max((index + 0.6) / width, 2.0)
    bits = payload(rng, 2, int(size / sps) + 4)
    if not tidy and (draw := rng.random()) < 0.24:
        if draw > 0.15:  # a long preamble, to wake a receiver
            bits[: int(len(bits) * rng.uniform(0.4, 0.9))] = 0
        bits = np.stack([bits, 1 - bits], 1).ravel()[: len(bits)]
    if gaussian:
        levels = gaussian_pulses(bits - 0.5, float(rng.choice([0.3, 0.35, 0.5, rng.uniform(0.25, 0.6)])))
        return Waveform(frequency_keyed(levels, GRID, index, sps, size), 1 / sps)
    samples = frequency_keyed(bits - 0.5, 1, index, sps, size)
    if index > 1.5 and rng.random() < 0.15:  # two oscillators and a switch
        samples = (
            samples
            * phasor(rng.random(len(bits))[np.cumsum(np.diff(bits, prepend=0) != 0) % len(bits)])[
                (np.arange(size) / sps).astype(int)
            ]
        )
    return Waveform(samples, 1 / sps)


def mfsk(rng: Generator, size: int, width: float, tidy: bool, *, order: int) -> Waveform:
    land_mobile = order == 4 and rng.random() < 0.45  # the narrow, Nyquist-shaped 4FSK of digital voice radios
    index = rng.uniform(0.22, 0.36) if land_mobile else 1.0 if rng.random() < 0.45 else log_uniform(rng, 0.45, 3)
    sps = max((index * (order - 1) + 0.7) / width, 2.0)
    levels = payload(rng, order, int(size / sps) + 4) - (order - 1) / 2
    if land_mobile:
        levels = nyquist_pulses(levels, GRID, rng.uniform(0.2, 0.35), root=rng.random() < 0.6).real
    else:
        levels = gaussian_pulses(
            levels, rng.uniform(0.5, 2) if tidy else log_uniform(rng, 0.25, 2) if rng.random() < 0.5 else 20
        )
    return Waveform(frequency_keyed(levels, GRID, index, sps, size), 1 / sps)


def dual_tone(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    """Telephone keypad tones: one of four low and one of four high at a time."""
    hz = width / 1000
    sps = rng.uniform(0.02, 0.07) / hz
    count = int(size / sps) + 2
    low, high = np.array([[697, 770, 852, 941], [1209, 1336, 1477, 1633]]) - 1165
    tones = [phasor(integral(rng.choice(group, count) * hz, sps, size)) for group in (low, high)]
    return Waveform(tones[0] + tones[1], 1 / sps)
