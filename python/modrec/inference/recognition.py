"""Recognises by its spectrum what has been firmly named, which spares it the detector and the classifier."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from modrec.detection.detection import Box, Detection
from modrec.detection.transmissions import LONGEST_GAP
from modrec.dsp.band import Band
from modrec.dsp.stft import Stft
from modrec.inference.classification import Classification
from modrec.records.labels import UNKNOWN

_FIRM = 0.8  # the confidence in a family from which a classification counts
_LEAST_BURSTS, _MOST_BURSTS = 3, 256  # that must agree before any is recognised; and that are, between two classified
_MOST_INTERVALS = 6  # for which a lasting signal is recognised between two classifications
_LEAST_TIME_BANDWIDTH = 64  # of a burst that is more than a pulse
_REACH, _NUM_PARTS = 1.4, 12  # a shape spans so much of a signal's width, in so many parts
_LIKE_SHAPES = 0.012  # the squared Hellinger distance between two shapes of one signal, besides that from noise
_LIKE_POWERS, _LIKE_LENGTHS = 2.0, 2.5  # the ratios by which a burst may lie outside those that were classified
_ON = 0.1  # of the weakest burst's power
_MOST_KNOWN = 4096
_MOST_ROWS = 64  # in which a lasting signal is looked at


class _Shape:
    """A signal's spectrum in a spectrogram, between two samples."""

    def __init__(self, stft: Stft, seen: Classification, first: int, last: int) -> None:
        self.stft, band = stft, seen.sidebands.hull(seen.occupied)
        self._bins = Band(band.centre, _REACH * band.width + 2 / stft.size).bins(stft.size)
        self._edges = np.unique(np.linspace(0, len(self._bins), _NUM_PARTS + 1).astype(int))
        self.noise = seen.floor * np.diff(self._edges)
        excess = self.excess(first, last).sum(0)
        self.energy, self._roots = float(excess.sum()), np.sqrt(excess.clip(1e-300) / excess.clip(1e-300).sum())

    def excess(self, first: int, last: int) -> np.ndarray:
        """Return the power over the noise in each part of some rows."""
        return np.add.reduceat(self.stft.power(first, last).take(self._bins, 1), self._edges[:-1], 1) - self.noise

    def matches(self, excess: np.ndarray, num_rows: np.ndarray | int) -> np.ndarray:
        """Take sums over so many rows. Their scatter is that of a chi-squared variable with two frames to a row."""
        shares = excess.clip(1e-300)
        distances = 1 - np.sqrt(shares / shares.sum(-1, keepdims=True)) @ self._roots
        return distances < _LIKE_SHAPES + len(self._roots) / (2.5 * num_rows * len(self._bins))


@dataclass
class _Known:
    """`credit` is how many more may be recognised. `powers` and `lengths` are of the latest bursts."""

    seen: Classification
    shape: _Shape
    streak: int
    credit: int
    powers: list[float] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)


def _streak(before: _Known | None, seen: Classification) -> int:
    if seen.decision.family_confidence < _FIRM or seen.credence < _FIRM or seen.decision.label == UNKNOWN:
        return 0
    return 1 + (before.streak if before and before.seen.decision.family == seen.decision.family else 0)


