"""Turns frames into grayscale images of their real IF samples, row by row."""

import numpy as np
from pydantic import Field, PositiveInt

from modrec.records import marks
from modrec.records.forms import Form
from modrec.records.marks import Chunk, Mark
from modrec.records.settings import Settings
from modrec.signals.shaping import to_real_if


class ImagerSettings(Settings):
    """`carrier` is the IF, in cycles a sample."""

    height: PositiveInt = 32
    width: PositiveInt = 32
    carrier: float = Field(default=1 / 32, gt=0, lt=0.5)

    @classmethod
    def for_form(cls, form: Form, carrier: float) -> "ImagerSettings":
        return cls(height=form.shape[0], width=form.shape[1], carrier=carrier)

    @property
    def form(self) -> Form:
        return Form("images", (self.height, self.width))


def to_images(frames: np.ndarray, settings: ImagerSettings) -> np.ndarray:
    """Return images whose least sample is 0 and whose greatest is 1. Complex frames are first moved up to the IF."""
    real = to_real_if(frames, settings.carrier) if np.iscomplexobj(frames) else frames
    low, high = real.min(1, keepdims=True), real.max(1, keepdims=True)
    return ((real - low) / np.where(high > low, high - low, np.float32(1))).reshape(-1, *settings.form.shape)


class Imager:
    def __init__(self, settings: ImagerSettings) -> None:
        self.settings = settings

    def push(self, chunk: Chunk) -> Chunk:
        is_first = chunk.start == 0 < chunk.stop
        own = [Mark(0, marks.IMAGER, self.settings.model_dump(mode="json"))] if is_first else []
        return Chunk(chunk.start, to_images(chunk.items, self.settings), [*own, *chunk.marks])
