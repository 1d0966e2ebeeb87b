"""What a model takes, and what a block or a dataset holds."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from modrec.records.errors import ModrecError

KINDS = ("stream", "frames", "images")
MOST_SAMPLES = 1 << 16  # in a frame or an image
Kind = Literal["stream", "frames", "images"]


@dataclass(frozen=True)
class Form:
    """A stream has no shape, complex frames have (length,), and real images have (height, width)."""

    kind: Kind
    shape: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ModrecError(f"the input is {self.kind!r}; it must be one of {', '.join(KINDS)}")
        if self.shape and not (min(self.shape) > 0 and 1 < self.size <= MOST_SAMPLES):
            raise ModrecError(f"{self} cannot be used: each must hold 2 to {MOST_SAMPLES} samples")

    @classmethod
    def of(cls, kind: Kind, length: int, height: int, width: int) -> "Form":
        """Pick the sizes that `kind` needs."""
        return cls(kind, {"frames": (int(length),), "images": (int(height), int(width))}.get(kind, ()))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> type:
        return np.float32 if self.kind == "images" else np.complex64

    def __str__(self) -> str:
        if self.kind == "stream":
            return "a stream of samples"
        return f"{self.kind} of {' x '.join(map(str, self.shape))} {'samples' if self.kind == 'frames' else 'pixels'}"


STREAM = Form("stream")
