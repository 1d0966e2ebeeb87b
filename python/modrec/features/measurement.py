"""Isolates a detection and measures its centre, bandwidth, power and edges."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from modrec.detection.detection import Detection
from modrec.dsp.band import OCCUPIED_SHARE, Band, power_span, wrap
from modrec.dsp.channelizer import Baseband, Channelizer

EXCERPT = 14000  # the most that is measured of one detection, in units of one over its width
_CONTEXT = 3300  # a continued signal is measured over at least this much, in the same units
MIN_SNR_DB, MIN_ENERGY_DB = 0.0, 21.0  # energy is over the noise density; with less, no mode can be told
MIN_SAMPLES = 128  # anything shorter is a click
_MOST_SLACK = 6  # of a box's width over its signal's. The long sidelobes of hard keying take up to five
_MOST_ZOOMS = 4
_MOST_FLOOR_ERROR_DB = 1.5  # of the detector's estimate
_SLIGHT = 0.01  # of a signal's power: a neighbour with less does not disturb its measurement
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
    excerpt_start: int

    def snr_db(self, band: Band) -> float:
        return float(10 * np.log10(self.power / (self.floor * band.width)))


def measure(channelizer: Channelizer, detection: Detection) -> Measurement:
    band, room = detection.band, room_of(detection)
    for _ in range(_MOST_ZOOMS):
        first, last = _choose_excerpt(channelizer, detection, band)
        passband = Band(band.centre, min(max(2 * band.width, 200 / (last - first)), 1)).within(room)
        excerpt, start, stop = channelizer.isolate(passband, first, last), detection.start, detection.stop
        if (first, last) == (start, stop) and (detection.opens or detection.closes):
            excerpt, start, stop = _trimmed(excerpt, detection, band, room)
        excerpt_start = start if first == detection.start else first
        figures = _spectral_figures(excerpt, passband, band, detection)
        # A line may be much narrower than the detector's bins: look again, closer and for longer.
        modulation = figures[2]
        if detection.is_resolved or modulation.width > band.width / 3.5 or passband.width < 300 / (last - first):
            break
        band = modulation.scaled(1.3)
    occupied, sidebands, modulation, line, power, floor = figures
    return Measurement(
        start, stop, occupied, sidebands, modulation, line, passband, power, floor, excerpt, excerpt_start
    )


def room_of(detection: Detection) -> Band:
    """Return the band that reaches half way to the neighbours on each side."""
    band, (starts, stops, centres, widths, powers, _) = detection.band, detection.others.T
    there = wrap(centres - band.centre)
    is_beside = (starts < detection.stop) & (detection.start < stops) & (powers > _SLIGHT * detection.power)
    is_beside &= np.abs(there) > np.maximum(widths, band.width) / 2
    reach = np.maximum((np.abs(there) + (band.width - widths) / 2) / 2, band.width / 2)
    low, high = (reach[is_beside & side].min(initial=0.5) for side in (there < 0, there > 0))
    return Band.between(band.centre - low, band.centre + high)


def is_worth_naming(measured: Measurement, detection: Detection) -> bool:
    """A box that is far too wide for what is in it is left to a finer spectrogram, which will draw a better one."""
    length = measured.stop - detection.onset
    energy_db = measured.snr_db(Band(0, 1 / length))
    is_plain = measured.snr_db(measured.occupied) >= MIN_SNR_DB and energy_db >= MIN_ENERGY_DB and length >= MIN_SAMPLES
    shown = max(measured.sidebands.width, measured.modulation.width)
    return is_plain and (detection.is_finest or not detection.is_resolved or _MOST_SLACK * shown > detection.band.width)


def _choose_excerpt(channelizer: Channelizer, detection: Detection, band: Band) -> tuple[int, int]:
    stop, length = detection.stop, int(EXCERPT / band.width)
    start = max(min(detection.start, max(detection.onset, stop - int(_CONTEXT / band.width))), channelizer.start)
    if stop - start <= length:
        return start, stop
    # Prefer where the signal is strong and wide, not a pause.
    firsts = np.linspace(start, stop - length, min(_NUM_PROBES, 1 + (stop - start) // length)).astype(int)
    spreads = []
    for first in firsts:
        probe = channelizer.isolate(band, first + length // 2 - length // 40, first + length // 2 + length // 40)
        spectrum = probe.cut_spectrum(band, band.centre, band.width)
        spreads.append(np.dot(np.abs(spectrum) ** 2, np.abs(fft.fftfreq(len(spectrum)))))
    first = int(firsts[np.argmax(spreads)])
    return first, first + length


def _trimmed(excerpt: Baseband, detection: Detection, band: Band, room: Band) -> tuple[Baseband, int, int]:
    """Cut the silence that the detector's coarse rows left at a burst's ends."""
    count = len(excerpt.samples)
    wide = Band(band.centre, min(max(band.width, 24 * excerpt.rate / count), excerpt.rate)).within(room)
    power = np.abs(excerpt.cut(wide, wide.centre, 1.5 * wide.width)) ** 2
    scale = len(excerpt.spectrum) / len(power)
    power = power[: max(int(count / scale), 2)]
    noise, mean = detection.floor * wide.width, float(power.mean())
    smooth = ndimage.uniform_filter1d(power, 3 + int(min(60 * noise / max(mean - noise, 1e-38), 60)))
    on = np.flatnonzero(smooth > noise + max(0.2 * (mean - noise), min(2 * noise, 0.5 * (mean - noise))))
    if len(on) < 2:
        return excerpt, detection.start, detection.stop
    first = int(on[0] * scale) if detection.opens else 0
    last = min(int((on[-1] + 1) * scale), count) if detection.closes else count
    if last - first < 8:
        return excerpt, detection.start, detection.stop
    start, stop = detection.start + int(first / excerpt.rate), detection.stop - int((count - last) / excerpt.rate)
    return Baseband(excerpt.samples[first:last], excerpt.centre, excerpt.rate), start, max(stop, start + 1)


def _spectral_figures(
    excerpt: Baseband, passband: Band, expected: Band, detection: Detection
) -> tuple[Band, Band, Band, float | None, float, float]:
    """Return the three bands of a `Measurement`, the line, the power and the floor."""
    count, floor = len(excerpt.samples), detection.floor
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

    def holding(values: np.ndarray, share: float = OCCUPIED_SHARE) -> Band:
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
        elif detection.is_resolved:  # too faint to measure, but the detector saw them
            sidebands = modulation = Band(centre, expected.width)
    return occupied, sidebands, modulation, centre, power, floor


def _is_keyed(bins: np.ndarray) -> bool:
    """Tell whether the samples behind a few bins switch off and on again."""
    amplitude = np.abs(fft.ifft(bins))
    return bool(
        amplitude.std() > 0.45 * amplitude.mean() and np.count_nonzero(np.diff(amplitude > amplitude.mean())) > 3
    )


def _floor_beside(groups: np.ndarray, each: int, floor: float) -> float:
    """Refine the detector's floor by the space on both sides, unless that holds skirts or a filter's stopband."""
    count = len(groups) // 6
    beside = (np.median(groups[:count]) + np.median(groups[-count:])) / 2 / (1 - 1 / (3.3 * each))
    error_db = abs(10 * np.log10(beside / floor + 1e-30))
    return float(beside) if 10 / np.sqrt(count * each) < error_db < _MOST_FLOOR_ERROR_DB else floor
