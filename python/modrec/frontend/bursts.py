"""Resolves a patch of a spectrogram into the burst behind it."""

from dataclasses import replace

import numpy as np

from modrec.frontend.activity import Activity, find_activity
from modrec.frontend.band import Band
from modrec.frontend.found import Found
from modrec.frontend.grouping import Group, Grouper
from modrec.frontend.patches import Patch
from modrec.frontend.peaks import Shelf
from modrec.frontend.window import Window


def resolve(window: Window, patch: Patch, known: list[Found]) -> tuple[Found | None, list[Patch]]:
    """Return the longest burst in a patch, and a smaller patch for each other one.

    Its span gives a spectrum, the spectrum a band, and the band a better span, until they agree.
    """
    start, stop, about = patch.start, patch.stop, patch.band
    others: list[Patch] = []
    for attempt in range(4):
        spectrum = window.spectrum(start, stop, about, relative=True)
        grouper = Grouper(spectrum, window.kinship(start, stop, (patch.start + patch.stop) // 2))
        near = patch.band if patch.peak is None else Band(patch.peak, 10 / min(patch.fft_size, spectrum.size))
        seed = next((part for part in grouper.free if part.extent.gap(near) < 0), None)
        if patch.peak is None:
            # The whole band rose: by a signal that fills it, unless most of the rise is in one peak.
            shelf = max(spectrum.shelves, key=lambda shelf: shelf.power, default=None)
            if shelf and (seed is None or seed.power < 0.5 * shelf.power):
                return _filling(window, shelf, patch), others
        if seed is None:
            return None, others
        group = grouper.grow(seed)
        activity = _activity_around(window, group, max(start, patch.start), min(stop, patch.stop))
        if not activity.spans:
            return None, others
        found = Found(group, activity, steady=False)
        first, last = found.longest_span
        if not attempt and patch.peak is not None:
            spans = [(a, b) for a, b in activity.spans if a != first and b - a < 0.5 * (patch.stop - patch.start)]
            others = [replace(patch, start=a, stop=b, energy=group.power * (b - a)) for a, b in spans]
        sharp = group.core.width * spectrum.size > 6
        finest = spectrum.size >= window.spectrograms.finest_size(last - first, 6)
        if (sharp or finest) and 0.5 < (last - first) / (stop - start) < 1.6:
            break
        start, stop, about = first, last, about if sharp else group.core
    lasting = (old.group for old in known if old.steady and not old.may_be_floor)
    if blurs(group, known):
        return None, []
    if not sharp and any(group.core.holds(old.core.centre) and old.power > 0.05 * group.power for old in lasting):
        return None, []  # too brief to be told from a lasting signal in the same few bins
    found.activity = replace(activity, spans=[(first, last)])
    return found, others


def blurs(group: Group, known: list[Found]) -> bool:
    """Tell whether a group is several lasting signals, run together by too short a look at them."""
    lasting = (old.group for old in known if old.steady and not old.may_be_floor and not old.group.is_line)
    inside = [
        old.power for old in lasting if group.core.holds(old.core.centre) and old.band.width < group.core.width / 3
    ]
    return len(inside) >= 2 and sum(inside) > 0.1 * group.power


def _activity_around(window: Window, group: Group, start: int, stop: int) -> Activity:
    """Return the bursts that overlap a span, looking no further than they reach."""
    reach = stop - start + 8 * window.spectrograms.steps[window.spectrograms.quickest_size(group.core.width)] + 4096
    while True:
        first, last = max(start - reach, window.start), min(stop + reach, window.stop)
        activity = find_activity(window, group, steady=False, within=(first, last))
        spans = [(a, b) for a, b in activity.spans if a < stop and b > start]
        margin = activity.max_gap + reach // 8
        open_before = first > window.start and (spans[0][0] if spans else start) - first < margin
        open_after = last < window.stop and last - (spans[-1][1] if spans else stop) < margin
        if not (open_before or open_after):
            return Activity(spans, activity.max_gap, keyed=True)
        reach *= 8


def _filling(window: Window, shelf: Shelf, patch: Patch) -> Found | None:
    floor = shelf.floor or float(np.median(window.spectrograms.background(patch.fft_size)))
    group = Group.of_shelf(shelf, max(shelf.power - floor * shelf.extent.width, shelf.power / 10), floor)
    activity = _activity_around(window, group, patch.start, patch.stop)
    return Found(group, activity, steady=False, fills=True) if activity.spans else None
