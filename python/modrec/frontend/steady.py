"""Finds the signals that last, in a window's steady spectrum.

Joining peaks into signals is the dearest step of detection. A fast stream has many windows a second, so there it is
done when the spectrum changes, and otherwise every few seconds.
"""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from modrec.frontend.activity import find_activity
from modrec.frontend.bursts import blurs
from modrec.frontend.found import Found
from modrec.frontend.ghosts import admit
from modrec.frontend.grouping import Group, Grouper
from modrec.frontend.merging import adopts, swallows
from modrec.frontend.peaks import Shelf
from modrec.frontend.spectrograms import BIN_CORRELATION
from modrec.frontend.window import Window

_SAME = 0.35  # in nepers of power: 1.5 dB, half of what makes a peak


@dataclass(frozen=True)
class Steady:
    """What one window's steady spectrum shows."""

    stop: int
    density: np.ndarray
    signals: list[Found]
    shelves: list[Shelf]

    def in_window(self, window: Window) -> list[Found] | None:
        """Return the same signals as they are in a later window, or None if anything has changed."""
        size, spectrograms = len(self.density), window.spectrograms
        if size != window.steady_size or self._differs(spectrograms.steady(size), spectrograms.steady_averages(size)):
            return None
        signals = [replace(old, activity=find_activity(window, old.group, steady=True)) for old in self.copies()]
        pairs = zip(self.signals, signals, strict=True)
        return (
            signals
            if all(new.activity.spans and new.activity.keyed == old.activity.keyed for old, new in pairs)
            else None
        )

    def copies(self) -> list[Found]:
        """Return signals that the search for bursts may change."""
        return [replace(found, group=copy(found.group), ghosts=list(found.ghosts)) for found in self.signals]

    def _differs(self, density: np.ndarray, num_averages: float) -> bool:
        """Compare each signal's power, and the space between them at every scale."""
        levels, is_free = np.log(density / self.density), np.ones(len(density), bool)
        for found in self.signals:
            bins = found.group.band.scaled(1.5).bins(len(density))
            is_free[bins] &= found.group.band.width > 0.25  # so wide a signal may be the ground that others stand on
            if len(bins) > 12 and not 0.5 < density[bins].sum() / self.density[bins].sum() < 2:
                return True
        levels, scatter = levels * is_free, np.sqrt(2 / num_averages)
        for count in (1, 4, 16, 64):
            chance = 6.5 * scatter * min(BIN_CORRELATION / count, 1) ** 0.5
            if np.abs(levels).max() > max(chance, _SAME):
                return True
            levels = (levels[0::4] + levels[1::4] + levels[2::4] + levels[3::4]) / 4
        return False


def find_steady(window: Window) -> Steady:
    spectrum = window.steady_spectrum()
    total_power = float(spectrum.density.mean())
    signals: list[Found] = []
    for group in Grouper(spectrum, window.kinship(window.start, window.stop)).all_groups():
        found = _found(window, group, total_power, signals)
        if found and not any(adopts(window, old, found) for old in signals):
            signals = [old for old in signals if not swallows(found, old)]
            admit(window, found, signals)
    return Steady(window.stop, spectrum.density, signals, spectrum.shelves)


def _found(window: Window, group: Group, total_power: float, signals: list[Found]) -> Found | None:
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
