"""The path of frame and image models: every frame gets an answer."""

from dataclasses import dataclass

import numpy as np

from modrec.frontend.analytic import Analytic
from modrec.frontend.frame_measurement import FrameMeasurements, measure_frames
from modrec.frontend.imager import ImagerSettings, to_images
from modrec.frontend.inputs import as_signal
from modrec.frontend.slicer import Slicer, SlicerSettings
from modrec.inference.decisions import Decisions
from modrec.inference.model import Model
from modrec.records.marks import Chunk

_BATCH = 1 << 16  # samples worked on at once, which keeps the memory small and in the cache


@dataclass(frozen=True)
class FrameVerdicts:
    track: int
    starts: np.ndarray
    decisions: Decisions
    measurements: FrameMeasurements


class FrameStretch:
    """Frames at one tuning, which share a track. Samples that it has to slice begin at the stream's `origin`."""

    def __init__(self, model: Model, origin: int, track: int, real: bool) -> None:
        self._model, self._origin, self._track, self._count = model, origin, track, 0
        self._slicer = Slicer(SlicerSettings(length=model.form.size, normalise="none"))
        self._analytic = Analytic() if real and model.form.kind == "frames" else None

    def push(self, samples: np.ndarray) -> list[FrameVerdicts]:
        samples = samples.astype(np.float32 if samples.dtype.kind == "f" else np.complex64, copy=False)
        parts = (samples[first : first + _BATCH] for first in range(0, len(samples), _BATCH))
        return [own for part in parts for own in self._sliced(self._analytic.push(part) if self._analytic else part)]

    def finish(self) -> list[FrameVerdicts]:
        return self._sliced(self._analytic.finish()) if self._analytic else []

    def judge(self, items: np.ndarray, starts: np.ndarray) -> list[FrameVerdicts]:
        """Take frames or images that are already cut."""
        count = max(_BATCH // self._model.form.size, 1)
        return [self._judged(items[first:][:count], starts[first:][:count]) for first in range(0, len(items), count)]

    def _judged(self, items: np.ndarray, starts: np.ndarray) -> FrameVerdicts:
        items, form = _finite(items), self._model.form
        measured = measure_frames(as_signal(items, form))
        if form.kind == "images":
            measured = measured._replace(centre=measured.centre - self._model.bundle.manifest.carrier)
        return FrameVerdicts(self._track, starts, self._model.decide(items), measured)

    def _sliced(self, samples: np.ndarray) -> list[FrameVerdicts]:
        chunk, form = self._slicer.push(Chunk(self._count, samples)), self._model.form
        self._count += len(samples)
        if not len(chunk.items):
            return []
        items = frames = _finite(chunk.items)
        if form.kind == "images":
            items = to_images(frames, ImagerSettings.for_form(form, self._model.bundle.manifest.carrier))
        starts = self._origin + form.size * np.arange(chunk.start, chunk.stop)
        return [FrameVerdicts(self._track, starts, self._model.decide(items), measure_frames(frames))]


def _finite(items: np.ndarray) -> np.ndarray:
    """Silence each frame that holds NaN or infinity; it is then `unknown`."""
    sound = np.isfinite(items).reshape(len(items), -1).all(1)
    return items if sound.all() else np.where(sound.reshape(-1, *[1] * (items.ndim - 1)), items, items.dtype.type(0))
