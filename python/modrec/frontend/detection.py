"""Finds every signal in one window.

What lasts is read from the steady spectrum. Then the patches that rise above it are taken strongest first, and each
one that no known signal explains is resolved. Last come the shelves, in case a signal fills one.
"""

from collections import deque

import numpy as np

from modrec.frontend.activity import GAP_TIME_BANDWIDTH, Activity
from modrec.frontend.band import Band
from modrec.frontend.bursts import resolve
from modrec.frontend.cancelling import checkpoint
from modrec.frontend.found import Found
from modrec.frontend.ghosts import admit, haunts
from modrec.frontend.grouping import Group
from modrec.frontend.merging import absorbs, explains
from modrec.frontend.patches import Patch, find_patches
from modrec.frontend.peaks import Shelf
from modrec.frontend.steady import Steady, find_steady
from modrec.frontend.window import Window

_MAX_FRUITLESS = 64  # patches a window that may be resolved to no end


class Detector:
    """What it learns of the steady spectrum serves for less than `memory` samples."""

    def __init__(self, memory: int) -> None:
        self._memory = memory
        self._steady: Steady | None = None

    def detect(self, window: Window) -> list[Found]:
        steady, self._steady = self._steady, None
        if not 1e-34 < window.spectrograms.least < 1e20:
            return []
        is_recent = steady and window.stop - steady.stop < self._memory and not window.last
        signals = steady.in_window(window) if steady and is_recent else None
        if not steady or signals is None:
            steady = find_steady(window)
            signals = steady.copies()
        signals = _with_the_rest(window, signals, steady)
        # A burst that has not ended may be steady by the next window. The first window is too short to go by.
        if window.fresh and all(found.steady or found.activity.spans[-1][1] < window.stop for found in signals):
            self._steady = steady
        return signals


def _with_the_rest(window: Window, signals: list[Found], steady: Steady) -> list[Found]:
    _add_bursts(window, signals)
    # A steady trace may turn out to be the splatter of bursts that were found after it.
    bursts = [found for found in signals if not found.steady]
    signals = [found for found in signals if not (found.steady and haunts(window, found, bursts))]

    shelves = sorted(steady.shelves, key=lambda shelf: shelf.extent.width)
    if not shelves or shelves[-1].extent.width < 0.7:
        shelves.append(Shelf(Band(0.0, 1.0), float(np.median(steady.density)), None))
    for shelf in shelves:
        large = shelf.extent.width > 0.3 or shelf.power > 0.3 * float(steady.density.mean())
        if large and window.is_real(shelf.density) and (found := _filling(window, shelf, signals)):
            signals.append(found)
    return signals


def _add_bursts(window: Window, signals: list[Found]) -> None:
    patches, fruitless = deque(find_patches(window.spectrograms)), list[Patch]()
    while patches and len(fruitless) < _MAX_FRUITLESS:
        checkpoint()
        patch = patches.popleft()
        if patch.stop <= window.fresh - patch.cell or any(explains(window, old, patch) for old in signals):
            continue
        if any(patch.repeats(other) for other in fruitless):
            continue
        found, others = resolve(window, patch, signals)
        if found and not any(absorbs(window, old, found) for old in signals) and admit(window, found, signals):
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
