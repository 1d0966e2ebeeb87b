"""A capture drawn in three lines of text."""

import numpy as np

from modrec.learner.capture import Capture
from modrec.learner.portrait import portrait

_BARS, _WIDTH = np.array(list("▁▂▃▄▅▆▇█")), 64


def _bars(values: np.ndarray, from_zero: bool) -> str:
    means = np.array([part.mean() for part in np.array_split(values, min(_WIDTH, len(values)))])
    means -= 0 if from_zero else means.min()
    return "".join(_BARS[np.rint(7 * means / (means.max() or 1)).astype(int)])


def sketch(capture: Capture) -> str:
    rows = portrait(capture)._asdict().items()
    return "\n".join(f"{name:>9}  {_bars(values, name == 'envelope')}" for name, (_, values) in rows)
