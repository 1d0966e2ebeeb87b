"""Decides when something newly seen belongs to a signal that was already found."""

from dataclasses import replace

import numpy as np

from modrec.frontend.activity import find_activity
from modrec.frontend.band import Band, wrap
from modrec.frontend.found import Found
from modrec.frontend.grouping import Group
from modrec.frontend.patches import Patch
from modrec.frontend.window import Window


def explains(window: Window, found: Found, patch: Patch) -> bool:
    """Tell whether a signal accounts for a patch, so that it need not be resolved."""
    group, peak = found.group, patch.peak
    power = patch.energy / (patch.stop - patch.start)
    slack, pad = 4 / patch.fft_size, 4 * window.spectrograms.steps[patch.fft_size] * (peak is not None)
    near = peak is None or abs(wrap(peak - group.band.centre)) < 0.6 * group.band.width + slack
    if not near and not (found.activity.keyed and group.power > 6 * power):
        return False
    if found.fills and peak is not None and patch.band.width < 0.5 * group.band.width:
        return False
    if not (share := found.covers(patch.start - pad, patch.stop + pad)):
        return False
    if peak is not None and not near:
        splatter = group.reach.holds(peak) and (patch.stop - patch.start) * patch.band.width < 100
        return share > 0.3 and (splatter or any(ghost.reach.holds(peak) for ghost in found.ghosts))
    if found.may_be_floor:
        return peak is not None and _only_moved(window, group, patch)
    if group.power * share < 0.05 * power or (share < 0.25 and group.power * share < power / 2):
        return False
    # What is much wider than a carrier may be its speech, which has to be resolved to widen the band.
    fits = peak is not None and patch.band.width < 1.5 * group.band.width + 4 * slack
    if found.activity.keyed:
        return fits or not group.is_line
    return fits and (power < 0.3 * group.power or _only_moved(window, group, patch))


def _only_moved(window: Window, group: Group, patch: Patch) -> bool:
    """Tell whether a patch's energy went missing elsewhere in a lasting signal, as when FM swings."""
    size, band = patch.fft_size, group.band.hull(patch.band)
    if patch.band.width > 1.5 * group.band.width + 16 / size:
        return False
    rows = window.spectrograms.profile(size, band, patch.start, patch.stop)
    usual = float(window.spectrograms.steady(size)[band.bins(size)].mean())
    expected = patch.energy / (patch.stop - patch.start) / band.width
    scatter = usual * np.sqrt(2 / (len(rows) * band.width * size))
    return bool(rows.mean() - usual < 0.5 * expected and expected > 2.5 * scatter)


def swallows(host: Found, other: Found) -> bool:
    """Tell whether `other` is the same signal as `host`, or a piece of it."""
    could_be_ground = not host.activity.keyed and (host.may_be_floor or host.group.band.width > 0.25)
    if other.group.power > 1.5 * host.group.power or (
        could_be_ground and host.group.band.likeness(other.group.band) < 0.5
    ):
        return False
    if host.group.band.overlap(other.group.core) < 0.6 * other.group.core.width:
        return False
    return sum(host.covers(a, b) * (b - a) for a, b in other.activity.spans) > 0.6 * other.duration


def adopts(window: Window, host: Found, new: Found) -> bool:
    """Widen a lasting FM signal to take in a faint piece beside it: a subcarrier, or its peaks of deviation."""
    group, piece = host.group, new.group
    if host.fills or host.may_be_floor or piece.power > 0.5 * group.power or host.covers(*new.longest_span) < 0.9:
        return False
    distance, kinship = piece.core.distance(group.core), window.kinship(*new.longest_span)
    inner, outer = distance - piece.core.width / 2, distance + piece.core.width / 2
    if new.steady and not new.activity.keyed and 0.7 * group.core.width < inner and outer < 12 * group.core.width:
        paired = piece.core.width < distance and window.is_paired(piece.core, group.core.centre)
        is_own = paired and kinship.sideband_power(group.core, inner, outer) > 0.7 * piece.power
    else:
        beside = new.activity.keyed and not host.activity.keyed and piece.band.gap(group.band) < 0.3 * group.band.width
        is_own = (
            beside
            and inner > 0
            and kinship.envelope_correlation(Band(group.core.centre, 2 * inner), piece.core) < -0.15
        )
    if is_own:
        group.band = (
            group.band.hull(Band(group.core.centre, min(2 * outer, 1)))
            if piece.power > 1e-3 * group.power
            else group.band
        )
        group.reach = group.reach.hull(piece.reach)
    return is_own


