"""Searches a stream from its widest signals to its narrowest. What a wide one explains is not searched again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Protocol

import numpy as np

from modrec.detection.detection import NEVER, WHOLE_BAND, Box, Detection
from modrec.detection.detector import Network, detect
from modrec.detection.gate import ChangeGate, active_chunks, is_spread, with_neighbours
from modrec.detection.maps import NUM_ROWS, STRIDE
from modrec.detection.pyramid import CONTEXT, SIZES, STEP, Level, Pyramid
from modrec.detection.tiles import CHUNK, Tile
from modrec.detection.transmissions import Due, Transmission, Transmissions
from modrec.dsp.band import Band
from modrec.dsp.intake import Intake
from modrec.dsp.stft import FRAMES_EACH
from modrec.records.cancelling import checkpoint

# Takes detections, each with whether it is to be reported, and tells of each whether it is a transmitter's.
Judge = Callable[[Sequence[tuple[Detection, bool]]], Sequence[bool]]

_FLOOR_SIZE = 1  # the floor is as a spectrogram of one bin
_SURVEYS = (256, 256, 256, 4096, 4096, 4096)  # for each of `SIZES`
_SKIRT = 1.15  # a signal explains this much of its box's width
_LONGEST_WAIT_S = 4.5
ASSUMED_SNR = 10.0  # of a signal that leaves no noise to be seen beside it


class Recogniser(Protocol):
    """Knows some bursts without the network."""

    def find(self, size: int, first: int, last: int) -> list[Box]: ...

    def take(self, size: int, now: int) -> list[Box]: ...


class Search:
    """Follows an intake, block by block."""

    def __init__(self, network: Network, samples_per_second: int, intake: Intake) -> None:
        self._network, self._intake, self._pyramid = network, intake, Pyramid(samples_per_second, intake)
        wait = min(intake.held // 2, max(int(_LONGEST_WAIT_S * samples_per_second), 1 << 15))  # it must still be held
        shared = min(samples_per_second, wait), wait, count()
        self._floor = Transmissions(FRAMES_EACH * SIZES[0], *shared)  # which may be a signal too
        levels = {level.size: level for level in self._pyramid.levels()}
        self._levels = {size: Transmissions(FRAMES_EACH * size, *shared) for size in levels}
        self._gates = {
            size: ChangeGate(level, levels[min(survey, max(levels))].stft, samples_per_second)
            for (size, level), survey in zip(levels.items(), _SURVEYS, strict=False)
        }
        self.spectrograms = [level.stft for level in levels.values()]
        self.surveys = [own for own in reversed(self.spectrograms) if own.size in _SURVEYS] or self.spectrograms
        self.recogniser: Recogniser | None = None
        self._decided = dict.fromkeys(levels, 0)  # rows
        self._ended: dict[int, list[Box]] = {size: [] for size in levels}  # those that each has yet to pass
        self._open: dict[int, list[Transmission]] = {}  # those that are transmitters, or have yet to be judged

    def advance(self, judge: Judge) -> None:
        now, last = self._intake.position - _SURVEYS[0] // 2, self._intake.has_ended  # a row's window reaches so far
        for level in self._pyramid.levels():
            size, length, before = level.size, level.row_length, self._decided[level.size]
            # Wider signals must be known first, or they would be found here again.
            ready = level.num_rows if last else min(level.num_rows, now // length)
            while self._search(level, ready):
                checkpoint()
            now = self._decided[size] * length
            self._end(self.recogniser.take(size, now) if self.recogniser else [])
            if self._decided[size] > before or last:
                if size == SIZES[0]:
                    self._judge(self._floor, _FLOOR_SIZE, now, judge, last)
                self._judge(self._levels[size], size, now, judge, last)
                self._ended[size] = [box for box in self._ended[size] if box.stop > now - NUM_ROWS * length]

    @property
    def given_to(self) -> int:
        """The sample from which an open transmission has yet to be given out."""
        held = (one for level in self._levels.values() for one in level.open if one.is_transmitter is not False)
        return min((one.given_to for one in held), default=self._decided[SIZES[0]] * FRAMES_EACH * SIZES[0])

    def _search(self, level: Level, ready: int) -> bool:
        """Pass over the rows up to `ready` in which nothing changes, and tell whether a tile was then searched."""
        size, length, last = level.size, level.row_length, self._intake.has_ended
        gate, start = self._gates[size], self._decided[size]
        if start >= ready or (ready - start < STEP and not last):
            return False
        own = self._levels[size].open + (self._floor.open if size == SIZES[0] else [])
        lasting = [one for one in own if one.heard_to == start * length]
        watched = [one for one in lasting if one.is_transmitter is not False]
        known = partial(self._known, level, watched)
        first, stop, due = gate.next_change(start, ready, [one.watch for one in watched if one.watch], known)
        if last and (stop is None or stop >= ready):
            first, stop, due = min(first, ready - 1), ready, np.ones(size // CHUNK, bool)
        for one in lasting:
            one.carry(first * length)
        self._decided[size] = first
        if stop is None or due is None or stop > ready:
            return False
        if not last and stop - first > gate.patience and stop + min(CONTEXT, level.hop // 2) > level.num_rows:
            return False
        boxes, self._decided[size] = known(), stop
        if tile := level.tile(stop):
            self._search_tile(tile, due, lasting, boxes)
        return True

    def _known(self, level: Level, watched: list[Transmission]) -> list[Box]:
        """Return the boxes of the transmitters, and of what has yet to be judged."""
        size, own = level.size, (one for one in self._levels[level.size].open if one.is_transmitter is not False)
        boxes = [one.box(at)._replace(stop=NEVER) for at, others in self._open.items() if at != size for one in others]
        boxes += [one.box(size)._replace(stop=NEVER if one in watched else one.heard_to) for one in own]
        return self._ended[size] + self._recognised(level) + boxes

    def _recognised(self, level: Level) -> list[Box]:
        first = max(self._decided[level.size], level.searched_to)
        return self.recogniser.find(level.size, first, level.num_rows) if self.recogniser else []

    def _search_tile(self, tile: Tile, due: np.ndarray, lasting: list[Transmission], boxes: list[Box]) -> None:
        size, gate, transmissions = tile.size, self._gates[tile.size], self._levels[tile.size]
        start, stop = tile.fresh.start * tile.row_length, tile.fresh.stop * tile.row_length
        explained = _explained(tile, boxes)
        for one in lasting:  # a change at the edge of a wide signal has its centre searched too
            if not one.latest.fills:
                chunks = one.latest.band.bins(size) // CHUNK
                due[chunks] = due[chunks].any()
        due = with_neighbours(due)
        active = active_chunks(tile, explained)
        for one in lasting:
            middle = int((one.latest.band.centre + 0.5) * len(due))
            active[middle] |= bool(one.is_transmitter is not False and not one.latest.fills)
            one.carry(start if one.latest.fills or due[middle] else stop)
        found = list(detect(self._network, tile, due & with_neighbours(active), explained))
        extended = {transmissions.add(detection): detection for detection in found}
        gate.searched(tile, due, boxes, found)
        # No spectrogram tells noise from OFDM that fills the band, so the classifier is shown the whole band too.
        is_filled = any(one.heard_to > start and one.latest.band.width > 0.5 for one in transmissions.open)
        if size == SIZES[0] and not is_filled and is_spread(tile.spectra):
            density = float(tile.spectra.mean.mean())
            floor = Detection(start, stop, WHOLE_BAND, density / (1 + ASSUMED_SNR), density, False, False)
            extended[self._floor.add(floor)] = floor
        for own, detection in extended.items():
            if own and own.heard_to == stop:
                if not (own.watch or own.latest.fills):
                    gate.look_again(detection.band)
                own.watch = gate.watch(detection, own.watch)

    def _judge(self, level: Transmissions, size: int, now: int, judge: Judge, last: bool) -> None:
        before, due, was_open = level.open, level.due(now, last), self._open.get(size, [])
        if asked := [one for one in due if one.detection]:
            self._open[size] = [one for one in before if one.is_transmitter is not False]
            around = [one.box(at) for at, own in self._open.items() for one in own] + self._ended.get(size, [])
            boxes = np.array(around).reshape(-1, len(Box._fields))
            answers = judge([(self._described(one, size, boxes), one.is_final) for one in asked])
            for one, answer in zip(asked, answers, strict=True):
                one.transmission.is_transmitter = answer
        still_open = set(level.open)
        self._end([one.box(size) for one in before if one.is_transmitter and one not in still_open])
        presumed = level is not self._floor
        self._open[size] = [
            one for one in level.open if (presumed if one.is_transmitter is None else one.is_transmitter)
        ]
        if not set(was_open) <= set(self._open[size]):
            for gate in self._gates.values():
                gate.release()

    def _end(self, boxes: list[Box]) -> None:
        for ended in self._ended.values():
            ended += boxes

    def _described(self, due: Due, size: int, boxes: np.ndarray) -> Detection:
        """Give a detection its neighbours, and the half rows by which its edges may be out."""
        detection = due.detection
        assert detection
        end, half_row = self._intake.position, max(size, SIZES[0])
        stop = end if end - detection.stop <= half_row else detection.stop + size * detection.closes
        detection = replace(detection, stop=stop, size=size, others=boxes[(boxes != due.transmission.box(size)).any(1)])
        if size == _FLOOR_SIZE:
            return replace(detection, band=WHOLE_BAND)
        start = max(detection.start - size * detection.opens, 0)
        return replace(detection, start=start, onset=min(detection.onset, start))


def _explained(tile: Tile, boxes: Sequence[Box]) -> np.ndarray:
    """Mark the cells of the network's output that wider transmitters, and known bursts, cover or touch."""
    length, explained = tile.row_length, np.zeros((NUM_ROWS, tile.size // STRIDE), bool)
    for box in boxes:
        top, bottom = (box.start - length // 2) // length, min((box.stop + length // 2) // length + 1, tile.stop_row)
        if box.size < tile.size and top < tile.stop_row and bottom > tile.first_row:
            rows = slice(max(top - tile.first_row, 0), bottom - tile.first_row)
            explained[rows, Band(box.centre, _SKIRT * box.width).bins(explained.shape[1])] = True
    return explained
