"""Turns the signals of a window into bursts that know their surroundings, and follows them from window to window."""

from dataclasses import dataclass, replace
from itertools import count

from modrec.frontend.band import Band, touching, wrap
from modrec.frontend.found import Found
from modrec.frontend.grouping import Group
from modrec.frontend.window import Window


@dataclass(frozen=True)
class Sighting:
    """A burst, or a stretch of a lasting signal.

    Attributes:
        room: The band that is free of its neighbours.
        notches: Narrower lasting signals inside its band.
        clear: A span free of other bursts, where some cross it.
        opens, closes: Whether it was seen to start at `start`, and to end at `stop`.
        fills: It is a shelf of the spectrum, and most often noise; less often if it is `busy` with bursts.
        strand: The same number for as long as the signal stays on.
        onset: Where the strand began.
    """

    start: int
    stop: int
    band: Band
    room: Band
    floor: float
    power: float
    max_gap: int
    notches: tuple[Band, ...]
    clear: tuple[int, int] | None
    opens: bool
    closes: bool
    fills: bool
    busy: bool
    has_sidebands: bool
    strand: int = -1
    onset: int = 0

    @property
    def energy(self) -> float:
        return self.power * (self.stop - self.start)


def sightings_of(signals: list[Found], window_start: int, window_stop: int) -> list[Sighting]:
    sightings, bands = [], [found.group.band for found in signals]
    for found, places in zip(signals, touching(bands, bands, 4), strict=True):
        group, close = found.group, [signals[place] for place in places if signals[place] is not found]
        for start, stop in found.activity.spans:
            others = [other for other in close if other.covers(start, stop)]
            inside = [other for other in others if other.group.core.overlap(group.core) > 0 and not other.fills]
            notches = tuple(other.group.band.scaled(1.5) for other in inside if _intrudes(other, found))
            crossing = [span for other in inside if not other.steady for span in other.activity.spans]
            clear = _longest_clear(start, stop, crossing, group.band) if found.steady and not found.busy else None
            neighbours = [other.group for other in others if not other.fills] + found.ghosts
            sighting = Sighting(
                start=start,
                stop=stop,
                band=group.band,
                room=_room(group, neighbours),
                floor=group.floor,
                power=group.power,
                max_gap=found.activity.max_gap,
                notches=notches,
                clear=clear,
                opens=start > window_start,
                closes=stop < window_stop,
                fills=found.fills,
                busy=found.busy,
                has_sidebands=group.carrier is not None,
            )
            sightings.append(sighting)
    return sightings


def _intrudes(other: Found, host: Found) -> bool:
    narrow = other.group.band.width < 0.25 * host.group.band.width
    own_carrier = other.group.is_line and other.group.power < host.group.power and host.fills
    return (
        other.steady
        and narrow
        and not (host.busy and other.activity.keyed)
        and not own_carrier
        and other.group.density > 2 * host.group.density
    )


def _room(group: Group, neighbours: list[Group]) -> Band:
    low, high = -0.5, 0.5
    for other in neighbours:
        if other.core.gap(group.core) <= 0 or other.power < 0.01 * group.power:
            continue
        own = group.band if other.core.gap(group.band) > 0 else group.core  # its tails may reach past the neighbour
        side = 1 if wrap(other.core.centre - group.core.centre) > 0 else -1
        spare = max(other.band.gap(own), 0.3 * other.core.gap(own)) * (0.3 if other.power > group.power else 0.7)
        edge = wrap(own.centre - group.core.centre) + side * (own.width / 2 + spare)
        low, high = (low, min(high, edge)) if side > 0 else (max(low, edge), high)
    return Band.between(group.core.centre + low, group.core.centre + high)


def _longest_clear(start: int, stop: int, busy: list[tuple[int, int]], band: Band) -> tuple[int, int] | None:
    if not busy:
        return None
    gaps, reached = [], start
    for first, last in [*sorted(busy), (stop, stop)]:
        gaps.append((reached, min(first, stop)))
        reached = max(reached, last)
    first, last = max(gaps, key=lambda gap: gap[1] - gap[0])
    margin = (last - first) // 16
    return (first + margin, last - margin) if (last - first) * band.width > 400 else None


@dataclass(eq=False)
class _Strand:
    pending: Sighting  # from the end of what was released; empty just after a release


