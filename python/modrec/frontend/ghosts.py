"""Recognises what a receiver makes of a strong signal: its mirror image, harmonics from clipping, and splatter."""

import numpy as np

from modrec.frontend.band import Band
from modrec.frontend.found import Found
from modrec.frontend.grouping import CLIPPING_ORDERS, Group, is_at_harmonic
from modrec.frontend.kinship import correlation, scatter_of
from modrec.frontend.window import Window


def admit(window: Window, new: Found, signals: list[Found]) -> bool:
    """Add a signal to those found, unless it is a ghost."""
    real = window.is_real(new.group.density) and not haunts(window, new, signals)
    if real:
        signals.append(new)
    return real


def haunts(window: Window, weak: Found, others: list[Found]) -> bool:
    """Tell whether a signal is the ghost of one of `others`, and note it there."""
    for strong in others:
        if strong.group.power < 6 * weak.group.power or strong.fills or strong.covers(*weak.longest_span) < 0.3:
            continue
        if any(
            test(window, strong, weak)
            for test in (_is_mirror, _is_skirt_line, _shares_edges, _keeps_within, _follows_keying)
        ):
            strong.ghosts.append(weak.group)
            return True
    return False


def _is_mirror(window: Window, strong: Found, weak: Found) -> bool:
    core = weak.group.core
    mirrored = Band(-core.centre, core.width)
    if (
        strong.group.power < 30 * weak.group.power
        or mirrored.overlap(strong.group.band) < 0.5 * core.width
        or core.gap(mirrored) <= 0
    ):
        return False
    return window.kinship(*weak.longest_span).is_mirror(core, weak.group.density / weak.group.floor)


def _is_skirt_line(window: Window, strong: Found, weak: Found) -> bool:
    """A pilot tone or a repeated packet puts faint lines on a signal's skirts."""
    source, group = strong.group, weak.group
    narrow = group.core.width < 0.05 * source.core.width
    if not (narrow and group.power < 3e-4 * source.power and group.core.gap(source.band) < 0.7 * source.band.width):
        return False
    return group.floor > 1.3 * source.floor or window.is_paired(group.core, source.core.centre)


def _could_be_harmonic(strong: Group, weak: Group) -> bool:
    return weak.core.width > 0.5 * strong.core.width and is_at_harmonic(weak.core, strong.core, (3, *CLIPPING_ORDERS))


def _shares_edges(window: Window, strong: Found, weak: Found) -> bool:
    """Two transmitters may start and stop together by chance, so that counts only where a ghost could be."""
    source, group = strong.group, weak.group
    if not (_could_be_harmonic(source, group) or group.reach.gap(source.reach) <= 0):
        return False
    start, stop = weak.activity.spans[0][0], weak.activity.spans[-1][1]
    slack = (stop - start) // 100 + 4 * window.spectrograms.steps[
        window.spectrograms.quickest_size(min(group.core.width, source.core.width))
    ]
    edges = [edge for span in strong.activity.spans for edge in span]
    seen = [edge for edge in (start, stop) if window.start < edge < window.stop]
    together = all(min(abs(edge - other) for other in edges) < slack for edge in seen)
    return bool(seen) and together and slack < (stop - start) / 4 and strong.covers(start, stop) > 0.9


def _keeps_within(window: Window, strong: Found, weak: Found) -> bool:
    """Tell whether so many bursts fall within the strong signal's that chance cannot explain it."""
    spans = weak.activity.spans
    inside = sum(strong.covers(*span) > 0.5 for span in spans)
    return inside >= 0.9 * len(spans) and (strong.duration / (window.stop - window.start)) ** inside < 0.002


def _follows_keying(window: Window, strong: Found, weak: Found) -> bool:
    """Tell whether much of the weak signal's power comes and goes with the strong one's pulses."""
    if not strong.activity.keyed:
        return False
    spectrograms, band, source = window.spectrograms, weak.group.core, strong.group.core
    start, stop = weak.activity.spans[0][0], weak.activity.spans[-1][1]
    size = spectrograms.quickest_size(max(band.width, band.distance(source) / 4))
    pad = max((stop - start) // 4, 8 * spectrograms.steps[size])
    profiles = [spectrograms.profile(size, each, start - pad, stop + pad) for each in (source, band)]
    sigmas = 3 if _could_be_harmonic(strong.group, weak.group) else 5
    for rows in (1, 8, 64):
        count = len(profiles[0]) // rows
        if count < 24 or (count > 20_000 and rows < 64):
            continue
        lead, follower = (profile[: count * rows].reshape(count, rows).mean(1, dtype=float) for profile in profiles)
        tied = correlation(lead, follower)
        if tied < 0.1 or lead.std() < 0.35 * lead.mean() or np.count_nonzero(np.diff(lead > lead.mean() / 2)) < 8:
            continue
        explained = tied * follower.std() / lead.std() * lead.mean() * len(band.bins(size)) / size
        if explained > 0.4 * weak.group.power and (tied > 0.85 or tied > sigmas * scatter_of(lead, follower)):
            return True
    return False
