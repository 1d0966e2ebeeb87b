"""Finds every signal in one window.

What lasts is read from the steady spectrum. Then the patches that rise above it are taken strongest first, and each
one that no known signal explains is resolved. Last come the shelves, in case a signal fills one.
"""

from collections import deque

import numpy as np

from modrec.frontend.activity import GAP_TIME_BANDWIDTH, Activity, find_activity
from modrec.frontend.band import Band
from modrec.frontend.bursts import blurs, resolve
from modrec.frontend.found import Found
from modrec.frontend.ghosts import haunts
from modrec.frontend.grouping import Group, Grouper
from modrec.frontend.merging import absorbs, adopts, explains, swallows
from modrec.frontend.patches import Patch, find_patches
from modrec.frontend.peaks import Shelf
from modrec.frontend.window import Window

_MAX_FRUITLESS = 64  # patches a window that may be resolved to no end
_LEAST_DENSITY = 30  # over the least that the spectrograms take for real


def detect(window: Window) -> list[Found]:
    if not 1e-34 < window.spectrograms.least < 1e20:
        return []
    spectrum = window.steady_spectrum()
    total_power = float(spectrum.density.mean())
    signals: list[Found] = []
    for group in Grouper(spectrum, window.kinship(window.start, window.stop)).all_groups():
        found = _steady(window, group, total_power, signals)
        if found and not any(adopts(window, old, found) for old in signals):
            signals = [old for old in signals if not swallows(found, old)]
            _admit(window, found, signals)

    _add_bursts(window, signals)
    # A steady trace may turn out to be the splatter of bursts that were found after it.
    bursts = [found for found in signals if not found.steady]
    signals = [found for found in signals if not (found.steady and haunts(window, found, bursts))]

    shelves = sorted(spectrum.shelves, key=lambda shelf: shelf.extent.width)
    if not shelves or shelves[-1].extent.width < 0.7:
        shelves.append(Shelf(Band(0.0, 1.0), float(np.median(spectrum.density)), None))
    for shelf in shelves:
        large = shelf.extent.width > 0.3 or shelf.power > 0.3 * total_power
        if (
            large
            and shelf.density > _LEAST_DENSITY * window.spectrograms.least
            and (found := _filling(window, shelf, signals))
        ):
            signals.append(found)
    return signals


def _admit(window: Window, new: Found, signals: list[Found]) -> bool:
    real = new.group.density > _LEAST_DENSITY * window.spectrograms.least and not haunts(window, new, signals)
    if real:
        signals.append(new)
    return real


def _steady(window: Window, group: Group, total_power: float, signals: list[Found]) -> Found | None:
    def is_new(found: Found) -> bool:
        return bool(found.activity.spans) and not any(swallows(old, found) for old in signals)

    found = Found(group, find_activity(window, group, steady=True), steady=True)
    if not is_new(found):
        return None
    if found.activity.keyed:
        # It is absent from some slices of the steady spectrum, which distorts it. Look at its longest burst.
        span = found.longest_span
        grouper = Grouper(
            window.spectrum(*span, group.band, relative=False), window.kinship(*span, window.busiest(group.core, *span))
        )
        seed = next((part for part in grouper.free if part.core.overlap(group.band)), None)
        if seed and (closer := grouper.grow(seed)).power > 0.7 * group.power and not blurs(closer, signals):
            found = Found(closer, find_activity(window, closer, steady=True), steady=True)
    elif (group.core.width > 0.3 or group.power > 0.7 * total_power) and not (group.is_line or group.carrier):
        found.may_be_floor = window.spectrograms.is_noise_like(group.core, window.start, window.stop)
    return found if is_new(found) else None


def _add_bursts(window: Window, signals: list[Found]) -> None:
    patches, fruitless = deque(find_patches(window.spectrograms)), list[Patch]()
    while patches and len(fruitless) < _MAX_FRUITLESS:
        patch = patches.popleft()
        if patch.stop <= window.fresh - patch.cell or any(explains(window, old, patch) for old in signals):
            continue
        if any(patch.repeats(other) for other in fruitless):
            continue
        found, others = resolve(window, patch, signals)
        if found and not any(absorbs(window, old, found) for old in signals) and _admit(window, found, signals):
            patches.extendleft(reversed(others))
        else:
            fruitless.append(patch)


def _stands_on(found: Found, shelf: Shelf) -> bool:
    return found.fills or found.group.density > 2 * shelf.density or found.group.band.likeness(shelf.extent) > 0.6


def _filling(window: Window, shelf: Shelf, signals: list[Found]) -> Found | None:
    """Return a shelf as a signal, unless it is only the ground that other signals stand on."""

    def mean_power(members: list[Found]) -> float:
        return sum(found.group.power * found.duration for found in members) / (window.stop - window.start)

    inside = [found for found in signals if shelf.extent.holds(found.group.core.centre)]
    # A shelf that is covered in wide, faint bursts is more likely one busy signal, such as a cellular downlink.
    wide = [found for found in inside if found.activity.keyed and found.group.band.width > 0.15 * shelf.extent.width]
    wide = [found for found in wide if found.group.density < 30 * shelf.density]
    enough = max(10, (window.stop - window.start) / 20_000)
    own = wide if shelf.extent.width > 0.5 and sum(len(found.activity.spans) for found in wide) >= enough else []

    others = [found for found in inside if found not in own and not (found.group.is_line and found.steady)]
    power = shelf.power + mean_power(own)
    if mean_power([found for found in others if _stands_on(found, shelf)]) > 0.7 * power:
        return None
    activity = Activity([(window.start, window.stop)], int(GAP_TIME_BANDWIDTH / shelf.extent.width), keyed=False)
    return Found(
        Group.of_shelf(shelf, power, shelf.floor or shelf.density / 3), activity, True, fills=True, busy=bool(own)
    )
