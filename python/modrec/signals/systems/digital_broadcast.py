"""Digital broadcasting by OFDM."""

from functools import cache

import numpy as np
from numpy.random import Generator

from modrec.signals.shaping import phasor
from modrec.signals.sound import Audio
from modrec.signals.systems.base import Activity
from modrec.signals.systems.coding import binary
from modrec.signals.systems.modulators import ofdm, qam
from modrec.signals.systems.traffic import continuous, num_samples
from modrec.signals.systems.variation import Variation, choose

# The phase reference symbol of mode I (EN 300 401, 14.3.2), in quarter turns: each block of 32 carriers takes one of
# four rows twice, and adds an offset.
DAB_ROWS = ("0200001120002211", "0323013021232330", "0002021322022013", "0121033223212132")
DAB_BLOCK_ROWS = "0123" * 6 + "0321" * 6
DAB_BLOCK_OFFSETS = "120132232123123322211312" + "311122102233021333303011"

# The continual pilots of the 2K mode (EN 300 744, 4.5.4). The 8K mode repeats them every 1704 carriers.
DVBT_PILOTS = (
    *(0, 48, 54, 87, 141, 156, 192, 201, 255, 279, 282, 333, 432, 450, 483, 525, 531, 618, 636, 714, 759, 765),
    *(780, 804, 873, 888, 918, 939, 942, 969, 984, 1050, 1101, 1107, 1110, 1137, 1140, 1146, 1206, 1269),
    *(1323, 1377, 1491, 1683, 1704),
)


def dab(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Mode I: a null symbol, the phase reference and 75 symbols of differential QPSK. The null is part of the burst."""
    vary = Variation(rng, varied)
    rate_hz, shrink = vary.scale(4.096e6, 1.3), vary.pick(1, 2, 4, 8)
    fft_size, num_carriers, per_frame = 4096 // shrink, 1536 // shrink, vary.count(76, 2)
    prefix, null = vary.count(1008 // shrink, 2), vary.count(5312 // shrink, 1.5)
    rows = np.array([binary(row * 2) for row in DAB_ROWS])
    reference = 2 * (rows[binary(DAB_BLOCK_ROWS)] + binary(DAB_BLOCK_OFFSETS)[:, None]).ravel()
    if varied:
        reference = 2 * rng.integers(4, size=num_carriers)

    size, length = num_samples(seconds, rate_hz), fft_size + prefix
    symbol, skip = int(rng.integers(per_frame)), int(rng.integers(length))
    pieces, missing = [], size + skip
    while missing > 0:
        count = min(per_frame - symbol, missing // length + 1)
        eighths = 2 * rng.integers(4, size=(count, num_carriers), dtype=np.uint8) + 1
        eighths[0] = eighths[0] - 1 + symbol % 2 if symbol else reference
        grid = phasor(np.arange(8) / 8)[np.cumsum(eighths, 0, dtype=np.uint8) & 7]
        pieces += [ofdm(np.insert(grid, num_carriers // 2, 0, 1), fft_size, prefix, prefix // 16)]
        pieces += [np.zeros(null, np.complex64)]
        symbol, missing = 0, missing - count * length - null
    return continuous(np.concatenate(pieces)[skip : skip + size], rate_hz, "OFDM", rate_hz / length)


def _window(rng: Generator, seconds: float, rate_hz: float, grid: np.ndarray, fft_size: int, prefix: int) -> Activity:
    samples = ofdm(grid, fft_size, prefix, min(prefix // 4, fft_size // 48))[rng.integers(fft_size + prefix) :]
    return continuous(samples[: num_samples(seconds, rate_hz)], rate_hz, "OFDM", rate_hz / (fft_size + prefix))


def drm(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Robustness modes A and B in 10 kHz (ES 201 980, 8), with their gain and frequency pilots at twice the power."""
    vary = Variation(rng, varied)
    modes = ((576, 64, 114, 4, 5, (18, 54, 72), 1), (512, 128, 103, 2, 3, (16, 48, 64), 0))
    fft_size, prefix, half, step, period, tones, unused = modes[int(rng.random() < 0.7)]
    rate_hz, prefix, half = vary.scale(24e3), vary.count(prefix, 2), vary.count(half, 1.15)
    per_frame, step = vary.pick(15, period, 8 * period), vary.count(step, 2)
    symbol = np.arange(num_samples(seconds, rate_hz) // (fft_size + prefix) + 2) + rng.integers(per_frame)
    carrier = np.arange(-half, half + 1)

    grid = qam(rng, (len(symbol), len(carrier)), vary.pick(choose(rng, (4, 8)), 2))
    pilots = 2**0.5 * phasor(rng.random((per_frame, len(carrier))))
    is_pilot = (carrier - step // 2 - step * (np.arange(period)[:, None])) % (step * period) == 0
    np.copyto(grid, pilots[symbol % per_frame], where=is_pilot[symbol % period])
    for number in vary.pick(tones, (), tuple(rng.integers(-half, half, 3))):  # these run on through the prefix
        grid[:, half + number] = 2**0.5 * phasor(number * prefix / fft_size * symbol + rng.random())
    grid[:, half - unused : half + unused + 1] = 0
    return _window(rng, seconds, rate_hz, grid, fft_size, prefix)


@cache
def _dvbt_pilot_signs() -> np.ndarray:
    """Return the sequence of x^11 + x^2 + 1 (EN 300 744, 4.5.2) as +1 and -1."""
    bits = [1] * 11
    while len(bits) < 6817:
        bits.append(bits[-11] ^ bits[-9])
    return 1 - 2 * np.array(bits, np.float32)


def dvbt(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """The 2K and 8K modes in 8 MHz, with scattered and continual pilots."""
    vary = Variation(rng, varied)
    rate_hz, repeats = vary.scale(96e6 / 7, 1.3), vary.pick(choose(rng, (1, 4, 4)), 1, 2)
    fft_size, num_carriers = 3072 * repeats, 1704 * repeats + 1
    prefix, period = fft_size // choose(rng, (4, 8, 16, 32)), vary.pick(4, 2)
    symbol = np.arange(num_samples(seconds, rate_hz) // (fft_size + prefix) + 2) + rng.integers(period)

    grid = qam(rng, (len(symbol), num_carriers), choose(rng, (2, 4, 8, 8)))
    pilots, step = vary.scale(4 / 3, 1.4) * _dvbt_pilot_signs()[:num_carriers], vary.pick(3, 6, 12)
    for phase in range(period):
        grid[symbol % period == phase, step * phase :: step * period] = pilots[step * phase :: step * period]
    continual = vary.pick(np.array(DVBT_PILOTS), rng.integers(1704, size=20)) + 1704 * np.arange(repeats)[:, None]
    grid[:, continual] = pilots[continual]
    return _window(rng, seconds, rate_hz, grid, fft_size, prefix)
