"""Joins the peaks of a spectrum into signals: one transmitter is one signal."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from modrec.frontend.band import Band, wrap
from modrec.frontend.kinship import Kinship
from modrec.frontend.peaks import Part, Spectrum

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


def _is_harmonic(part: Part, strong: Part) -> bool:
    """Tell whether a part lies where clipping I and Q would put a copy of a stronger one."""
    if part.power > 0.3 * strong.power or part.core.distance(strong.core) < 3 * strong.core.width:
        return False
    reach = max(part.core.width, strong.core.width) / 2
    return any(abs(wrap(part.core.centre - order * strong.core.centre)) < reach for order in CLIPPING_ORDERS)


class Grouper:
    """Hands out a spectrum's parts, each to one group."""

    def __init__(self, spectrum: Spectrum, kinship: Kinship) -> None:
        self._spectrum, self._kinship = spectrum, kinship
        self.free = list(spectrum.parts)
        self._unrelated: set[Part] = set()

    def all_groups(self) -> list[Group]:
        groups = []
        while self.free:
            groups.append(self.grow(self.free[0]))
        return groups

    def grow(self, seed: Part) -> Group:
        """Return the group that `seed` belongs to."""
        self.free.remove(seed)
        members = [seed, *self._comb(seed)]
        sidebands = self._sidebands(seed) if len(members) == 1 else None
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
        return self._describe(members, body, self._take_skirts(body, reach, skirt), sidebands)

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
            harmonic = _is_harmonic(part, members[0])
            if not harmonic and gap < 0.16 * narrower and 0.05 < part.density * body.width / power < 20:
                return part  # a notch, from multipath or an empty subcarrier
            if not harmonic and gap < 0.3 * max(part.core.width, body.width) and self._is_shallow(body, part, power):
                return part
            adjacent = gap < 1.5 * max(body.width, part.core.width)
            if adjacent or part is peer:
                spare = min(max(gap, 0), 8 * max(body.width, part.core.width))
                bands = self._widened(body, power, spare), self._widened(part.core, part.power, spare)
                kin = self._kinship.envelope_correlation(*bands)
                if kin < -_KIN / 2 or (
                    kin > _KIN and not harmonic and gap < 4 * narrower and (adjacent or 0.3 < part.power / power < 3)
                ):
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
        valley = float(self._spectrum.excess(Band(middle, max(part.core.gap(body), 0)), part.floor).mean())
        return valley > max(0.5 * part.floor, 0.12 * min(part.density, power / body.width), 0.01 * power / body.width)

    def _comb(self, seed: Part) -> list[Part]:
        """Return the other teeth of a comb: the lines of a periodic signal, or many FSK tones.

        Two teeth say little about each other, so one half of the comb is tested against the other.
        """
        peers = [
            part
            for part in self.free
            if part.power > 0.02 * seed.power and 1 / 3 < part.core.width / seed.core.width < 3
        ]
        if len(peers) < 3 or seed in self._unrelated:
            return []
        teeth = sorted([seed, *peers], key=lambda part: wrap(part.core.centre - seed.core.centre))
        gaps = np.diff([wrap(part.core.centre - seed.core.centre) for part in teeth])
        place, size = teeth.index(seed), self._spectrum.size
        for slack in (4.5, 1.5):
            pitch = max(
                np.sort(gaps[max(place - 2, 0) : place + 2])[:3][1 - (len(gaps[max(place - 2, 0) : place + 2]) < 3)],
                1 / size,
            )
            uneven = np.abs(gaps - pitch * np.round(gaps / pitch)) > 0.2 * pitch + 2 / size
            breaks = np.flatnonzero((gaps > slack * pitch) | (gaps < 0.5 * pitch) | uneven)
            run = teeth[
                max(breaks[breaks < place], default=-1) + 1 : min(breaks[breaks >= place], default=len(gaps)) + 1
            ]
            if len(run) < 4 or (seed.core.width * size > 8 and pitch > 12 * seed.core.width):
                return []
            powers = np.cumsum([part.power for part in run])
            middle = min(int(np.abs(powers - powers[-1] / 2).argmin()), len(run) - 2)
            low, high = (
                reduce(Band.hull, [part.core for part in half]) for half in (run[: middle + 1], run[middle + 1 :])
            )
            spare = max(low.gap(high), 0)
            strangers = (
                sum(part.power for part in self._spectrum.parts if low.hull(high).holds(part.core.centre)) - powers[-1]
            )
            halves = (Band(half.centre, half.width + spare) for half in (low, high))
            dense = (
                len(run) >= 6 and pitch * size < 48 and seed.core.width * size < 8
            )  # periodic, so chance is no guide
            kin = self._kinship.envelope_correlation(*halves, dense) if strangers < 0.7 * powers[-1] else 0
            if (abs(kin) if seed.core.width * size < 8 else -kin) > (0.2 if dense else 0.4):
                run.remove(seed)
                self.free = [part for part in self.free if part not in run]
                return run
        self._unrelated.update(run)
        return []

    def _tone_sidebands(self, carrier: Part, line: Band) -> float:
        """Return how far off a carrier the pairs of lines reach that audio tones put beside it."""
        size, edge = self._spectrum.size, 0.0
        lines = [part for part in self.free if part.core.width * size < 8 and part.power < carrier.power]
        offsets = np.array([wrap(part.core.centre - line.centre) for part in lines])
        clipping = [abs(wrap(order * line.centre)) for order in (4, 8)]  # these harmonics are mirrored about it too
        tests = 0
        for upper in np.argsort(offsets):
            offset, lower = float(offsets[upper]), int(np.abs(offsets + offsets[upper]).argmin())
            paired = abs(offset + offsets[lower]) * size < 2 and 0.3 < lines[upper].power / lines[lower].power < 3
            if (
                offset > 0
                and paired
                and min(abs(offset - other) for other in clipping) * size > 6
                and (tests := tests + 1) <= 12
            ):
                if (edge and offset > 12 * edge) or self._kinship.sideband_power(
                    line, 0.9 * offset, 1.1 * offset
                ) < 0.7 * lines[upper].power:
                    break
                edge = offset + 2 / size
        return edge

    def _sidebands(self, carrier: Part) -> Band | None:
        """Return the band of a carrier's sidebands, which may be too faint to be parts, searching octave by octave."""
        spectrum, size = self._spectrum, self._spectrum.size
        line = spectrum.holding(carrier.extent, spectrum.excess(carrier.extent, carrier.floor), 0.5)
        if line.width * size > 5 or carrier.power / line.width < 16 * carrier.floor:
            return None
        # Fold the spectrum about the carrier and keep the lower side, so that a neighbour on one side drops out.
        excess = spectrum.excess(Band(line.centre, (size - 1) / size), carrier.floor)
        sides = np.stack([excess[size // 2 - 1 :], excess[size // 2 - 1 :: -1]])
        total, before, edge, inner = 0.0, 0.0, 0.0, 3 + round(line.width * size / 2)
        while (outer := min(max(2 * inner, 12), size // 2)) > inner + 2:
            ring = sides[:, inner:outer]
            each = max(ring.shape[1] // 8, 3)
            folded = np.add.reduceat(ring, np.arange(0, ring.shape[1], each), 1)
            scatter = carrier.floor * np.sqrt(2 * each / spectrum.num_averages)
            folded = np.minimum(folded.mean(0), folded.min(0) + 1.5 * scatter)
            power = 2 * float(folded.sum()) / size
            if total > 0.1 * carrier.power and before < 0.3 * total and power > 1.2 * before:
                break  # keying sidebands only fall away; this is a pair of harmonics
            before = power
            if total > 0.1 * carrier.power and ring.sum() / size > max(8 * power, 0.3 * carrier.power):
                break  # something strong on one side: another tone of the same FSK, or a neighbour
            if (
                folded.sum() > 2.2 * scatter * np.sqrt(len(folded)) + 0.04 * carrier.floor * ring.shape[1]
                and power > 0.04 * total
            ):
                if self._kinship.sideband_power(line, inner / size, outer / size) > 0.3 * power:
                    total += power
                    beyond = np.cumsum(folded[::-1])[::-1] * 2 / size
                    edge = min(inner + each * np.count_nonzero(beyond > 0.02 * total), outer)
                elif power > 0.2 * carrier.power or (total and inner > 24):
                    break
            elif total > 0.002 * carrier.power and inner > max(3 * edge, 48):
                break
            inner = outer
        edge = max(edge / size, self._tone_sidebands(carrier, line))
        return Band(line.centre, 2 * edge) if edge else None

    def _describe(self, members: list[Part], body: Band, reach: Band, sidebands: Band | None) -> Group:
        spectrum = self._spectrum
        floor = min(part.floor for part in members if part.power >= 0.1 * members[0].power)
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
        return Group(
            core,
            band,
            reach,
            power,
            floor,
            power / core.width,
            is_line,
            sidebands and Band(sidebands.centre, 4 / spectrum.size),
        )