class Strands:
    """Joins sightings across windows, and releases each once it has ended or has lasted `interval` samples."""

    def __init__(self, hop: int, interval: int, longest_wait: int) -> None:
        self._hop = hop
        self._interval, self._longest_wait = interval, longest_wait
        self._open: list[_Strand] = []
        self._released: list[Sighting] = []
        self._numbers = count()

    @property
    def open_numbers(self) -> set[int]:
        return {strand.pending.strand for strand in self._open}

    def update(self, sightings: list[Sighting], window: Window) -> list[Sighting]:
        """Take a window's sightings, and return those that are ready to be measured."""
        self._released = [old for old in self._released if old.stop > window.start]
        continued: dict[_Strand, list[Sighting]] = {strand: [] for strand in self._open}
        sightings = sorted(sightings, key=lambda new: -new.energy)
        nearby = touching([new.band for new in sightings], [strand.pending.band for strand in self._open], 1)
        for new, places in zip(sightings, nearby, strict=True):
            near = (self._open[place] for place in places)
            strand = max(near, key=lambda strand: _affinity(strand.pending, new, continued[strand]), default=None)
            if strand and _affinity(strand.pending, new, continued[strand]):
                continued[strand].append(new)
                strand.pending = _extended(strand.pending, new)
            elif unseen := self._unreleased(new, window.fresh):
                self._open.append(_Strand(replace(unseen, strand=next(self._numbers), onset=unseen.start)))

        ready = []
        for strand in list(self._open):
            pending = strand.pending
            length = pending.stop - pending.start
            ended = window.last or window.stop - pending.stop > pending.max_gap
            if ended:
                self._open.remove(strand)
            elif length < self._due(pending):
                continue
            if length > 0:
                ready.append(replace(pending, closes=ended and pending.closes))
                strand.pending = replace(pending, start=pending.stop, opens=False, clear=None)
        self._released += ready
        return ready

    def _due(self, pending: Sighting) -> float:
        """Return the length at which it is released. A fast signal's first result comes early, a slow one's late."""
        if pending.start > pending.onset:
            return self._interval
        plenty, least = 3000 / pending.band.width, 150 / pending.band.width
        return min(max(min(self._interval, plenty), least, self._interval / 2, self._hop), self._longest_wait)

    def _unreleased(self, new: Sighting, fresh: int) -> Sighting | None:
        """Return what is left of a sighting once the part that earlier windows dealt with is cut off."""
        if new.start >= fresh:
            return new
        known = self._released + [strand.pending for strand in self._open if strand.pending.start < fresh]
        done = max(
            (old.stop for old in known if old.start < new.stop and old.stop <= fresh and _same_place(old, new)),
            default=0,
        )
        if done <= new.start:
            return new if new.stop > fresh - 8 / new.band.width else None
        return replace(new, start=done, opens=False) if new.stop - done > new.max_gap else None


def _same_place(old: Sighting, new: Sighting) -> bool:
    wider = max(old.band.width, new.band.width)
    centred = old.band.distance(new.band) < 0.3 * wider and 0.3 < new.power / old.power < 3 and old.fills == new.fills
    return centred or old.band.likeness(new.band) > 0.35


def _affinity(old: Sighting, new: Sighting, rivals: list[Sighting]) -> float:
    """Return how well `new` continues `old`; 0 if it cannot, or if one of `rivals` already does at that time."""
    gap = max(old.max_gap, new.max_gap) if old.band.likeness(new.band) > 0.35 else 0
    if new.start > old.stop + gap or new.stop < old.start or not _same_place(old, new):
        return 0.0
    if any(rival.start < new.stop and new.start < rival.stop for rival in rivals):
        return 0.0
    return old.band.likeness(new.band) + 1e-6


def _extended(old: Sighting, new: Sighting) -> Sighting:
    if new.stop <= old.stop:
        return old
    # Keep the wider band unless most of the span is new: a pause in speech must not narrow it.
    stale = old.stop - old.start < 0.2 * (new.stop - old.start)
    shape = new if stale or new.band.width > 0.7 * old.band.width else old
    return replace(
        shape,
        start=old.start,
        stop=new.stop,
        opens=old.opens,
        closes=new.closes,
        clear=new.clear or old.clear,
        strand=old.strand,
        onset=old.onset,
    )
