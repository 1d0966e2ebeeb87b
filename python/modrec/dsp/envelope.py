"""The power of the whole band through the recent past."""

import numpy as np
import torch

_STEP = 32  # samples for each value


class Envelope:
    """It holds at least the latest `capacity` samples' worth."""

    def __init__(self, capacity: int) -> None:
        self._powers, self._count = np.zeros(capacity // _STEP + 1, np.float32), 0

    def append(self, samples: torch.Tensor) -> None:
        """Take a multiple of 32 samples."""
        flat = torch.view_as_real(samples).view(-1, 2 * _STEP)
        powers = torch.linalg.vector_norm(flat, dim=1).square_().div_(_STEP).cpu().numpy()
        self._powers.put(np.arange(len(powers)) + self._count % len(self._powers), powers, mode="wrap")
        self._count += len(powers)

    def powers(self, edges: np.ndarray) -> np.ndarray:
        """Return the mean power between each two of some ascending samples."""
        places = edges / _STEP
        first, last = int(places[0]), int(places[-1]) + 1
        steps = self._powers.take(np.arange(last - first) + first % len(self._powers), mode="wrap")
        energy = np.concatenate([[0], np.cumsum(steps, dtype=float)])
        return np.diff(np.interp(places - first, np.arange(len(energy)), energy)) / np.diff(places)
