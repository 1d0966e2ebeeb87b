"""Tests, on the samples themselves, of whether two bands come from one transmitter."""

import numpy as np
from scipy import fft, ndimage

from modrec.frontend.band import Band
from modrec.frontend.history import Baseband, History

_EXCERPT = 3000  # in units of one over the tested width


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(), second - second.mean()
    scale = float(np.linalg.norm(first)) * float(np.linalg.norm(second))
    return float(np.dot(first, second)) / scale if scale else 0.0


def scatter_of(first: np.ndarray, second: np.ndarray) -> float:
    """Return the correlation's standard deviation for independent series with these spectra (Bartlett's formula)."""
    spectra = (
        np.abs(fft.rfft(np.stack([first - first.mean(), second - second.mean()]), fft.next_fast_len(len(first)))) ** 2
    )
    spectra /= spectra.sum(1, keepdims=True) + 1e-300
    return float(np.sqrt(np.dot(*spectra) / 2))


class Kinship:
    """Looks at the stream from `start` to `stop`, around the moment `busiest`."""

    def __init__(self, history: History, start: int, stop: int, busiest: int | None = None) -> None:
        self._history, self._start, self._stop = history, start, stop
        self._busiest = (start + stop) // 2 if busiest is None else busiest

    def _excerpt(self, band: Band, length: float) -> Baseband:
        length = int(min(length, self._stop - self._start))
        start = min(max(self._busiest - length // 2, self._start), self._stop - length)
        return self._history.isolate(band, start, start + length)

    def comes_and_goes(self, band: Band) -> bool:
        """Tell whether a band's power varies enough for it to be one of several that a signal takes turns in."""
        power = np.abs(self._excerpt(band, _EXCERPT / 6 / band.width).cut(band, band.centre, band.width)) ** 2
        return bool(power.std() > 0.68 * power.mean())

    def _envelopes(self, first: Band, second: Band) -> list[np.ndarray]:
        width = max(first.width, second.width)
        length = _EXCERPT / 3 / width
        if first.gap(second) < 4 * width:
            sources = [self._excerpt(first.hull(second), length)] * 2
        else:
            sources = [self._excerpt(Band(band.centre, width), length) for band in (first, second)]
        powers = []
        for source, band in zip(sources, (first, second), strict=True):
            samples = source.cut(band, band.centre, 2 * width)
            power = np.abs(samples[: int(len(samples) * len(source.samples) / len(source.spectrum))]) ** 2
            powers.append(power[len(power) // 16 : len(power) - len(power) // 16])
        return powers

    def alternate(self, first: Band, second: Band) -> bool:
        """Tell whether two bands take several turns and reach the same power when on, as the tones of one FSK do.

        One burst that follows another, or a pulse that overloads the receiver, also looks like taking turns.
        """
        powers = self._envelopes(first, second)
        a, b = (np.quantile(power, 0.93) + np.float32(1e-37) for power in powers)
        lead = ndimage.uniform_filter1d(powers[0][: len(powers[1])] / a - powers[1][: len(powers[0])] / b, 5)
        return bool(b / 5 < a < 5 * b and np.count_nonzero(np.diff(lead[np.abs(lead) > 0.55] > 0)) >= 3)

    def envelope_correlation(self, first: Band, second: Band, trusted: bool = False) -> float:
        """Return how two bands' powers move together, or 0 if chance explains it and they are not `trusted`.

        The tones of an FSK and the halves of a sweep give nearly -1, the sidebands of speech or pulses nearly 1.
        """
        powers = self._envelopes(first, second)
        count = min(map(len, powers))
        if count < 12:
            return 0.0
        best = 0.0
        for smoothing in (1, 8):
            a, b = (ndimage.uniform_filter1d(power[:count].astype(float), smoothing) for power in powers)
            value = correlation(a, b)
            # A preamble makes both periodic, and chance then looks large; but so many turns are not taken by chance.
            sure = 0.4 if value < 0 and np.count_nonzero(np.diff(a > a.mean())) > 30 else 0.8
            if abs(value) > abs(best) and (trusted or abs(value) > min(4 * scatter_of(a, b), sure)):
                best = value
        return best

    def sideband_power(self, carrier: Band, inner: float, outer: float) -> float:
        """Return the power from `inner` to `outer` off a carrier that is mirrored about it, as by AM or narrow FM.

        It is 0 unless it stands clear of chance.
        """
        band, rate = Band(carrier.centre, min(2 * outer, 1)), min(2.2 * outer, 1)
        source = self._excerpt(band, 3 * _EXCERPT / band.width)
        reference = source.cut(Band(carrier.centre, max(carrier.width, inner / 2)), carrier.centre, rate)
        spectrum = source.cut_spectrum(band, carrier.centre, rate)
        spectrum[np.abs(fft.fftfreq(len(spectrum), 1 / rate)) < inner] = 0
        sidebands = fft.ifft(spectrum) * reference.conj() / (np.abs(reference) + np.float32(1e-30))
        count = max(len(sidebands) * min(2.2 * (outer - inner) / rate, 1), 1)  # of independent samples
        squares = sidebands.real.astype(float) ** 2 - sidebands.imag.astype(float) ** 2
        return abs(float(squares.mean())) if abs(squares.mean()) > 4.2 * squares.std() / count**0.5 else 0.0

    def faint_sidebands(self, carrier: Band, widest: float) -> float:
        """Return how far off a carrier it has sidebands, even under the noise; 0 if it has none.

        Noise is the same in phase with the carrier and in quadrature, so their difference needs no floor.
        """
        band, rate = Band(carrier.centre, min(2 * widest, 1)), min(2 * widest, 1)
        source = self._excerpt(band, 12 * _EXCERPT / band.width)
        reference = source.cut(carrier, carrier.centre, rate)
        turned = source.cut(band, carrier.centre, rate) * reference.conj() / (np.abs(reference) + np.float32(1e-30))
        first = int(carrier.width / rate * len(turned)) + 1
        in_phase, quadrature = np.abs(fft.rfft(np.stack([turned.real, turned.imag]))[:, first:]) ** 2
        if len(in_phase) < 200 or np.abs(reference).std() > 0.45 * np.abs(reference).mean():
            return 0.0
        excess = np.cumsum((in_phase - quadrature) / (in_phase + quadrature + 1e-30), dtype=float)  # uniform, for noise
        evidence = np.abs(excess) * np.sqrt(3 / np.arange(1, len(excess) + 1))
        best = 100 + int(evidence[100:].argmax())
        return 1.1 * (first + best) * rate / len(turned) if evidence[best] > 4.6 else 0.0

    def is_body_of(self, peak: Band, shelf: Band) -> bool:
        """Tell whether a shelf and a peak on it are one signal, and not a signal in independent Gaussian noise.

        Noise adds nothing to the fourth cumulant, whereas the rest of a keyed or FM signal lowers it.
        """
        source = self._excerpt(shelf, _EXCERPT / shelf.width)
        count = int(1.5 * shelf.width * len(source.samples) / source.rate)
        whole, top = (
            np.abs(source.cut(b, shelf.centre, 1.5 * shelf.width)[:count]).astype(float) ** 2 for b in (shelf, peak)
        )
        rest = max(whole.mean() - top.mean(), 0)
        change = ((whole - whole.mean()) ** 2 - whole.mean() ** 2) - ((top - top.mean()) ** 2 - top.mean() ** 2)
        scatter = 2.5 * np.sqrt(rest * whole.mean() ** 3 / max(count / 1.5, 1))
        return bool(change.mean() < -(0.1 * rest**2 + 3 * scatter))

    def follows_the_rest(self, band: Band) -> bool:
        """Tell whether the level of a band at 0 Hz moves with, or against, the power of all else."""
        each = max(int(0.5 / band.width), 4)
        samples = self._excerpt(Band(0.0, 1.0), min(1000 * each, 1 << 20)).samples
        rows = samples[: len(samples) // each * each].reshape(-1, each)
        if len(rows) < 24:
            return False
        level, rest = np.abs(rows.mean(1)).astype(float), np.abs(np.diff(rows, 2)).mean(1, dtype=float)
        return abs(correlation(level, rest)) > max(0.4, 4 * scatter_of(level, rest))

    def is_mirror(self, band: Band, snr: float) -> bool:
        """Tell whether `band`, at this linear SNR, holds the conjugate of what is at the opposite frequency."""
        length = _EXCERPT / 3 / band.width
        sides = [Band(sign * band.centre, band.width) for sign in (1, -1)]
        here, there = (self._excerpt(side, length).cut(side, side.centre, 2 * band.width) for side in sides)
        # Rounding to whole bins can leave the two a bin apart, so look at the product's spectrum around 0 Hz.
        peak = np.abs(fft.fft(here * there)[[-1, 0, 1]]).max()
        return bool(
            peak
            > max(0.7 * (snr / (1 + snr)) ** 0.5, 3 / len(here) ** 0.5) * np.linalg.norm(here) * np.linalg.norm(there)
        )
