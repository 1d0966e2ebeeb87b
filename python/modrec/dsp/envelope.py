"""The power and the peaks of the whole band through the recent past."""

import numpy as np
import torch

_STEP = 32  # samples for each value


class Envelope:
    """It holds at least the latest `capacity` samples' worth. What has yet to come reads as silence."""

    def __init__(self, capacity: int) -> None:
        self._values, self._count = np.zeros((2, capacity // _STEP + 1), np.float32), 0

    def append(self, samples: torch.Tensor) -> None:
        """Take a multiple of 32 samples."""
        flat = torch.view_as_real(samples).view(-1, 2 * _STEP)
        new = torch.stack([torch.linalg.vector_norm(flat, dim=1), flat.abs().amax(1)]).cpu().numpy()
        slot = self._count % self._values.shape[1]
        room = min(self._values.shape[1] - slot, len(flat))
        self._values[:, slot : slot + room], self._values[:, : len(flat) - room] = new[:, :room], new[:, room:]
        self._count += len(flat)

    def _steps(self, kind: int, first: int, last: int) -> np.ndarray:
        values = self._values[kind].take(np.arange(last - first) + first % self._values.shape[1], mode="wrap")
        values[max(self._count - first, 0) :] = 0
        return values

    def powers(self, edges: np.ndarray) -> np.ndarray:
        """Return the mean power between each two of some ascending samples."""
        places = edges / _STEP
        first, last = int(places[0]), int(places[-1]) + 1
        energy = np.concatenate([[0], np.cumsum(self._steps(0, first, last).astype(float) ** 2)]) / _STEP
        return np.diff(np.interp(places - first, np.arange(len(energy)), energy)) / np.diff(places)

    def peaks(self, start: int, stop: int, each: int) -> np.ndarray:
        """Return the largest I or Q in `each` samples at a time. All three are multiples of 32."""
        return self._steps(1, start // _STEP, stop // _STEP).reshape(-1, each // _STEP).max(1)
