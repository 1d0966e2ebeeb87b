"""Joins the detections of one spectrogram, from tile to tile, into transmissions."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from modrec.detection.detection import Box, Detection
from modrec.detection.gate import Watch
from modrec.dsp.band import OCCUPIED_SHARE, Band, wrap

# In units of one over the bandwidth:
LONGEST_GAP = 48  # between the pulses of one burst
_LEAST_TO_NAME = 300  # of a lasting signal, which a slow one may take seconds to reach
_MOST_UNJUDGED = 4000  # after which the classifier is asked whether it is a transmitter at all
_AGAIN = 8  # times that age, it is asked again of one that it has rejected
_FIRST_SHARE = 0.42  # of the interval, after which a wide signal is first given out
_DROPOUT = 0.02  # of its age, or of the interval if that is less, for which a signal may be missed
_LIKE_WIDTHS = 2.5  # the ratio within which two boxes may be of one signal
_LIKE_FLOORS = 100  # and that of their floors. A passband's noise stands on the stopband, and a signal on that noise
_SAME_BAND = 0.6  # intersection over union


@dataclass(eq=False)
class Transmission:
    """One signal, for as long as it stays on.

    Attributes:
        latest: Its last sure detection. Doubtful ones, such as the bare carrier of a pause, reach on to `heard_to`.
        pending: The sure detections since `given_to`.
        seen_to: How far the detector has followed it. From there it is carried on by its `watch`.
        is_transmitter: What the classifier last said, if it has been asked.
        judged_from: The age times width from which it is to be asked.
    """

    number: int
    first: Detection
    latest: Detection
    heard_to: int
    given_to: int
    pending: list[Detection] = field(default_factory=list)
    seen_to: int = 0
    watch: Watch | None = None
    is_transmitter: bool | None = None
    judged_from: float = _MOST_UNJUDGED

    @cached_property
    def band(self) -> Band:
        """The mean of up to 64 detections. Wide ones count for more, since speech shows its band only at times."""
        parts, centre = self.pending[:: -1 - len(self.pending) // 64] or [self.latest], self.latest.band.centre
        offsets, widths = np.array([(wrap(part.band.centre - centre), part.band.width) for part in parts]).T
        weights = widths * [part.stop - part.start for part in parts]
        return Band(wrap(centre + np.dot(offsets, weights) / weights.sum()), np.dot(widths, weights) / weights.sum())

    def box(self, size: int) -> Box:
        band, power = self.band, max(part.power for part in [self.latest, *self.pending[-8:]])
        return Box(self.first.start, self.heard_to, band.centre, band.width, power, size)

    def extend(self, new: Detection) -> None:
        self.heard_to = self.seen_to = max(self.heard_to, new.stop)
        if new.power and new.stop > self.given_to:
            self.latest = max(new, self.latest, key=lambda one: one.stop)
            self.pending.append(new)
            vars(self).pop("band", None)

    def carry(self, stop: int) -> None:
        """Extend it, as it was, over samples that were not searched; or take that back as far as `stop`."""
        stop, latest = max(stop, start := max(self.seen_to, self.given_to)), self.latest
        if latest.stop == self.heard_to != stop:
            if latest.stop > start:
                self.pending.pop()
            self.latest = replace(latest, start=start, stop=stop, opens=False, closes=False)
            self.pending += [self.latest] * (stop > start)
        self.heard_to = stop

    def detection(self, closes: bool) -> Detection:
        """Return what has not been given out yet."""
        return replace(
            self.latest,
            start=self.given_to,
            band=self.band,
            floor=median(part.floor for part in self.pending),
            power=fmean([part.power for part in self.pending], [part.stop - part.start for part in self.pending]),
            opens=self.first.opens and self.given_to == self.first.start,
            closes=closes,
            transmission=self.number,
            onset=self.first.start,
            parts=tuple(self.pending),
        )


class Due(NamedTuple):
    """What is new of a transmission, if anything. One that is not final is only to be judged."""

    transmission: Transmission
    detection: Detection | None
    is_final: bool


class Transmissions:
    """Those that are open in the spectrogram whose rows are `row_length` samples long.

    A lasting one is given out every `interval` samples, and at first within `longest_wait`.
    """

    def __init__(self, row_length: int, interval: int, longest_wait: int, numbers: Iterator[int]) -> None:
        self._row_length, self._interval, self._longest_wait = row_length, interval, longest_wait
        self._numbers, self.open = numbers, list[Transmission]()

    def add(self, new: Detection) -> Transmission | None:
        """A doubtful detection only keeps a transmission open."""
        found = max(
            (one for one in reversed(self.open) if self._continues(one, new)),
            key=lambda one: one.latest.band.likeness(new.band),
            default=None,
        )
        if not found and new.power:
            # The network may draw a line back over noise, which the measurement trims only from one that opens.
            new = replace(new, opens=new.start > 0)
            self.open.append(found := Transmission(next(self._numbers), new, new, new.stop, new.start))
        if found:
            # A signal about as wide as the limit is resolved in one tile and not in the next.
            if found.latest.is_resolved > new.is_resolved and found.latest.band.likeness(new.band) > _SAME_BAND:
                new = replace(new, is_resolved=True, power=found.latest.power, evidence=found.latest.evidence)
            found.extend(new)
        return found

    def due(self, now: int, last: bool) -> list[Due]:
        """Return those that have ended, have lasted an interval, or have yet to be judged."""
        before, self.open, due = self.open, [], []
        for one in before:
            stop, width = one.latest.stop, one.latest.band.width
            has_ended, age = self._has_ended(one, now), stop - one.first.start
            is_ripe = age * width >= _LEAST_TO_NAME or age >= self._longest_wait
            if has_ended or last:
                due.append(Due(one, one.detection(has_ended or one.latest.closes) if one.pending else None, True))
                continue
            self.open.append(one)
            # One that has just closed may be about to end, but a train of short pulses has always just closed.
            share = _FIRST_SHARE if one.given_to == one.first.start and age * width > _MOST_UNJUDGED / 2 else 1
            if is_ripe and stop - one.given_to >= self._interval * (1.25 if one.latest.closes else share):
                due.append(Due(one, one.detection(closes=False), True))
                one.given_to, one.pending = stop, []
            elif not (one.is_transmitter or one.latest.closes) and one.pending and age * width > one.judged_from:
                due.append(Due(one, one.detection(closes=False), False))
                one.judged_from = _AGAIN * age * width
        return due

    def _has_ended(self, one: Transmission, now: int) -> bool:
        latest = one.latest
        gap = max(LONGEST_GAP / latest.band.width, self._row_length)
        gap = max(gap, _DROPOUT * min(one.heard_to - one.first.start, self._interval))
        length, is_bare = latest.stop - latest.start, 10**latest.evidence.off_peak < 1 - OCCUPIED_SHARE
        if latest.closes and (is_bare or (latest.opens and length * latest.band.width < LONGEST_GAP)):
            # A pulse is four over its length wide, however far it chirps or its edges splatter.
            gap = max(gap, min(LONGEST_GAP * length / 4, self._interval / 4))
        return now - one.heard_to > gap or now - one.latest.stop > max(gap, self._interval)

    def _continues(self, one: Transmission, new: Detection) -> bool:
        band = one.latest.band
        narrow, wide = sorted((band.width, new.band.width))
        if band.distance(new.band) > 0.5 * wide + (not new.is_resolved) * narrow or self._has_ended(one, new.start):
            return False
        is_alike = wide < _LIKE_WIDTHS * narrow or not (new.opens or one.latest.closes)
        return is_alike and 1 / _LIKE_FLOORS < new.floor / one.latest.floor < _LIKE_FLOORS
