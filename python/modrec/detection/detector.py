"""Runs the detector network where the gate is open, and reads detections off its maps."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import ndimage, special

from modrec.detection.detection import Detection, Evidence
from modrec.detection.gate import open_runs
from modrec.detection.maps import FLOOR_UNIT_DB, STRIDE, TYPICAL_BINS, Output
from modrec.detection.tiles import CHUNK, Tile
from modrec.dsp.band import Band, wrap

Network = Callable[[dict[str, np.ndarray]], np.ndarray]

# Hysteresis on the network's probability: cells over the first form a line, and a line over the second is a signal.
_HOLD, _TRIGGER = 0.35, 0.55


def detect(network: Network, tile: Tile, explained: np.ndarray) -> Iterator[tuple[Detection, bool]]:
    """Yield each signal in a tile's fresh rows, and whether it is sure enough to begin a transmission.

    `explained` marks the cells of the output that belong to wider signals.
    """
    margin = CHUNK if tile.size == 4 * CHUNK else 2 * CHUNK
    for first, stop in open_runs(tile, explained):
        crop = tile.crop(first - margin, stop - first + 2 * margin)
        maps = network({name: values[None] for name, values in crop.items()})[0]
        columns = np.arange(first - margin, stop + margin, STRIDE)
        special.expit(maps[: Output.CENTRE], out=maps[: Output.CENTRE])
        maps[Output.WIDTH] = TYPICAL_BINS * np.exp(maps[Output.WIDTH])
        maps[Output.CENTRE] = columns + (STRIDE - 1) / 2 + maps[Output.CENTRE] * maps[Output.WIDTH]
        signal = maps[Output.SIGNAL] * ~explained.take(columns // STRIDE, 1, mode="wrap")
        lines, _ = ndimage.label(signal > _HOLD)
        for number, (rows, across) in enumerate(ndimage.find_objects(lines), 1):
            weights = signal[rows, across] * (lines[rows, across] == number)
            found = _read(tile, rows, weights, maps[:, rows, across])
            if found and first - 1 <= found[0] < stop + 1:  # one in the margin is another crop's
                yield found[1:]


def _read(tile: Tile, rows: slice, weights: np.ndarray, maps: np.ndarray) -> tuple[float, Detection, bool] | None:
    """Return the centre in bins of one centre line, and what `detect` yields of it. The maps are in bins."""
    top, bottom = tile.first_row + rows.start, tile.first_row + rows.stop
    start, stop = max(top, tile.fresh.start), min(bottom, tile.fresh.stop)
    if start >= stop:
        return None
    score = weights.max(1).mean()
    weights, maps = weights[start - top : stop - top], maps[:, start - top : stop - top]
    resolved = weights * maps[Output.RESOLVED]
    is_resolved = bool(resolved.sum() > 0.5 * weights.sum())
    shares = (resolved if is_resolved else weights).ravel()
    _, _, centre, width, floor = (maps.reshape(len(maps), -1) @ shares / shares.sum()).tolist()
    if tile.is_finest and not is_resolved:  # a line may drift by more than its width
        width += float(np.ptp((maps[Output.CENTRE] * weights).sum(1) / weights.sum(1)))
    band = Band(wrap(centre / tile.size - 0.5), min(width / tile.size, 1))
    floor = float(tile.spectra.floor[round(centre) % tile.size]) * 10 ** (floor * FLOOR_UNIT_DB / 10)
    own_rows = slice(start - tile.stop_row, stop - tile.stop_row or None)
    power, evidence = _evidence(tile, own_rows, band, floor, float(score))
    detection = Detection(
        start=start * tile.row_length,
        stop=stop * tile.row_length,
        band=band,
        power=power,
        evidence=evidence,
        floor=floor,
        opens=top == start > 0,
        closes=bottom == stop < tile.stop_row,
        is_resolved=is_resolved,
    )
    return centre, detection, bool(score > _TRIGGER) and (is_resolved or tile.is_finest)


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
