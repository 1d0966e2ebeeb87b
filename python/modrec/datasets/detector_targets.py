"""What the detector network should say of a crop, from the truth of a simulated band."""

from enum import IntEnum

import numpy as np

from modrec.detection.gate import is_flat
from modrec.detection.maps import FLOOR_UNIT_DB, NUM_ROWS, STRIDE, TYPICAL_BINS, Output
from modrec.detection.tiles import Tile
from modrec.dsp.band import wrap
from modrec.signals.air import AirScene
from modrec.signals.arrival import Arrival

RESOLVED_BINS = 7.0  # a narrower signal is left to the next spectrogram,
_BRIEF_ROWS = 6.0  # unless it is so brief that it would not fill two rows there
_WIDEST_BINS, _TOO_WIDE_BINS = 56, 84  # between the two, either answer will do
_PLAIN, _FAINT = 14.0, 4.0  # how far a signal stands out, in standard deviations of the noise under it
_WEIGHT_INSIDE = 0.3  # of the cells within a wider signal, which its own detection will explain


class Target(IntEnum):
    """The maps after those of `Output`."""

    WEIGHT = len(Output)


def targets_of(scene: AirScene, tile: Tile, first: int, count: int) -> np.ndarray:
    """Return a map for each `Output` and the weight of each cell, for `count` bins from bin `first`."""
    maps = np.zeros((len(Output) + 1, NUM_ROWS, count // STRIDE), np.float32)
    maps[Target.WEIGHT, NUM_ROWS - len(tile.power) :] = 1
    columns = first + STRIDE * np.arange(count // STRIDE) + (STRIDE - 1) / 2
    _excuse_passband(maps, scene, tile, columns)
    middle = columns.mean() / tile.size - 0.5
    for arrival in sorted(scene.arrivals, key=lambda arrival: -arrival.extent[1]):
        if abs(wrap(arrival.extent[0] - middle)) < arrival.reach + count / tile.size / 2:
            _draw(maps, scene, arrival, tile, columns)
    return maps


def share_on(arrival: Arrival, tile: Tile) -> np.ndarray:
    """Return how much of each row of a crop the transmitter is on."""
    edges, lengths = (tile.first_row + np.arange(NUM_ROWS + 1)) * tile.row_length, np.diff(arrival.bursts)[:, 0]
    time_on = np.stack([np.cumsum(lengths) - lengths, np.cumsum(lengths)], 1)
    return np.diff(np.interp(edges, arrival.bursts.ravel(), time_on.ravel())) / tile.row_length


def _distances(centres: np.ndarray, columns: np.ndarray, size: int) -> np.ndarray:
    """Return the bins from each column to each of some frequencies, the shorter way round the band."""
    return ((centres[:, None] + 1) * size - columns) % size - size / 2


def _excuse_passband(maps: np.ndarray, scene: AirScene, tile: Tile, columns: np.ndarray) -> None:
    """Noise in a receiver's passband has the spectrum of OFDM. Only the classifier can tell them apart."""
    centre, width = scene.reception.passband
    if width < 1 and width * tile.size < _TOO_WIDE_BINS:
        power = sum(arrival.power * share_on(arrival, tile).mean() for arrival in scene.arrivals)
        near = np.abs(_distances(np.array([centre]), columns, tile.size)[0]) < 0.25 * width * tile.size + 1
        maps[Target.WEIGHT][:, near] *= power > 0.5 * width


def _draw(maps: np.ndarray, scene: AirScene, arrival: Arrival, tile: Tile, columns: np.ndarray) -> None:
    (centre, width), size = arrival.extent, tile.size
    times = ((tile.first_row + np.arange(NUM_ROWS) + 0.5) * tile.row_length).astype(int)
    centres, bins = centre + arrival.drift_at(times), max(width * size, 2)
    away = _distances(centres, columns, size)
    noise = scene.reception.density_at(float(centres[-1]), times)
    on = share_on(arrival, tile) * (noise > 0)
    if not on.any() or np.abs(away).min() > bins / 2 + 2:
        return
    is_on, weights = (on > 0)[:, None], maps[Target.WEIGHT]
    if bins > _TOO_WIDE_BINS:
        weights[is_on & (np.abs(away) < bins / 2)] *= _WEIGHT_INSIDE
        return

    overlapping = (arrival.bursts[:, 1] > times[0] - tile.row_length) & (arrival.bursts[:, 0] < times[-1] + size)
    rows_each = float(np.median(np.diff(arrival.bursts[overlapping]))) / tile.row_length
    snr = arrival.power / max(width, 1.5 / size)
    prominence = snr * np.sqrt(bins * min(rows_each, on.sum() + 4))
    if prominence < _FAINT:
        return
    weights[is_on & (np.abs(away) < max(0.3 * bins, 2.2))] = 0
    rows = np.flatnonzero(on >= min(0.5, 0.99 * on.max()))
    own_bins = np.rint((centres[rows] + 0.5) * size).astype(int) % size
    seen = tile.power[rows - NUM_ROWS + len(tile.power), own_bins].mean()
    is_buried = arrival.label == "CW" and seen > 5 * (1 + snr) * noise[rows].mean()
    is_all_floor = width > 0.88 and on.mean() > 0.5 and is_flat(tile.spectra)
    is_others = bins > (size if size == 64 else _WIDEST_BINS) or (size > 64 and rows_each < 0.7)
    if prominence < _PLAIN or snr < 0.7 or is_buried or is_all_floor or is_others:
        return

    row, column = np.nonzero(np.abs(away[rows]) <= max(0.13 * bins, 1.01))
    row = rows[row]
    is_brief = len(scene.samples) > 1.5 * rows_each * tile.row_length
    resolution = max(np.log(width * size / RESOLVED_BINS), np.log(_BRIEF_ROWS / rows_each) if is_brief else -9)
    floor = tile.spectra.floor[columns[column].astype(int) % size]
    maps[Output.SIGNAL, row, column] = 1
    maps[Output.RESOLVED, row, column] = 1 / (1 + np.exp(-8 * max(resolution, -5)))
    maps[Output.CENTRE, row, column] = away[row, column] / bins
    maps[Output.WIDTH, row, column] = np.log(bins / TYPICAL_BINS)
    maps[Output.FLOOR, row, column] = 10 * np.log10(noise[row] / floor) / FLOOR_UNIT_DB
    # A short burst, and a narrow line, have few cells to be learnt from.
    weights[row, column] = np.clip(np.sqrt(16 / min(rows_each, on.sum())), 1, 2.5) * np.clip(24 / bins, 0.6, 1.3)