def absorbs(window: Window, old: Found, new: Found) -> bool:
    """Merge a new burst into a signal, if it is that signal seen again, its speech, or a click at its edge."""
    (start, stop), band, group = new.longest_span, new.group.band, old.group
    if band.gap(group.reach) > band.width or (old.fills and band.width < 0.5 * group.band.width):
        return False
    if _is_speech_of(window, old, new) or (
        old.group.power > 0.25 * new.group.power and _is_speech_of(window, new, old)
    ):
        _join_speech(window, old, new)
        return True
    if not (share := old.covers(start, stop)):
        return False
    power = group.power / new.group.power
    if (
        not old.fills
        and share > 0.5
        and power > 0.4
        and band.holds(group.core.centre)
        and band.width > 2 * group.core.width
    ):
        # The same signal, seen through a shorter transform or from its splatter; or now with its other tones.
        if power < 0.65 and new.group.num_parts > 1 and new.group.density > 0.1 * group.density:
            old.group = new.group
        return True
    if old.may_be_floor:
        return False
    if band.overlap(group.band) > 0.5 * min(band.width, group.band.width):
        alike = band.likeness(group.band) > 0.25 and power > 0.02
        if alike and share > 0.3 and not old.steady:
            _extend(old, new)
            return True
        if share > 0.7 and (power > 0.25 if alike else power > 1 and group.reach.overlap(band) > 0.5 * band.width):
            return True
    return (power > 8 and (stop - start) * new.group.core.width < 30) or adopts(window, old, new)


def _extend(old: Found, new: Found) -> None:
    start, stop = new.longest_span
    if (
        new.group.band.width > old.group.band.width
        and new.group.power * new.duration > 1.2 * old.group.power * old.duration
    ):
        old.group = new.group
    apart = [span for span in old.activity.spans if span[1] <= start or span[0] >= stop]
    joined = [span for span in old.activity.spans if span not in apart] + [(start, stop)]
    whole = min(first for first, _ in joined), max(last for _, last in joined)
    old.activity = replace(old.activity, spans=sorted([*apart, whole]))


def _is_speech_of(window: Window, carrier: Found, speech: Found) -> bool:
    """Tell whether a burst is the modulation of a carrier: beside it for AM, in its place for FM."""
    if carrier.fills or speech.fills or carrier.group.power < 0.25 * speech.group.power:
        return False
    (start, stop), band = speech.longest_span, speech.group.band
    line, slack = carrier.group.carrier or carrier.group.core, int(100 / band.width)
    if line.width > 0.2 * band.width or not carrier.covers(start - slack, stop + slack):
        return False
    takes_over = speech.covers(*carrier.longest_span) < 0.8 or carrier.steady
    if takes_over and band.distance(line) < 0.2 * band.width and carrier.group.power < 4 * speech.group.power:
        size = window.spectrograms.quickest_size(line.width)
        left = window.spectrograms.profile(size, Band(line.centre, max(line.width, 3 / size)), start, stop).mean()
        if carrier.covers(start, stop) < 0.9 or left * max(line.width, 3 / size) < 0.8 * carrier.group.power:
            return True
    size = window.spectrograms.quickest_size(band.width / 4)
    level = window.spectrograms.profile(size, Band(line.centre, max(line.width, 3 / size)), start, stop)
    if level.std() > 0.7 * level.mean():
        return False  # a keyed carrier and its splatter
    outer = band.distance(line) + band.width / 2
    coherent = window.kinship(start, stop).sideband_power(line, max(outer - band.width, line.width), outer)
    return coherent > 0.25 * speech.group.power


def _join_speech(window: Window, old: Found, new: Found) -> None:
    narrow, wide = sorted((old.group, new.group), key=lambda group: (group.carrier or group.core).width)
    line = narrow.carrier or narrow.core
    band = Band(line.centre, min(2 * wide.band.distance(line) + wide.band.width, 1)).hull(narrow.band)
    core = narrow.core.hull(wide.core) if wide.power > 0.1 * narrow.power else narrow.core
    power, floor = max(narrow.power, wide.power), min(narrow.floor, wide.floor)
    old.group = Group(core, band, narrow.reach.hull(band), power, floor, power / core.width, False, line)
    old.steady |= new.steady
    activity = find_activity(window, old.group, steady=True)
    spans = [span for span in activity.spans if old.covers(*span) or new.covers(*span)]
    old.activity = replace(activity, spans=spans or old.activity.spans)
