"""Searches a stream from its widest signals to its narrowest. What a wide one explains is not searched again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, count

import numpy as np
import torch

from modrec.detection.detection import WHOLE_BAND, Box, Detection
from modrec.detection.detector import Network, detect
from modrec.detection.gate import ChangeGate, active_chunks, is_flat, with_neighbours
from modrec.detection.maps import NUM_ROWS, STRIDE
from modrec.detection.pyramid import SIZES, Level, Pyramid
from modrec.detection.tiles import CHUNK, Tile
from modrec.detection.transmissions import Due, Transmissions
from modrec.dsp.band import Band
from modrec.dsp.intake import Intake
from modrec.dsp.stft import FRAMES_EACH
from modrec.records.cancelling import checkpoint

# Takes detections, each with whether it is to be reported, and tells of each whether it is a transmitter's.
Judge = Callable[[Sequence[tuple[Detection, bool]]], Sequence[bool]]

_FLOOR_SIZE = 1  # the floor is as a spectrogram of one bin
_SKIRT = 1.15  # a signal explains this much of its box's width
ASSUMED_SNR = 10.0  # of a signal that leaves no noise to be seen beside it


class Search:
    """Takes the blocks of an intake."""

    def __init__(self, network: Network, samples_per_second: int, intake: Intake, device: torch.device) -> None:
        self._network, self._pyramid = network, Pyramid(samples_per_second, intake.block, device)
        wait = intake.held // 2  # whatever is given out must still be in the channelizer
        shared = min(samples_per_second, wait), wait, count()
        self._floor = Transmissions(FRAMES_EACH * SIZES[0], *shared)  # which may be a signal too
        sizes = [level.size for level in self._pyramid.levels]
        self._levels = {size: Transmissions(FRAMES_EACH * size, *shared) for size in sizes}
        self._gates = {size: ChangeGate(size) for size in sizes}
        self._ended: dict[int, list[Box]] = {size: [] for size in sizes}  # those that each has yet to pass
        self._open: dict[int, list[Box]] = {}  # those that are transmitters, or have yet to be judged

    def push(self, samples: torch.Tensor, judge: Judge, last: bool = False) -> None:
        for level in self._pyramid.push(samples, last):
            size, preview = level.size, level.preview()
            while level.tiles:
                checkpoint()
                count = self._search(level, preview)
                preview = (preview[0][count:], preview[1][count:]) if preview and count < len(preview[0]) else None
            now = level.decided * FRAMES_EACH * size
            if size == SIZES[0]:
                self._judge(self._floor, _FLOOR_SIZE, now, judge, last)
            self._judge(self._levels[size], size, now, judge, last)
            self._ended[size] = [box for box in self._ended[size] if box.stop > now - NUM_ROWS * FRAMES_EACH * size]

    @property
    def given_to(self) -> int:
        """The sample from which an open transmission has yet to be given out."""
        held = (one for level in self._levels.values() for one in level.open if one.is_transmitter is not False)
        return min((one.given_to for one in held), default=self._pyramid.position)

    def _search(self, level: Level, preview: tuple[np.ndarray, np.ndarray] | None) -> int:
        """Search the next tile in which something has changed, and return how many tiles that took."""
        size, length = level.size, level.stft.row_length
        gate, transmissions, start = self._gates[size], self._levels[size], level.decided * length
        lasting = [one for one in transmissions.open if one.heard_to == start]
        place, due = 0, np.ones(size // CHUNK, bool)
        if preview:
            end, boxes = level.tiles[-1][1] * length, chain(*self._open.values())
            on = (box for box in boxes if box.size > size or (box.size < size and box.start <= start < end <= box.stop))
            owned = [Band(box.centre, _SKIRT * box.width) for box in on]
            owned += [one.latest.band for one in lasting if one.is_transmitter is not False]
            place, due = gate.first_due(*preview, [one.latest for one in lasting], owned)
        if not (tile := level.take(place)):
            return place + 1
        transmissions.carry(lasting, tile.fresh.start * length)
        explained, found = np.empty(0), list[Detection]()
        if due.any():
            explained = self._explained(tile)
            for one in lasting:  # a change at the edge of a wide signal has its centre searched too
                chunks = one.latest.band.bins(size) // CHUNK
                due[chunks] = due[chunks].any()
            due = with_neighbours(due)
            found = list(detect(self._network, tile, due & with_neighbours(active_chunks(tile, explained)), explained))
        for detection in found:
            transmissions.add(detection)
        gate.searched(tile, due, explained, found)
        stop = tile.fresh.stop * length
        transmissions.carry((one for one in lasting if not due[int((one.latest.band.centre + 0.5) * len(due))]), stop)
        # No spectrogram tells noise from OFDM that fills the band, so the classifier is shown a flat band too.
        is_filled = any(one.heard_to > start and one.latest.band.width > 0.5 for one in transmissions.open)
        if size == SIZES[0] and not is_filled and is_flat(tile.spectra):
            density = float(tile.spectra.mean.mean())
            self._floor.add(Detection(start, stop, WHOLE_BAND, density / (1 + ASSUMED_SNR), density, False, False))
        return place + 1

    def _judge(self, level: Transmissions, size: int, now: int, judge: Judge, last: bool) -> None:
        before, due = level.open, level.due(now, last)
        if asked := [one for one in due if one.detection]:
            self._open[size] = [one.box(size) for one in before if one.is_transmitter is not False]
            boxes = np.array([*chain(*self._open.values(), self._ended.get(size, ()))]).reshape(-1, len(Box._fields))
            answers = judge([(self._described(one, size, boxes), one.is_final) for one in asked])
            for one, answer in zip(asked, answers, strict=True):
                one.transmission.is_transmitter = answer
        still_open = set(level.open)
        for box in (one.box(size) for one in before if one.is_transmitter and one not in still_open):
            for ended in self._ended.values():
                ended.append(box)
        presumed = level is not self._floor
        self._open[size] = [
            one.box(size) for one in level.open if (presumed if one.is_transmitter is None else one.is_transmitter)
        ]

    def _described(self, due: Due, size: int, boxes: np.ndarray) -> Detection:
        """Give a detection its neighbours, and the half rows by which its edges may be out."""
        detection = due.detection
        assert detection
        end, half_row = self._pyramid.position, max(size, SIZES[0])
        stop = end if end - detection.stop <= half_row else detection.stop + size * detection.closes
        detection = replace(detection, stop=stop, size=size, others=boxes[(boxes != due.transmission.box(size)).any(1)])
        if size == _FLOOR_SIZE:
            return replace(detection, band=WHOLE_BAND)
        start = max(detection.start - size * detection.opens, 0)
        return replace(detection, start=start, onset=min(detection.onset, start))

    def _explained(self, tile: Tile) -> np.ndarray:
        """Mark the cells of the network's output that wider transmitters cover, or touch with a row's window."""
        length, explained = tile.row_length, np.zeros((NUM_ROWS, tile.size // STRIDE), bool)
        for box in chain(self._ended[tile.size], *self._open.values()):
            top, bottom = (box.start - length // 2) // length, (box.stop + length // 2) // length + 1
            if box.size < tile.size and top < tile.stop_row and bottom > tile.first_row:
                rows = slice(max(top - tile.first_row, 0), bottom - tile.first_row)
                explained[rows, Band(box.centre, _SKIRT * box.width).bins(explained.shape[1])] = True
        return explained
