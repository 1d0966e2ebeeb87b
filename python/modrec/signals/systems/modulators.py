"""Modulators at a whole number of samples a symbol, in single precision.

A pulse is an array of shape (symbols that it spans, samples a symbol). Symbol k is centred on the samples from
k * sps to (k + 1) * sps.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy import fft, special

from modrec.signals.keyed import qam_points
from modrec.signals.shaping import phasor, raised_cosine


def _times(sps: int, span: int) -> np.ndarray:
    """Return the time of each tap from the pulse's centre, in symbols."""
    return (np.arange(span * sps).reshape(span, sps) + 0.5) / sps - span / 2


def gaussian_pulse(sps: int, bandwidth_time: float) -> np.ndarray:
    """Return a rectangle through a Gaussian filter. A large `bandwidth_time` gives hard keying."""
    sigma = np.sqrt(np.log(2)) / (2 * np.pi * bandwidth_time)
    time = _times(sps, 3 if bandwidth_time >= 0.45 else 5)
    return (special.ndtr((time + 0.5) / sigma) - special.ndtr((time - 0.5) / sigma)).astype(np.float32)


def nyquist_pulse(sps: int, rolloff: float, root: bool = False, sinc_power: int = 0) -> np.ndarray:
    """Return a (root-)raised cosine whose spectrum is multiplied by sinc(fT) to the power `sinc_power`."""
    span, period = 21 if rolloff < 0.3 else 13, 64
    freq = fft.rfftfreq(period * sps, 1 / sps)
    response = raised_cosine(freq, rolloff) ** (0.5 if root else 1)
    response = response * np.sinc(np.minimum(freq, 0.9)) ** sinc_power
    taps = fft.irfft(response * np.exp(2j * np.pi * freq * _times(sps, span)[0, 0]))[: span * sps] * sps
    return taps.reshape(span, sps).astype(np.float32)


def shape(symbols: np.ndarray, pulse: np.ndarray) -> np.ndarray:
    """Return one pulse for each symbol, summed."""
    if np.iscomplexobj(symbols):
        out = np.empty(len(symbols) * pulse.shape[1], np.complex64)
        out.real, out.imag = shape(symbols.real, pulse), shape(symbols.imag, pulse)
        return out
    half = len(pulse) // 2
    padded = np.zeros(len(symbols) + 2 * half, np.float32)
    padded[half : half + len(symbols)] = symbols
    return (np.ascontiguousarray(sliding_window_view(padded, len(pulse))) @ pulse[::-1].copy()).ravel()


def fm(freq: np.ndarray) -> np.ndarray:
    """Return a carrier that follows `freq`, in cycles a sample."""
    return phasor(np.cumsum(freq, dtype=float))


def tone(freq: float, count: int, phase: float = 0.0) -> np.ndarray:
    """Return a carrier at `freq` cycles a sample, which starts at `phase` cycles."""
    steps = np.arange(int(count**0.5) + 1)
    return np.outer(phasor(freq * len(steps) * steps + phase), phasor(freq * steps)).ravel()[:count]


def differential(eighths: np.ndarray) -> np.ndarray:
    """Return symbols whose phase advances by these eighths of a turn."""
    return phasor(np.arange(8) / 8)[np.cumsum(eighths) & 7]


@dataclass(frozen=True)
class Fsk:
    """Continuous-phase FSK. A level of 1 is sent at `deviation_hz`."""

    symbol_rate_hz: float
    deviation_hz: float
    pulse: np.ndarray

    @property
    def sps(self) -> int:
        return self.pulse.shape[1]

    @property
    def rate_hz(self) -> float:
        return self.sps * self.symbol_rate_hz

    def levels(self, levels: np.ndarray) -> np.ndarray:
        return fm(shape(levels * (self.deviation_hz / self.rate_hz), self.pulse))

    def bits(self, bits: np.ndarray) -> np.ndarray:
        """The higher tone is 1."""
        return self.levels(2.0 * bits - 1)


def gaussian_fsk(symbol_rate_hz: float, deviation_hz: float, bandwidth_time: float) -> Fsk:
    """Return a modulator whose sample rate is about three times its bandwidth."""
    sps = int(np.ceil(5 * deviation_hz / symbol_rate_hz + (2.5 if bandwidth_time <= 1 else 5)))
    return Fsk(symbol_rate_hz, deviation_hz, gaussian_pulse(sps, bandwidth_time))


def ofdm(grid: np.ndarray, fft_size: int, prefix: int | np.ndarray, taper: int) -> np.ndarray:
    """Return the OFDM symbols of `grid`, which has shape (symbols, carriers) and its middle carrier at 0 Hz.

    `prefix` is the cyclic prefix of all symbols or of each. A symbol fades into the next over `taper` samples.
    """
    half = grid.shape[1] // 2
    carriers = np.zeros((len(grid), fft_size), np.complex64)
    carriers[:, : half + 1], carriers[:, -half:] = grid[:, half:], grid[:, :half]
    symbols = fft.ifft(carriers, norm="ortho", overwrite_x=True)
    prefixes = np.broadcast_to(prefix, len(grid))
    longest = int(prefixes.max())
    extended = np.concatenate([symbols[:, -longest:], symbols], 1)
    out = extended.ravel()
    if prefixes.min() < longest:
        out = np.concatenate([row[longest - length :] for row, length in zip(extended, prefixes, strict=True)])
    joins = np.cumsum(prefixes + fft_size)[:-1, None] + np.arange(taper)
    out[joins] += (1 - rise(taper)) * (symbols[:-1, :taper] - out[joins])
    return out


def rise(count: int) -> np.ndarray:
    """Return a raised-cosine step that touches neither 0 nor 1."""
    return np.sin(np.arange(1, count + 1, dtype=np.float32) * np.float32(np.pi / 2 / (count + 1))) ** 2


def ramped(samples: np.ndarray, count: int, up: bool = True, down: bool = True) -> np.ndarray:
    """Ramp the power over `count` samples at the ends, in place."""
    step = rise(min(count, len(samples) // 2))
    if up:
        samples[: len(step)] *= step
    if down:
        samples[len(samples) - len(step) :] *= step[::-1]
    return samples


def qam(rng: Generator, size: tuple[int, ...], side: int) -> np.ndarray:
    """Return random square QAM of unit power, with `side` levels on each axis."""
    points = qam_points(side)
    points = (points / np.sqrt(np.mean(np.abs(points) ** 2))).astype(np.complex64)
    return points[rng.integers(len(points), size=size, dtype=np.uint8)]
