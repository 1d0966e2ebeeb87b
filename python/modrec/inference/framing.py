"""The path of frame and image models: every frame gets an answer."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from modrec.frontend.analytic import Analytic
from modrec.frontend.frame_measurement import FrameMeasurements, measure_frames
from modrec.frontend.imager import ImagerSettings, to_images
from modrec.frontend.inputs import as_signal
from modrec.frontend.slicer import Slicer, SlicerSettings
from modrec.frontend.unusable import LARGEST, report_unusable
from modrec.inference.decisions import Decisions
from modrec.inference.model import Model
from modrec.records.marks import Chunk

_BATCH = 1 << 17  # samples worked on at once, which keeps the memory small and in the cache
_MOST_FRAMES = 512  # in a batch on a CPU, so that a block's chunk of short frames has work for both threads
_GPU_BATCH = 1 << 21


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
        size, on_gpu = model.form.size, model.device.type == "cuda"
        self._batch = max(_GPU_BATCH // size if on_gpu else min(_BATCH // size, _MOST_FRAMES), 1)
        self._pool = ThreadPoolExecutor(2, "modrec-frames")

    def push(self, samples: np.ndarray) -> list[FrameVerdicts]:
        samples = samples.astype(np.float32 if samples.dtype.kind == "f" else np.complex64, copy=False)
        step = 8 * self._batch * self._model.form.size
        parts = (samples[first : first + step] for first in range(0, len(samples), step))
        return [own for part in parts for own in self._sliced(self._analytic.push(part) if self._analytic else part)]

    def finish(self) -> list[FrameVerdicts]:
        with self._pool:
            return self._sliced(self._analytic.finish()) if self._analytic else []

    def judge(self, items: np.ndarray, starts: np.ndarray) -> list[FrameVerdicts]:
        """Take frames or images that are already cut. An image model's may still be frames."""
        batches = [slice(first, first + self._batch) for first in range(0, len(items), self._batch)]
        run = self._pool.map if len(batches) > 1 else map
        return list(run(lambda batch: self._judged(items[batch], starts[batch]), batches))

    def _judged(self, items: np.ndarray, starts: np.ndarray) -> FrameVerdicts:
        items, form, carrier = _finite(items), self._model.form, self._model.bundle.manifest.carrier
        if items.ndim == 3:
            measured = measure_frames(as_signal(items, form))
            measured = measured._replace(centre=measured.centre - carrier)
        elif form.kind == "images":
            measured, items = measure_frames(items), to_images(items, ImagerSettings.for_form(form, carrier))
        else:
            measured = measure_frames(as_signal(items, form))
        return FrameVerdicts(self._track, starts, self._model.decide(items), measured)

    def _sliced(self, samples: np.ndarray) -> list[FrameVerdicts]:
        chunk = self._slicer.push(Chunk(self._count, samples))
        self._count += len(samples)
        return self.judge(chunk.items, self._origin + self._model.form.size * np.arange(chunk.start, chunk.stop))


def _finite(items: np.ndarray) -> np.ndarray:
    """Silence each frame that holds NaN or infinity; it is then `unknown`."""
    parts = np.ascontiguousarray(items).view(items.real.dtype).reshape(len(items), -1)
    sound = np.einsum("ij,ij->i", parts, parts) < LARGEST**2
    report_unusable(len(items) - np.count_nonzero(sound), "frames")
    return items if sound.all() else np.where(sound.reshape(-1, *[1] * (items.ndim - 1)), items, items.dtype.type(0))