class LastingSignals:
    """`surveys` are the spectrograms that cost nothing to look at, from the finest."""

    def __init__(self, surveys: Sequence[Stft]) -> None:
        self._surveys, self._known = surveys, dict[int, _Known]()

    def _rows(self, stft: Stft, start: int, stop: int) -> tuple[int, int]:
        last = stop // stft.row_length - 1
        return max(-(-start // stft.row_length), last - _MOST_ROWS), last

    def learn(self, seen: Classification) -> None:
        before = self._known.pop(seen.transmission, None)
        stft = next((own for own in self._surveys if seen.stop - seen.start > 8 * own.row_length), None)
        if seen.lasting and (streak := _streak(before, seen)):
            first, last = self._rows(stft := stft or self._surveys[-1], seen.start, seen.stop)
            if last > first:
                shape = _Shape(stft, seen, first, last)
                credit = min(2**streak - 2, _MOST_INTERVALS)
                self._known[seen.transmission] = _Known(seen, shape, streak, credit, [shape.energy / (last - first)])
                if len(self._known) > _MOST_KNOWN:
                    del self._known[next(iter(self._known))]

    def recognise(self, detection: Detection) -> Classification | None:
        """Return the last classification of its transmission, brought up to date, if that still holds."""
        if not (known := self._known.get(detection.transmission)) or not known.credit:
            return None
        first, last = self._rows(known.shape.stft, detection.start, detection.stop)
        if last <= first:
            return None
        excess = known.shape.excess(first, last).mean(0)
        gain, seen = float(excess.sum()) / max(known.powers[0], 1e-300), known.seen
        if not (1 / _LIKE_POWERS < gain < _LIKE_POWERS and known.shape.matches(excess, last - first)):
            return None
        known.credit -= 1
        span = {"start": detection.start, "stop": detection.stop, "lasting": not detection.closes}
        return replace(seen, **span, power=seen.power * gain, time_bandwidth=0)  # type: ignore[arg-type]


class Bursts:
    """The channels that have lately had burst after burst. `classifications` gathers those that it recognises."""

    def __init__(self, spectrograms: Sequence[Stft], samples_per_second: int) -> None:
        self._stfts, self._second = {own.size: own for own in spectrograms}, samples_per_second
        self._channels: dict[int, list[_Known]] = {size: [] for size in self._stfts}
        self._found: dict[int, list[tuple[_Known, Classification, Box]]] = {}
        self.classifications = list[Classification]()

    def learn(self, seen: Classification) -> None:
        if not seen.is_whole or seen.size not in self._stfts or seen.time_bandwidth < _LEAST_TIME_BANDWIDTH:
            return
        channels, stft = self._channels[seen.size], self._stfts[seen.size]
        channels[:] = [own for own in channels if seen.start - own.seen.stop < self._second]
        before = next((own for own in channels if own.seen.band.likeness(seen.band) > 0.5), None)
        channels[:] = [own for own in channels if own is not before]
        first, last = seen.start // stft.row_length, -(-seen.stop // stft.row_length)
        if (streak := _streak(before, seen)) and last - first < _MOST_ROWS:
            shape, length = _Shape(stft, seen, first, last), seen.stop - seen.start
            powers, lengths = (before.powers[-15:], before.lengths[-15:]) if before and streak > 1 else ([], [])
            credit = min(4 ** min(streak - _LEAST_BURSTS + 1, 8), _MOST_BURSTS) * (streak >= _LEAST_BURSTS)
            power = shape.energy * stft.row_length / length
            channels.append(_Known(seen, shape, streak, int(credit), [*powers, power], [*lengths, length]))

    def find(self, size: int, first: int, last: int) -> list[Box]:
        """Return the known bursts that lie wholly between two rows, or that were found since the last `take`.

        Their boxes count as a coarser spectrogram's, so that this one does not find them again.
        """
        if size not in self._found:
            now = first * self._stfts[size].row_length - self._second
            active = (own for own in self._channels[size] if own.credit > 0 and own.seen.stop > now)
            self._found[size] = []
            for known in active:
                for seen in _bursts(known, first, last)[: known.credit]:
                    box = Box(seen.start, seen.stop, seen.band.centre, 1.15 * seen.band.width, seen.power, size - 1)
                    self._found[size].append((known, seen, box))
        return [box for _, _, box in self._found[size]]

    def take(self, size: int, now: int) -> list[Box]:
        """Report those that begin before a sample, and forget the rest."""
        taken = [own for own in self._found.pop(size, ()) if own[1].start < now]
        for known, seen, _ in taken:
            known.credit -= 1
            self.classifications.append(seen)
        return [box for _, _, box in taken]


def _bursts(known: _Known, first: int, last: int) -> list[Classification]:
    """Find the runs of rows in which the channel is on, with a gap on each side, and keep those that are alike."""
    shape, length = known.shape, known.shape.stft.row_length
    gap = int(np.ceil(LONGEST_GAP / known.seen.band.width / length))
    excess = shape.excess(first := max(first - gap - 1, 0), last)
    powers = excess.sum(1)
    on = np.flatnonzero(powers > max(_ON * min(known.powers), 1.2 * shape.noise.sum()))
    if not len(on):
        return []
    breaks = np.flatnonzero(np.diff(on) > gap)
    tops, bottoms = on[np.append(0, breaks + 1)], on[np.append(breaks, -1)] + 1
    sums = np.cumsum(np.concatenate([np.zeros_like(excess[:1]), excess]), 0)
    sums, counts = sums[bottoms] - sums[tops], bottoms - tops
    energies, peaks = sums.sum(1), np.maximum.reduceat(powers, tops)
    # The rows at the ends are partly filled.
    levels = np.where(counts > 4, (energies - powers[tops] - powers[bottoms - 1]) / np.maximum(counts - 2, 1), peaks)
    starts, stops = (
        tops + 1 - (powers[tops] / levels).clip(0, 1),
        bottoms - 1 + (powers[bottoms - 1] / levels).clip(0, 1),
    )
    lengths = np.maximum(stops - starts, 0.1) * length
    own = energies * length / lengths
    is_known = (tops >= gap) & (bottoms + gap <= len(powers)) & shape.matches(sums, counts)
    is_known &= (own > min(known.powers) / _LIKE_POWERS) & (own < max(known.powers) * _LIKE_POWERS)
    is_known &= (lengths > min(known.lengths) / _LIKE_LENGTHS) & (lengths < max(known.lengths) * _LIKE_LENGTHS)
    figures = np.stack([(first + starts) * length, (first + stops) * length, own / known.powers[-1]], 1)[is_known]
    seen = known.seen
    return [
        replace(seen, start=int(start), stop=int(stop), power=seen.power * gain, time_bandwidth=0)
        for start, stop, gain in figures.tolist()
    ]
