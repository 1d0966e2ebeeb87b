"""Runs the detector network where the gate is open, and reads detections off its maps."""

from collections.abc import Callable, Iterator
from itertools import accumulate, groupby

import numpy as np
from scipy import ndimage, special

from modrec.detection.detection import Detection, Evidence
from modrec.detection.maps import FLOOR_UNIT_DB, NUM_ROWS, STRIDE, TYPICAL_BINS, Output
from modrec.detection.tiles import CHUNK, Tile
from modrec.dsp.band import Band, wrap

Network = Callable[[dict[str, np.ndarray]], np.ndarray]

# Hysteresis on the network's probability: cells over the first form a line, and a line over the second is a signal.
_HOLD, _TRIGGER = 0.35, 0.55
_LONGEST_RUN = 512  # bins, for which the network's activations stay in the cache


def detect(network: Network, tile: Tile, chunks: np.ndarray, explained: np.ndarray) -> Iterator[Detection]:
    """Yield each signal in a tile's fresh rows whose centre is in these chunks. A doubtful one has no power.

    `explained` marks the cells of the output that belong to wider signals.
    """
    margin = CHUNK if tile.size == 4 * CHUNK else 2 * CHUNK
    edges = (CHUNK * np.flatnonzero(np.diff(chunks, prepend=False, append=False))).reshape(-1, 2).tolist()
    runs = [(at, min(at + _LONGEST_RUN, stop)) for first, stop in edges for at in range(first, stop, _LONGEST_RUN)]
    widths = [stop - first + 2 * margin for first, stop in runs]
    # Short runs lie side by side in one crop, which their margins keep apart.
    for _, group in groupby(zip(runs, widths, accumulate(widths), strict=True), lambda run: run[2] // _LONGEST_RUN):
        limits, counts, _ = map(np.array, zip(*group, strict=True))
        bins = np.concatenate([np.arange(first - margin, stop + margin) for first, stop in limits])
        maps = network({name: values[None] for name, values in tile.crop(bins).items()})[0]
        signal = special.expit(maps[Output.SIGNAL]) * ~explained.take(bins[::STRIDE] // STRIDE, 1, mode="wrap")
        signal[:, np.cumsum(counts) // STRIDE - 1] = 0
        yield from _read(tile, signal, maps, bins[::STRIDE], limits.repeat(counts // STRIDE, 0))


def _read(tile: Tile, signal: np.ndarray, maps: np.ndarray, bins: np.ndarray, limits: np.ndarray) -> list[Detection]:
    """Make a detection of each centre line. `limits` has, for each column, the run that its centre must lie in."""
    lines, count = ndimage.label(signal > _HOLD)
    rows, columns = np.nonzero(lines)
    line, (_, resolved, centres, widths, floors) = lines[rows, columns] - 1, maps[:, rows, columns]
    resolved, widths = special.expit(resolved), TYPICAL_BINS * np.exp(widths)
    centres = bins[columns] + (STRIDE - 1) / 2 + centres * widths
    best = np.zeros((count, NUM_ROWS))
    np.maximum.at(best, (line, rows), weights := signal[rows, columns])
    rows = rows + tile.first_row
    weights = weights * ((rows >= tile.fresh.start) & (rows < tile.fresh.stop))
    is_resolved = np.bincount(line, weights * (resolved - 0.5), count) > 0
    weights = np.where(is_resolved[line], weights * resolved, weights)
    is_inside = (centres >= limits[columns, 0] - 1) & (centres < limits[columns, 1] + 1)
    sums = [np.bincount(line, weights * values, count) for values in (1, is_inside, centres, widths, floors)]
    found = []
    for number in np.flatnonzero(sums[1] > 0.4 * sums[0]).tolist():  # one in the margin is another run's
        centre, width, floor = (float(values[number] / sums[0][number]) for values in sums[2:])
        on = np.flatnonzero(best[number])
        top, bottom, score = tile.first_row + int(on[0]), tile.first_row + int(on[-1]) + 1, best[number, on].mean()
        start, stop = max(top, tile.fresh.start), min(bottom, tile.fresh.stop)
        if tile.is_finest and not is_resolved[number]:  # a line may drift by more than its width
            width += float(np.ptp(centres[(line == number) & (weights > _HOLD)]))
        band, power, evidence = Band(wrap(centre / tile.size - 0.5), min(width / tile.size, 1)), 0.0, Evidence()
        floor = float(tile.spectra.floor[round(centre) % tile.size]) * 10 ** (floor * FLOOR_UNIT_DB / 10)
        if score > _TRIGGER and (is_resolved[number] or tile.is_finest):
            own_rows = slice(start - tile.stop_row, stop - tile.stop_row or None)
            power, evidence = _evidence(tile, own_rows, band, floor, float(score))
        span, edges = (
            (start * tile.row_length, stop * tile.row_length),
            (top == start > 0, bottom == stop < tile.stop_row),
        )
        found.append(Detection(*span, band, floor, power, *edges, bool(is_resolved[number]), evidence, tile.is_finest))
    return found


def _evidence(tile: Tile, rows: slice, band: Band, floor: float, score: float) -> tuple[float, Evidence]:
    """Return the power in a box too."""
    bins, cells, peaks = band.bins(tile.size), tile.power[rows], tile.peaks[rows].astype(float)
    inside = cells.take(bins, 1)
    spectrum, total = inside.sum(0), tile.row_powers[rows].sum(dtype=float)
    power, mirrored = spectrum.sum(dtype=float), cells.take(-bins, 1).sum(dtype=float)
    beside = cells.take(band.scaled(2).bins(tile.size), 1).sum(dtype=float) - power
    mean, (third, fifth) = tile.spectra.mean[bins].max(), tile.harmonics(bins)
    above = [power / tile.size, power, power, np.sort(spectrum)[:-3].sum(), inside.sum(1).max() * len(cells)]
    above += [peaks @ peaks, mean, mean, floor * len(cells), power / len(cells)]
    below = [total, mirrored, max(beside, 0), power, power]
    below += [total, third.mean(), fifth.mean(), total, tile.spectra.running_least[bins].sum()]
    ratios = np.log10((np.array(above) + 1e-37) / (np.array(below) + 1e-37)).clip(-5, 5)
    return float(power) / cells.size + 1e-37, Evidence(score, *ratios.tolist())
