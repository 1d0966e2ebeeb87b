"""Labelled frames or images, from any kind of file. They stay on disk until they are read."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from modrec.datasets.examples import Examples
from modrec.frontend.imager import ImagerSettings
from modrec.frontend.inputs import network_inputs
from modrec.records import marks
from modrec.records.errors import ModrecError
from modrec.records.forms import Form

POOL_BYTES = 1 << 30  # the most that training holds in memory, about twice over
_READ_BYTES = 1 << 22


@dataclass(frozen=True)
class FrameSet:
    """Each array has a value for each frame.

    Attributes:
        fetch: Returns the stored rows from one index up to another.
        rows: The stored row of each frame, ascending.
        targets: Indices into `labels`.
        conditions: Any of the SNRs and the Doppler, under the keys of their marks. NaN is unknown.
        recordings: Numbers the recording that each frame comes from, where there are several.
        sample_starts: Where each frame lay in its stream, where that is known.
        carrier: The IF of images, in cycles a sample.
        samples_per_symbol: That of the first frames, where a Modulated Source made them.
    """

    name: str
    form: Form
    fetch: Callable[[int, int], np.ndarray]
    rows: np.ndarray
    labels: list[str]
    targets: np.ndarray
    conditions: dict[str, np.ndarray] = field(default_factory=dict)
    recordings: np.ndarray | None = None
    sample_starts: np.ndarray | None = None
    carrier: float = ImagerSettings().carrier
    samples_per_symbol: float | None = None
    recipe: dict[str, Any] | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: np.ndarray | slice) -> "FrameSet":
        """Return a part of it. Indices must ascend."""
        columns = {key: getattr(self, key) for key in ("rows", "targets", "recordings", "sample_starts")}
        kept = {key: values[which] for key, values in columns.items() if values is not None}
        return replace(self, conditions={key: values[which] for key, values in self.conditions.items()}, **kept)

    @property
    def frame_bytes(self) -> int:
        return self.form.size * np.dtype(self.form.dtype).itemsize

    @property
    def snr_db(self) -> np.ndarray:
        """Whichever SNR it states, or an empty array."""
        return self.conditions.get(marks.FULL_BAND_SNR, self.conditions.get(marks.SNR, np.empty(0)))

    def parts(self, most_bytes: int = _READ_BYTES) -> Iterator["FrameSet"]:
        count = max(most_bytes // self.frame_bytes, 1)
        return (self[first : first + count] for first in range(0, len(self), count))

    def read(self) -> np.ndarray:
        items: np.ndarray = np.empty((len(self), *self.form.shape), self.form.dtype)
        reach = max(_READ_BYTES // self.frame_bytes, 1)
        breaks = np.flatnonzero((np.diff(self.rows) > reach // 64 + 1) | (np.diff(self.rows // reach) > 0)) + 1
        for places in np.split(np.arange(len(self)), breaks) if len(self) else ():
            rows = self.rows[places]
            items[places] = self.fetch(rows[0], rows[-1] + 1)[rows - rows[0]]
        if len(bad := np.flatnonzero(~np.isfinite(items).reshape(len(self), self.form.size).all(1))):
            raise ModrecError(f"{self.name}: frame {self.rows[bad[0]]} holds NaN or infinity")
        return items

    def examples(self) -> Examples:
        inputs = {name: torch.from_numpy(values) for name, values in network_inputs(self.read(), self.form).items()}
        return Examples(inputs, torch.from_numpy(self.targets.astype(np.int64)), torch.from_numpy(self.snr_db).float())

    @cached_property
    def _all(self) -> Examples:
        return Examples.joined([part.examples() for part in self.parts(16 * _READ_BYTES)])

    def pools(self) -> Iterator[Examples]:
        """Yield everything at once if it fits, or else mixtures of short runs, as torch's seed picks them."""
        num_pools = -(-len(self) * self.frame_bytes // POOL_BYTES)
        if num_pools == 1:
            yield self._all
            return
        runs = np.arange(len(self)) // max(POOL_BYTES // self.frame_bytes // 4096, 1)
        pool_of = (torch.randperm(int(runs[-1]) + 1).numpy() % num_pools)[runs]
        for pool in range(num_pools):
            yield self[np.flatnonzero(pool_of == pool)]._all

    def fingerprint(self) -> str:
        """Tells datasets apart by their labels and a sample of their frames, whatever file they are in."""
        sample = self[:: -(-len(self) // 256)]
        names = "\n".join(self.labels[target] for target in sample.targets)
        return hashlib.sha256(f"{len(self)}\n{names}".encode() + sample.read().tobytes()).hexdigest()[:16]
