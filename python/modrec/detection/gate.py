"""The gate: a constant false alarm rate test, which spares the network the parts of a tile that hold only noise."""

import numpy as np

from modrec.detection.tiles import CHUNK, Tile

# The floor is a minimum, some 5 dB under the mean of noise. These lie just clear of what noise reaches over it.
_CELL_DB, _MEAN_DB = 15.0, 7.0


def active_chunks(tile: Tile) -> np.ndarray:
    """Tell of each chunk whether some cell stands out in it, or its mean spectrum does."""
    floor = tile.spectra.floor.reshape(-1, CHUNK).mean(1)
    cells, means = tile.chunk_peaks.max(0), tile.spectra.mean.reshape(-1, CHUNK).max(1)
    return (cells > 10 ** (_CELL_DB / 10) * floor) | (means > 10 ** (_MEAN_DB / 10) * floor)
