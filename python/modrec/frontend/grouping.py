"""Joins the peaks of a spectrum into signals: one transmitter is one signal."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from modrec.frontend.band import Band, hull_of, wrap
from modrec.frontend.combs import find_comb, rest_of_comb
from modrec.frontend.kinship import Kinship
from modrec.frontend.peaks import Part, Shelf, Spectrum
from modrec.frontend.sidebands import find_sidebands, find_swing

CLIPPING_ORDERS = (-3, 5, -7)  # of the harmonics that a converter makes when it clips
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
    num_parts: int = 1

    @classmethod
    def of_shelf(cls, shelf: Shelf, power: float, floor: float) -> "Group":
        return cls(shelf.extent, shelf.extent, shelf.extent, power, floor, shelf.density, is_line=False)


def is_at_harmonic(weak: Band, strong: Band, orders: tuple[int, ...] = CLIPPING_ORDERS) -> bool:
    reach = max(weak.width, strong.width) / 2
    return any(abs(wrap(weak.centre - order * strong.centre)) < reach for order in orders)


def _is_harmonic(part: Part, strong: Part) -> bool:
    """Tell whether a part lies where clipping I and Q would put a copy of a stronger one."""
    if part.power > 0.3 * strong.power or part.core.distance(strong.core) < 3 * strong.core.width:
        return False
    return is_at_harmonic(part.core, strong.core)


class Grouper:
    """Hands out a spectrum's parts, each to one group."""

    def __init__(self, spectrum: Spectrum, kinship: Kinship) -> None:
        self._spectrum, self._kinship = spectrum, kinship
        self.free = list(spectrum.parts)
        self._comes_and_goes = cache(kinship.comes_and_goes)
        self._unrelated: set[Part] = set()

    def all_groups(self) -> list[Group]:
        """Return every group, strongest first."""
        grown, groups = [], list[Group]()
        while self.free:
            grown.append(self.grow(self.free[0]))
        for group in sorted(grown, key=lambda group: -group.power):
            # The shoulder of a comb may have grown first, from a peak that is stronger than any one tooth.
            combs = (comb for comb in groups if comb.num_parts >= 10 and group.power < 0.2 * comb.power)
            hosts = (comb for comb in combs if comb.band.gap(group.core) < 0.03 * comb.band.width)
            if host := next(hosts, None):
                host.reach, host.band = host.reach.hull(group.reach), host.band.hull(group.core)
            else:
                groups.append(group)
        return groups

    def grow(self, seed: Part) -> Group:
        """Return the group that `seed` belongs to."""
        self.free.remove(seed)
        teeth = self._take_comb(seed)
        members = [seed, *(part for part in teeth if part.power > 0.02 * seed.power)]
        sidebands = None if teeth else find_sidebands(self._spectrum, self._kinship, seed, self.free)
        body = seed.core.hull(sidebands) if sidebands else hull_of(part.core for part in members)
        members += self._take_inside(body)
        skirt = 0.0  # the sidelobes' density times their squared distance, once one is found
        searched: dict[int, int] = {}  # for each side, how many members there were when it was last searched
        for side in (1, -1, 1, -1):
            while searched.get(side) != len(members) and (joined := self._next_relative(body, members, side)):
                power = sum(part.power for part in members)
                level = joined.density > 0.3 * power / body.width and joined.core.gap(body) < 0.1 * body.width
                faint = (
                    joined.power < 0.25 * power
                    and joined.density < 0.03 * power / body.width
                    and joined.core.width > body.width
                )
                is_sidelobe = faint or (joined.power < 0.03 * power and not sidebands and not level)
                self.free.remove(joined)
                members.append(joined)
                if is_sidelobe:
                    skirt = max(skirt, joined.density * joined.core.distance(body) ** 2)
                    break
                body = body.hull(joined.core)
                members += self._take_inside(body)
            searched[side] = len(members)
        reach = hull_of([body, *(part.extent for part in members + teeth)])
        return self._describe(members, body, self._take_skirts(body, reach, skirt), sidebands)

    def _take(self, parts: list[Part]) -> list[Part]:
        taken = set(parts)
        self.free = [part for part in self.free if part not in taken]
        return parts

    def _take_comb(self, seed: Part) -> list[Part]:
        """Take the other teeth of the comb that `seed` is in, if it is in one."""
        run, is_comb = (
            ([], False) if seed in self._unrelated else find_comb(self._spectrum, self._kinship, seed, self.free)
        )
        if not is_comb:
            self._unrelated.update(run)
            return []
        teeth = self._take([part for part in run if part is not seed])
        return teeth + self._take(rest_of_comb(self._spectrum, seed, run, self.free))

    def _take_inside(self, body: Band) -> list[Part]:
        return self._take([part for part in self.free if body.holds(part.core.centre)])

    def _take_skirts(self, body: Band, reach: Band, skirt: float) -> Band:
        """Take the chain of sidelobes that stay under a 6 dB an octave slope."""
        for part in sorted(self.free, key=lambda part: part.core.distance(body)) if skirt else ():
            under = part.density * part.core.distance(body) ** 2 < 4 * skirt
            if under and part.extent.gap(reach) < min(max(body.width, part.extent.width), 20 * part.extent.width):
                self.free.remove(part)
                reach = reach.hull(part.extent)
        return reach

    def _next_relative(self, body: Band, members: list[Part], side: int) -> Part | None:
        """Return the nearest part on one side, or failing that a peer, if it is the same transmitter's."""
        power = sum(part.power for part in members)
        beyond = sorted(self.free, key=lambda part: (side * (part.core.centre - body.centre)) % 1)
        beyond = [part for part in beyond if side * wrap(part.core.centre - body.centre) > 0]
        peers = [part for part in beyond if 0.08 < part.power / power < 12][:3]
        likest = sorted(peers, key=lambda part: abs(np.log(part.power / members[0].power)))[:1]
        for part in dict.fromkeys(beyond[:1] + peers[:1] + likest):
            gap, (narrower, wider) = part.core.gap(body), sorted((part.core.width, body.width))
            harmonic = _is_harmonic(part, members[0])
            if not harmonic and gap < 0.16 * narrower and 0.05 < part.density * body.width / power < 20:
                return part  # a notch, from multipath or an empty subcarrier
            if not harmonic and gap < 0.3 * wider and self._is_shallow(body, part, power):
                return part
            adjacent, spare = gap < min(1.5 * wider, 30 * narrower), min(max(gap, 0), 8 * wider)
            if not (adjacent or part in peers):
                continue
            own = self._widened(body, power, spare)
            if not (adjacent or self._comes_and_goes(own)):
                continue
            bands = own, self._widened(part.core, part.power, spare)
            kin = self._kinship.envelope_correlation(*bands)
            at_zero = any(
                band.holds(0) and band.width < 0.1 * gap for band in (body, part.core)
            )  # perhaps the receiver's
            alike = 0.2 < part.core.width / members[0].core.width < 5 or (
                gap < 4 * wider and narrower * self._spectrum.size < 8
            )
            least = -0.8 if at_zero else -0.55 if gap > 20 * wider else -_KIN / 2  # only two tones lie so far apart
            takes_turns = kin < least and (gap < 1.5 * narrower or (alike and self._kinship.alternate(*bands)))
            in_step = kin > _KIN and not harmonic and gap < 4 * narrower and (adjacent or 0.3 < part.power / power < 3)
            if takes_turns or in_step:
                return part
        return None

    def _widened(self, band: Band, power: float, spare: float) -> Band:
        """Return a band with room for a tone's keying sidebands, but clear of other strong peaks."""
        size = self._spectrum.size
        density = self._spectrum.density[Band(band.centre, min(band.width + 2 * spare, 1)).bins(size)]
        strong = np.abs(np.flatnonzero(density > 0.3 * power / band.width) - len(density) / 2) / size - band.width / 2
        return Band(band.centre, band.width + min(strong[strong > 0.5 * band.width + 2 / size], default=spare))

    def _is_shallow(self, body: Band, part: Part, power: float) -> bool:
        """Tell whether the valley between two bands stays well clear of the floor, and near the lower of them."""
        there = wrap(part.core.centre - body.centre)
        middle = body.centre + np.sign(there) * (body.width + part.core.gap(body)) / 2
        between = self._spectrum.excess(Band(middle, max(part.core.gap(body), 0)), part.floor)
        valley = min(float(piece.mean()) for piece in np.array_split(between, min(len(between) // 6 + 1, 4)))
        return valley > max(0.5 * part.floor, 0.12 * min(part.density, power / body.width), 0.01 * power / body.width)

    def _describe(self, members: list[Part], body: Band, reach: Band, sidebands: Band | None) -> Group:
        spectrum = self._spectrum
        floor = min(part.floor for part in members if part.power >= 0.1 * members[0].power)
        own = hull_of([body, *(part.extent for part in members)])
        excess = spectrum.excess(own, floor)
        power = max(sum(part.power for part in members), float(excess.sum()) / spectrum.size)
        core = spectrum.holding(own, excess, 0.9)
        band = spectrum.holding(own, excess, 0.98).hull(body).within(body.hull(core.scaled(5)).scaled(1.5))
        if (
            spectrum.mean is not None
            and band.width < 0.25
            and (swing := find_swing(spectrum, band, floor))[1] > 1.25 * power
        ):
            band, power = swing
        if core.width * spectrum.size < 12 and len(excess) > 24:
            # A keyed carrier's line says nothing of how fast it is keyed. The rest does.
            peak = int(excess.argmax())
            excess[max(peak - 2, 0) : peak + 3] = 0
            if excess.sum() / spectrum.size > 0.03 * power:
                core = core.hull(spectrum.holding(own, excess, 0.5))
        is_line = len(members) == 1 and members[0].is_line and not sidebands
        return Group(
            core,
            band,
            reach,
            power,
            floor,
            power / core.width,
            is_line,
            sidebands and Band(sidebands.centre, 4 / spectrum.size),
            len(members),
        )
