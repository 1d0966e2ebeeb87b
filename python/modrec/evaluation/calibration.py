"""How well confidences match how often they are right."""

import numpy as np
from numpy.typing import ArrayLike


def expected_calibration_error(confidence: ArrayLike, right: ArrayLike, num_bins: int = 15) -> float:
    """Return the mean gap between confidence and accuracy over equal bins of confidence, weighted by their counts."""
    stated = np.asarray(confidence, float)
    bins = np.minimum((stated * num_bins).astype(int), num_bins - 1)
    return float(np.abs(np.bincount(bins, stated - np.asarray(right, float))).sum() / len(stated))
