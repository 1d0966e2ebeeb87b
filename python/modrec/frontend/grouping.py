"""Joins the peaks of a spectrum into signals: one transmitter is one signal."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from modrec.frontend.band import Band, wrap
from modrec.frontend.kinship import Kinship
from modrec.frontend.peaks import Part, Spectrum

_KIN = 0.3  # the envelope correlation from which two bands are one transmitter's


@dataclass(eq=False)
class Group:
    """One transmitter's peaks.

    Attributes:
        core: Holds 90% of the power.
        band: Holds nearly all of it, sidebands included however weak.
        reach: Also takes in sidelobes and splatter.
        carrier: The line at its centre, where it has sidebands.
    """

    core: Band
    band: Band
    reach: Band
    power: float
    floor: float
    density: float
    is_line: bool
    carrier: Band | None = None


class Grouper:
    """Hands out a spectrum's parts, each to one group."""

    def __init__(self, spectrum: Spectrum, kinship: Kinship) -> None:
        self._spectrum, self._kinship = spectrum, kinship
        self.free = list(spectrum.parts)

    def all_groups(self) -> list[Group]:
        groups = []
        while self.free:
            groups.append(self.grow(self.free[0]))
        return groups

    def grow(self, seed: Part) -> Group:
        """Return the group that `seed` belongs to."""
        self.free.remove(seed)
        members = [seed, *self._comb(seed)]
        sidebands, floor = self._sidebands(seed) if len(members) == 1 else (None, seed.floor)
        body = reduce(Band.hull, [part.core for part in members] + [sidebands] * bool(sidebands))
        self._take_inside(body, members)
        skirt = 0.0  # the sidelobes' density times their squared distance, once one is found
        for side in (1, -1, 1, -1):
            while joined := self._next_relative(body, members, side):
                self.free.remove(joined)
                if joined.power < 0.03 * sum(part.power for part in members) and not sidebands:
                    skirt = max(skirt, joined.density * joined.core.distance(body) ** 2)
                    members.append(joined)
                    break
                members.append(joined)
                body = body.hull(joined.core)
                self._take_inside(body, members)
        reach = reduce(Band.hull, [part.extent for part in members], body)
        return self._describe(members, body, self._take_skirts(body, reach, skirt), sidebands, floor)

    def _take_inside(self, body: Band, members: list[Part]) -> None:
        inside = [part for part in self.free if body.holds(part.core.centre)]
        members += inside
        self.free = [part for part in self.free if part not in inside]

    def _take_skirts(self, body: Band, reach: Band, skirt: float) -> Band:
        """Take the chain of sidelobes that stay under a 6 dB an octave slope."""
        for part in sorted(self.free, key=lambda part: part.core.distance(body)) if skirt else ():
            under = part.density * part.core.distance(body) ** 2 < 4 * skirt
            if under and part.extent.gap(reach) < max(body.width, part.extent.width):
                self.free.remove(part)
                reach = reach.hull(part.extent)
        return reach

    def _next_relative(self, body: Band, members: list[Part], side: int) -> Part | None:
        """Return the nearest part on one side, or failing that its nearest peer, if it is the same transmitter's."""
        power = sum(part.power for part in members)
        beyond = sorted(self.free, key=lambda part: (side * (part.core.centre - body.centre)) % 1)
        beyond = [part for part in beyond if side * wrap(part.core.centre - body.centre) > 0]
        peer = next((part for part in beyond if 0.08 < part.power / power < 12), None)
        for part in dict.fromkeys([*beyond[:1], *[peer] * bool(peer)]):
            assert part is not None
            gap, narrower = part.core.gap(body), min(part.core.width, body.width)
            if gap < 0.16 * narrower and 0.05 < part.density * body.width / power < 20:
                return part  # a notch, from multipath or an empty subcarrier
            if gap < 0.3 * max(part.core.width, body.width) and self._is_shallow(body, part, power):
                return part
            adjacent = gap < 1.5 * max(body.width, part.core.width)
            if adjacent or part is peer:
                # Wide enough for the keying sidebands of a tone, and still clear of the other band.
                spare = min(max(gap, 0), 8 * max(body.width, part.core.width))
                bands = (Band(band.centre, band.width + spare) for band in (body, part.core))
                kin = self._kinship.envelope_correlation(*bands)
                if kin < -_KIN or (kin > _KIN and (adjacent or 0.3 < part.power / power < 3)):
                    return part
        return None

    def _is_shallow(self, body: Band, part: Part, power: float) -> bool:
        """Tell whether the valley between two bands stays well clear of the floor, and near the lower of them."""
        there = wrap(part.core.centre - body.centre)
        middle = body.centre + np.sign(there) * (body.width + part.core.gap(body)) / 2
        valley = float(self._spectrum.excess(Band(middle, max(part.core.gap(body), 0)), part.floor).mean())
        return valley > max(0.5 * part.floor, 0.12 * min(part.density, power / body.width), 0.01 * power / body.width)

    def _comb(self, seed: Part) -> list[Part]:
        """Return the other lines of a periodic signal's spectrum. Each is steady alone, so they are tested in bulk."""
        peers = [part for part in self.free if part.power > 0.02 * seed.power and part.core.width < 4 * seed.core.width]
        if len(peers) < 3 or seed.core.width * self._spectrum.size > 12:
            return []
        lines = sorted([seed, *peers], key=lambda part: wrap(part.core.centre - seed.core.centre))
        while len(lines) >= 4:
            places = np.array([wrap(part.core.centre - seed.core.centre) for part in lines])
            powers = np.cumsum([part.power for part in lines])
            widest = int(np.diff(places).argmax())
            middle = min(int(np.abs(powers - powers[-1] / 2).argmin()), len(lines) - 2)
            low, high = (reduce(Band.hull, [p.core for p in half]) for half in (lines[: middle + 1], lines[middle + 1 :]))
            if abs(self._kinship.envelope_correlation(low, high)) > 0.5:
                lines.remove(seed)
                self.free = [part for part in self.free if part not in lines]
                return lines
            if np.diff(places)[widest] < 2 * np.median(np.diff(places)):
                break
            lines = lines[: widest + 1] if places[widest] >= 0 else lines[widest + 1 :]
        return []

    def _sidebands(self, carrier: Part) -> tuple[Band | None, float]:
        """Return the band of a carrier's sidebands, which may be too faint to be parts, and the floor beyond them."""
        spectrum = self._spectrum
        if carrier.core.width * spectrum.size > 12 or carrier.density < 8 * carrier.floor:
            return None, carrier.floor
        middle, skip = round((carrier.core.centre + 0.5) * spectrum.size), 2 + round(carrier.core.width * spectrum.size)
        offsets = np.arange(skip, spectrum.size // 2)
        sums = np.cumsum(spectrum.ratio[(middle + np.outer([-1, 1], offsets)) % spectrum.size], 1, dtype=float)
        if len(offsets) < 16:
            return None, carrier.floor
        inner = np.unique(np.geomspace(4, len(offsets) / 1.15, 48).astype(int))
        outer = np.minimum((1.6 * inner).astype(int), len(offsets) - 1)
        ring = ((sums[:, outer] - sums[:, inner - 1]) / (outer - inner + 1)).min(0)
        rise = sums[:, inner - 1] / inner / ring - 1
        background = spectrum.background_in((middle + offsets) % spectrum.size)
        power = (rise * ring * inner).sum(0) * background / spectrum.size
        evidence = rise.mean(0) * np.sqrt(spectrum.num_averages * inner / 3)
        likely = (evidence > 3.5) & (rise.min(0) > 0.25 * rise.max(0)) & (power < 4 * carrier.power)
        for _ in range(3):
            if not likely.any():
                break
            # The narrowest width that already holds most of the power that any holds.
            choice = int(np.argmax(likely & (power >= 0.9 * power[likely].max())))
            width = 2 * (inner[choice] + skip) / spectrum.size
            if self._kinship.sideband_power(carrier.core, width) > 0.2 * power[choice]:
                return Band(carrier.core.centre, width), min(carrier.floor, float(ring[choice] * background))
            likely &= power < 0.5 * power[choice]
        return None, carrier.floor

    def _describe(self, members: list[Part], body: Band, reach: Band, sidebands: Band | None, floor: float) -> Group:
        spectrum = self._spectrum
        floor = min([floor, *(part.floor for part in members if part.power > 0.1 * members[0].power)])
        own = reduce(Band.hull, [part.extent for part in members], body)
        excess = spectrum.excess(own, floor)
        power = max(sum(part.power for part in members), float(excess.sum()) / spectrum.size)
        core = spectrum.holding(own, excess, 0.9)
        band = spectrum.holding(own, excess, 0.98).hull(body)
        if core.width * spectrum.size < 12 and len(excess) > 24:
            # A keyed carrier's line says nothing of how fast it is keyed. The rest does.
            peak = int(excess.argmax())
            excess[max(peak - 2, 0) : peak + 3] = 0
            if excess.sum() / spectrum.size > 0.03 * power:
                core = core.hull(spectrum.holding(own, excess, 0.6))
        is_line = len(members) == 1 and members[0].is_line and not sidebands
        return Group(core, band, reach, power, floor, power / core.width, is_line, members[0].core if sidebands else None)
