"""Finds what stands out in one spectrum, with no global noise floor.

Real floors tilt, step and end in stopbands, so each peak gets its own: going down from the peak, the first level at
which the spectrum widens into a flat shelf. A shelf may itself be a signal that fills the band, so it is offered too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from modrec.frontend.band import Band, power_span
from modrec.frontend.spectrograms import steps_of

MAX_PARTS = 640
LINE_BINS = 4.5  # a steady tone's width through a Hann window, with some slack
_SHELF_DB = 2.0  # how flat a shelf is
_GROUND_POINTS = 256


@dataclass(eq=False)
class Part:
    """One peak: a whole signal, or a tone, sideband or sidelobe of one.

    Attributes:
        core: Holds 90% of its power.
        extent: All of it that is above the floor.
        floor, density: Power densities, the second a mean over the core.
    """

    core: Band
    extent: Band
    power: float
    floor: float
    density: float
    is_line: bool = False


@dataclass(frozen=True)
class Shelf:
    extent: Band
    density: float
    floor: float | None  # None where it spans everything

    @property
    def power(self) -> float:
        return self.density * self.extent.width


class Spectrum:
    """A power density spectrum, judged relative to `background` if one is given.

    `is_noise` is given a peak, the shelf under it, the shelf's density and whether it is likely to be a floor, and
    tells whether it is. Where `density` leaves bursts out, `mean` has them in.
    """

    def __init__(
        self,
        density: np.ndarray,
        num_averages: float,
        is_noise: Callable[[Band, Band, float, bool], bool],
        background: np.ndarray | None = None,
        mean: np.ndarray | None = None,
    ) -> None:
        self._is_noise, self._relative = is_noise, background is not None
        self.mean = mean
        self._verdicts: list[tuple[Band, bool]] = []
        self.size, self.num_averages, self.density = len(density), num_averages, density
        self.background = np.ones_like(density) if background is None else background
        self.ratio = density / self.background
        if background is not None:  # where a lasting signal fell silent there is no news
            self.ratio = np.where(self.ratio < 0.5 / (1 + 8 / num_averages), 1, self.ratio).astype(np.float32)
        self.ratio = np.maximum(self.ratio, max(float(self.ratio.max()) * 1e-9, 1e-36))
        widths, levels = steps_of(self.ratio, num_averages)
        # Cut the circle open at its lowest step, so that a signal across the band's edge stays whole.
        lowest = int(levels.argmin())
        half = widths[lowest] // 2
        self._origin = int(widths[:lowest].sum() + half)
        self._widths = np.concatenate([[widths[lowest] - half], widths[lowest + 1 :], widths[:lowest], [half]])
        self._levels = 10 * np.log10(np.concatenate([levels[lowest:], levels[: lowest + 1]]))
        self._edges = np.concatenate([[0], np.cumsum(self._widths)])
        self._power = np.concatenate([[0], np.cumsum(self._widths * 10 ** (self._levels / 10))])
        self.parts: list[Part] = []
        self.shelves: list[Shelf] = []
        self._search()

    def excess(self, band: Band, floor: float) -> np.ndarray:
        """Return the density above `floor` in the band's bins."""
        bins = band.bins(self.size)
        return (self.ratio[bins] - floor / self.background_in(bins)) * self.background_in(bins)

    def sides(self, centre: float, floor: float) -> np.ndarray:
        """Return the mean density above `floor` in two rows: going up from `centre`, and going down."""
        band = Band(centre, (self.size - 1) / self.size)
        excess = self.excess(band, floor) if self.mean is None else self.mean[band.bins(self.size)] - floor
        return np.stack([excess[self.size // 2 - 1 :], excess[self.size // 2 - 1 :: -1]])

    def holding(self, band: Band, excess: np.ndarray, share: float) -> Band:
        """Return the part of `band` that holds `share` of `excess`."""
        low, high = power_span(excess, share)
        first = (band.bins(self.size)[0] - 0.5) / self.size - 0.5
        held = Band.between(first + low / self.size, first + high / self.size)
        return Band(held.centre, max(held.width, 2 / self.size))

    def background_in(self, bins: np.ndarray) -> float:
        some = np.sort(self.background[bins[:: 1 + len(bins) // 64]])
        return float(some[len(some) // 2])

    def _band(self, first_step: int, stop_step: int, more_below: float = 0, more_beyond: float = 0) -> Band:
        low, high = (
            self._origin + self._edges[[first_step, stop_step]] + (-more_below, more_beyond) - 0.5
        ) / self.size - 0.5
        return Band.between(float(low), float(high)) if high - low < 0.999 else Band(0.0, 1.0)

    def _summits(self) -> list[int]:
        """Return the steps that rise 3 dB over their surroundings; 1.5 dB will do for an unresolved line."""
        levels = self._levels.tolist()
        summits, top, bottom = [], 0, levels[0]
        for step, level in enumerate(levels):
            needed = 1.5 if self._widths[top] <= 3 and self.num_averages >= 40 else 3.0
            if level > levels[top]:
                top = step
            elif levels[top] - max(level, bottom) >= needed:
                summits.append(top)
                bottom, top = level, step
            elif level < bottom:
                bottom, top = level, step
        return summits

    def _shelves_under(self, summit: int) -> list[tuple[float, int, int]]:
        """Return the level, first step and stop step of each shelf, going down from a summit."""
        cuts = np.arange(self._levels[summit] - 1.4, self._levels[0] - 1, -1.0)
        reached, held = [], []
        for side in (slice(summit, None, -1), slice(summit, None)):
            lowest = np.minimum.accumulate(self._levels[side])
            # Other peaks that stand on a shelf are no part of its width.
            own = np.cumsum(self._widths[side] * (self._levels[side] - lowest < _SHELF_DB))
            counts = np.searchsorted(-lowest, -np.stack([cuts, cuts - _SHELF_DB]), "right")
            reached.append(counts[1])
            held.append(own[counts - 1])
        left, right = (side[1] - side[0] for side in held)
        whole = held[0][1] + held[1][1] - self._widths[summit]
        share = (left + right) / whole
        flat = (left + right >= 6) & (((share >= 0.42) & (np.minimum(left, right) >= 0.08 * whole)) | (share >= 0.7))
        shelves: list[tuple[float, int, int]] = []
        for cut in np.flatnonzero(flat):
            if shelves and cuts[cut] > shelves[-1][0] - _SHELF_DB:
                continue
            first, stop = summit + 1 - reached[0][cut], summit + reached[1][cut]
            levels = self._levels[first:stop]
            level = float(np.average(levels, weights=self._widths[first:stop] * (levels < cuts[cut]) + 1e-9))
            wider = min(cut + 2, len(cuts) - 1)
            shelves.append((level, summit + 1 - reached[0][wider], summit + reached[1][wider]))
        return [shelf for shelf in shelves if self._is_floor(summit, *shelf)]

    def _is_floor(self, summit: int, level: float, first: int, stop: int) -> bool:
        """Tell a floor from the body of the signal that the summit crowns."""
        band = self._band(first, stop)
        if level < self._levels[0] + 2 or (self._relative and level < 2):
            return True
        bare = self._levels[summit] < level + 5 and self._levels[first:stop].max() < level + 10
        if bare and level > self._levels[0] + 6 and band.width < 0.6 and not self._relative:
            return False  # a ripple on a wide signal
        # A receiver's passband is wide, or else it is all there is.
        under = np.flatnonzero(self._levels < level - 5)
        ground = self._band(
            max(under[under < summit], default=-1) + 1, min(under[under > summit], default=len(self._levels))
        )
        if ground.width < 0.35 and self._power[stop] - self._power[first] < 0.8 * self._power[-1]:
            return False
        likely = ground.width > 0.45 and self._levels[summit] > level + 12  # a real signal has half the band
        verdict = next((verdict for seen, verdict in self._verdicts if seen.likeness(band) > 0.8 and not likely), None)
        if verdict is None:
            under = np.flatnonzero(self._levels < level + 2)
            peak = self._band(max(under[under < summit], default=first) + 1, min(under[under > summit], default=stop))
            verdict = self._is_noise(peak, band, 10 ** (level / 10) * self.background_in(band.bins(self.size)), likely)
            self._verdicts += [(band, verdict)] if verdict or not likely else []
        return verdict

    def _ground(self, summits: list[int]) -> np.ndarray | None:
        """Return the floor under each step, where peaks stand on a receiver's passband that is too uneven for a shelf.

        The stopband at its edges is then no guide. The floor is what remains once every narrower rise is cut off.
        """
        if self._relative or not summits or self._levels[0] > np.average(self._levels, weights=self._widths) - 15:
            return None
        places = (np.arange(_GROUND_POINTS) + 0.5) * self.size / _GROUND_POINTS
        levels = self._levels[np.searchsorted(self._edges, places) - 1]
        ground = ndimage.grey_opening(levels, int(0.4 * _GROUND_POINTS))
        steps = np.interp(self._edges[:-1] + self._widths / 2, places, ground)
        inside = np.flatnonzero(steps > np.median(ground) - 12)
        passband, top = self._band(inside[0], inside[-1] + 1), max(summits, key=lambda s: self._levels[s] - steps[s])
        if not 0.7 < passband.width < 0.99 or abs(passband.centre) > 0.05 or self._levels[top] < steps[top] + 5:
            return None
        level, likely = float(np.median(ground)), self._levels[top] > steps[top] + 15
        if not self._is_noise(self._band(top, top + 1), passband, 10 ** (level / 10), likely):
            return None
        self._add_shelf(passband, level, float(self._levels[0]))
        return np.maximum(steps, level - 6)

    def _search(self) -> None:
        summits = self._summits()
        ground = self._ground(summits)
        valleys = [a + int(self._levels[a:b].argmin()) for a, b in pairwise(summits)]
        limits = [0, *valleys, len(self._levels) - 1]
        above = self._power
        strength = [
            above[high] - above[low + 1] - (self._edges[high] - self._edges[low + 1]) * 10 ** (self._levels[low] / 10)
            for low, high in pairwise(limits)
        ]
        lowest = float(self._levels[0])
        shelves: list[tuple[float, int, int]] = []
        for number in np.argsort(strength[: len(summits)])[::-1][:MAX_PARTS]:
            summit, low, high = summits[number], limits[number], limits[number + 1]
            # Most peaks stand on the same floor as the one before.
            foot = max(self._levels[low], self._levels[high])
            if not (shelves and shelves[0][1] <= low < high < shelves[0][2] and abs(foot - shelves[0][0]) < 1):
                shelves = self._shelves_under(summit)
            floor_db = min(max(lowest, 0), self._levels[summit] - 3) if self._relative else lowest
            floor_db = shelves[0][0] if shelves else floor_db
            if ground is not None:
                if self._levels[summit] < ground[summit] + 3:
                    continue
                floor_db = floor_db if floor_db > ground[summit] - 2 else ground[summit]
            under = np.flatnonzero(self._levels[low : high + 1] < floor_db + 1.0) + low
            first, stop = max(under[under < summit], default=low) + 1, min(under[under > summit], default=high)
            # A valley that stays above the floor is shared with the peak beyond it.
            below, beyond = (
                self._widths[step] / 2 * (self._levels[step] >= floor_db + 1.0) for step in (first - 1, stop)
            )
            self._add_part(self._band(first, stop, below, beyond), floor_db)
            for depth, (level, first, stop) in enumerate(shelves):
                below = shelves[depth + 1][0] if depth + 1 < len(shelves) else lowest
                self._add_shelf(self._band(first, stop), level, below)
        if not summits:
            self._add_shelf(Band(0.0, 1.0), float(np.average(self._levels, weights=self._widths)), lowest)
        self.parts.sort(key=lambda part: -part.power)

    def _add_part(self, extent: Band, floor_db: float) -> None:
        floor = 10 ** (floor_db / 10) * self.background_in(extent.bins(self.size))
        excess = self.excess(extent, floor)
        core = self.holding(extent, excess, 0.9)
        power = float(excess.sum()) / self.size
        if power > 0:
            self.parts.append(Part(core, extent, power, floor, power / core.width, core.width * self.size <= LINE_BINS))

    def _add_shelf(self, extent: Band, level_db: float, floor_db: float) -> None:
        if all(extent.likeness(shelf.extent) < 0.7 for shelf in self.shelves):
            scale = self.background_in(extent.bins(self.size))
            floor = 10 ** (floor_db / 10) * scale if floor_db < level_db - 3 else None
            self.shelves.append(Shelf(extent, 10 ** (level_db / 10) * scale, floor))
