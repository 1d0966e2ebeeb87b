"""Isolates a sighting and measures its centre, bandwidth, power and edges."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from modrec.frontend.band import Band, power_span, wrap
from modrec.frontend.history import Baseband, History
from modrec.frontend.sightings import Sighting

EXCERPT = 14000  # the most that is measured of one sighting, in units of one over its width
_CONTEXT = 3300  # a continued signal is measured over at least this much, in the same units
_GLANCE = 1600  # and a settled one over this much
_NUM_PROBES = 5
_NUM_GROUPS = 256


@dataclass(frozen=True)
class Measurement:
    """A signal's figures, in input samples and cycles a sample.

    Attributes:
        occupied: Holds 95% of the power.
        sidebands: The same with a carrier line left out.
        modulation: The scale on which the network sees it.
        line: The frequency of a line that holds much of the power, if there is one.
        passband: What was measured: the signal and the free space beside it.
        excerpt: The samples that were measured.
    """

    start: int
    stop: int
    occupied: Band
    sidebands: Band
    modulation: Band
    line: float | None
    passband: Band
    power: float
    floor: float
    excerpt: Baseband

    def snr_db(self, band: Band) -> float:
        return float(10 * np.log10(self.power / (self.floor * band.width)))


def measure(history: History, sighting: Sighting, is_settled: bool) -> Measurement:
    band, widened = sighting.band.within(sighting.room), False
    for _ in range(4):
        first, last = _choose_excerpt(history, sighting, band, is_settled)
        passband = Band(band.centre, min(max(2 * band.width, 200 / (last - first)), 1)).within(sighting.room)
        excerpt = _notched(history.isolate(passband, first, last), sighting.notches)
        start, stop = sighting.start, sighting.stop
        if (first, last) == (start, stop) and (sighting.opens or sighting.closes):
            excerpt, start, stop = _trimmed(excerpt, sighting, band)
        occupied, sidebands, modulation, line, power, floor = _spectral_figures(
            excerpt, passband, band, sighting.floor, sighting.has_sidebands
        )
        # The detector's bins may be much wider than the signal: look again, closer and for longer.
        if modulation.width < band.width / 3.5 and passband.width > 300 / (last - first) and not widened:
            band = modulation.scaled(1.3)
        elif (
            sidebands.width > max(1.25 * band.width, 0.62 * passband.width)
            and passband.width > 1.5 * band.width
            and sidebands.width < 0.94 * passband.width
        ):
            band, widened = sidebands.scaled(1.2), True  # or it saw only the loudest part
        else:
            break
    return Measurement(start, stop, occupied, sidebands, modulation, line, passband, power, floor, excerpt)


def _choose_excerpt(history: History, sighting: Sighting, band: Band, is_settled: bool) -> tuple[int, int]:
    start, stop = sighting.clear or (
        min(sighting.start, max(sighting.onset, sighting.stop - int(_CONTEXT / band.width))),
        sighting.stop,
    )
    start = max(start, history.start)
    length = int((_GLANCE if is_settled else EXCERPT) / band.width)
    if stop - start <= length:
        return start, stop
    if sighting.fills or is_settled:
        return stop - length, stop
    # Prefer where the signal is strong and wide, not a pause.
    firsts = np.linspace(start, stop - length, min(_NUM_PROBES, 1 + (stop - start) // length)).astype(int)
    spreads = []
    for first in firsts:
        probe = history.isolate(band, first + length // 2 - length // 40, first + length // 2 + length // 40)
        spectrum = probe.cut_spectrum(band, band.centre, band.width)
        spreads.append(np.dot(np.abs(spectrum) ** 2, np.abs(fft.fftfreq(len(spectrum)))))
    first = int(firsts[np.argmax(spreads)])
    return first, first + length


def _notched(excerpt: Baseband, notches: tuple[Band, ...]) -> Baseband:
    if not notches:
        return excerpt
    spectrum = excerpt.spectrum.copy()
    freq = excerpt.centre + fft.fftfreq(len(spectrum), 1 / excerpt.rate)
    for notch in notches:
        spectrum[np.abs((freq - notch.centre + 0.5) % 1 - 0.5) < notch.width / 2] = 0
    return Baseband(fft.ifft(spectrum)[: len(excerpt.samples)], excerpt.centre, excerpt.rate)


def _trimmed(excerpt: Baseband, sighting: Sighting, band: Band) -> tuple[Baseband, int, int]:
    """Cut the silence that the detector's coarse rows left at a burst's ends."""
    count = len(excerpt.samples)
    wide = Band(band.centre, min(max(band.width, 24 * excerpt.rate / count), excerpt.rate)).within(sighting.room)
    power = np.abs(excerpt.cut(wide, wide.centre, 1.5 * wide.width)) ** 2
    scale = len(excerpt.spectrum) / len(power)
    power = power[: max(int(count / scale), 2)]
    noise, mean = sighting.floor * wide.width, float(power.mean())
    smooth = ndimage.uniform_filter1d(power, 3 + int(min(60 * noise / max(mean - noise, 1e-38), 60)))
    on = np.flatnonzero(smooth > noise + max(0.2 * (mean - noise), min(2 * noise, 0.5 * (mean - noise))))
    if len(on) < 2:
        return excerpt, sighting.start, sighting.stop
    first = int(on[0] * scale) if sighting.opens else 0
    last = min(int((on[-1] + 1) * scale), count) if sighting.closes else count
    if last - first < 8:
        return excerpt, sighting.start, sighting.stop
    start, stop = sighting.start + int(first / excerpt.rate), sighting.stop - int((count - last) / excerpt.rate)
    return Baseband(excerpt.samples[first:last], excerpt.centre, excerpt.rate), start, max(stop, start + 1)


def _spectral_figures(
    excerpt: Baseband, passband: Band, expected: Band, floor: float, has_sidebands: bool
) -> tuple[Band, Band, Band, float | None, float, float]:
    """Return the three bands of a `Measurement`, the line, the power and the floor."""
    count = len(excerpt.samples)
    # Short ramps keep a strong carrier's leakage off its faint sidebands.
    window = np.clip(np.minimum(np.arange(1, count + 1), np.arange(count, 0, -1)) / (count / 16), 0, 1)
    window = (window * window * (3 - 2 * window)).astype(np.float32)
    size = fft.next_fast_len(count)
    spectrum = fft.fft(excerpt.samples * window, size)
    density = np.abs(spectrum).astype(float) ** 2 / (np.dot(window, window) * excerpt.rate)
    step = excerpt.rate / size
    each = max(int(passband.width / step / _NUM_GROUPS), 1)
    num_groups = max(min(int(passband.width / step), size) // each, 2)
    first = round(wrap(passband.centre - excerpt.centre) / step - (num_groups * each - 1) / 2)
    groups = density.take(first + np.arange(num_groups * each), mode="wrap").reshape(-1, each).mean(1)
    if passband.width > 1.5 * expected.width and num_groups * each >= 160:
        floor = _floor_beside(groups, each, floor)
    excess = groups - floor
    low_edge, width_each = excerpt.centre + (first - 0.5) * step, each * step
    power = max(float(excess.sum()) * width_each, 0.05 * floor * expected.width)

    def holding(values: np.ndarray, share: float = 0.95) -> Band:
        # Noise outside the signal would stretch the tails, so only what stands out of it counts.
        reach = max(num_groups // 24, 1)
        real = ndimage.uniform_filter1d(values, reach) > 2.5 * floor / np.sqrt(reach * each) + 0.15 * floor
        if not real.any():
            return expected
        low, high = power_span(values * real, share)
        held = Band.between(low_edge + low * width_each, low_edge + high * width_each)
        return Band(held.centre, min(max(held.width, 4 * excerpt.rate / count), 1))

    occupied = sidebands = modulation = holding(excess)
    peak = int(excess.argmax())
    centre, top = None, slice(max(peak - 2, 0), peak + 3)
    share = excess[top].sum() * width_each / power
    if (
        share > 0.8
        and each > 2
        and _is_keyed(spectrum.take(first + (peak - 2) * each + np.arange(5 * each), mode="wrap"))
    ):
        modulation = occupied.hull(
            Band(low_edge + (peak + 0.5) * width_each, 5 * width_each)
        )  # no line, but a narrow signal
    elif share > 0.3 and num_groups >= 32:
        rest = excess.copy()
        rest[top] = np.median(excess[max(peak - 8, 0) : peak + 9])
        centre = (
            low_edge + (np.average(np.arange(num_groups)[top], weights=np.abs(excess[top]) + 1e-300) + 0.5) * width_each
        )
        if rest.sum() > 4 * floor * np.sqrt(num_groups / each) + 0.05 * floor * num_groups:
            sidebands = holding(rest)
            # Sharp keying has such long tails that 95% would leave the network a few pulses to look at.
            modulation = holding(rest, 0.8).scaled(1.3).hull(Band(centre, 4 * width_each))
        elif has_sidebands:  # too faint to measure, but the detector saw them
            sidebands = modulation = Band(centre, expected.width)
    return occupied, sidebands, modulation, centre, power, floor


def _is_keyed(bins: np.ndarray) -> bool:
    """Tell whether the samples behind a few bins switch off and on again."""
    amplitude = np.abs(fft.ifft(bins))
    return bool(
        amplitude.std() > 0.45 * amplitude.mean() and np.count_nonzero(np.diff(amplitude > amplitude.mean())) > 3
    )


def _floor_beside(groups: np.ndarray, each: int, floor: float) -> float:
    """Correct the detector's floor by the free space on both sides, unless that holds the signal's own skirts."""
    count = len(groups) // 6
    beside = (np.median(groups[:count]) + np.median(groups[-count:])) / 2 / (1 - 1 / (3.3 * each))
    if abs(np.log(beside / floor + 1e-30)) < 2.5 / np.sqrt(count * each):
        return floor
    skirts = beside > 4 * floor or (beside > floor and np.quantile(groups, 0.8) > 40 * beside)
    return floor if skirts else max(float(beside), floor / 30)
