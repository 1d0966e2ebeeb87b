"""When a band is on."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from modrec import _kernels
from modrec.frontend.grouping import Group
from modrec.frontend.spectrograms import BIN_CORRELATION
from modrec.frontend.window import Window

# The longest silence inside one burst, times its bandwidth. The gaps of pulse-position codes reach about 30;
# those between the slots of a time-division radio are above 100.
GAP_TIME_BANDWIDTH = 48


@dataclass(frozen=True)
class Activity:
    """A group's bursts in the window. It is `keyed` if it falls silent at all."""

    spans: list[tuple[int, int]]
    max_gap: int
    keyed: bool


def find_activity(window: Window, group: Group, steady: bool, within: tuple[int, int] | None = None) -> Activity:
    """Run a squelch over the group's band. What is not `steady` is measured above whatever is."""
    spectrograms = window.spectrograms
    size = spectrograms.quickest_size(group.core.width)
    band = group.core if group.core.width * size >= 2 else group.core.scaled(2 / size / group.core.width)
    bins = band.bins(size)
    floor = group.floor if steady else max(group.floor, float(spectrograms.background(size)[bins].mean()))
    snr = group.power * size / len(bins) / floor
    averages_each = max(len(bins) / BIN_CORRELATION, 1)
    smoothing = int(np.ceil(min(4 + 100 / snr + 60 / snr**2, 2000) / averages_each)) | 1
    start, stop = within or (window.start, window.stop)
    step = spectrograms.steps[size]
    start -= (start - window.start) % step
    level = spectrograms.profile(size, band, start, stop) / np.float32(floor)
    level = ndimage.uniform_filter1d(level, smoothing)
    scatter = 1 / np.sqrt(averages_each * smoothing)
    hold = max(1 + min(2.5 * scatter, snr / 2), 1 + snr / 30)
    trigger = max(1 + 5 * scatter + 8 * scatter**2, 1 + snr / 8)
    max_gap = min(int(GAP_TIME_BANDWIDTH / group.core.width), window.longest_gap)
    unseen = (step - size) // 2  # skipped on each side of a row, and perhaps part of the burst
    runs = _kernels.track_runs(level, min(trigger, 1 + 0.8 * snr), hold, -(-max_gap // step))
    spans = [
        (
            max(start + first * step - unseen, start),
            stop if last == len(level) else min(start + last * step + unseen, stop),
        )
        for first, last in runs
    ]
    return Activity(spans, max_gap, bool(np.mean(level < hold) > 0.08))
