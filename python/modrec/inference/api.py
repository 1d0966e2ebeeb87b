"""One call for a whole array or a whole file."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from modrec.inference.engine import Engine
from modrec.inference.model import Model
from modrec.io.opening import open_recording
from modrec.io.pipe import Pipe
from modrec.io.recording import Recording
from modrec.records.result import Result
from modrec.records.tuning import Tuning


def classify(
    samples: np.ndarray,
    sample_rate_hz: float | None = None,
    center_freq_hz: float | None = None,
    model: Model | None = None,
) -> list[Result]:
    """Name every signal in an array of complex or real samples."""
    engine = Engine(sample_rate_hz, center_freq_hz, model=model)
    return engine.push(samples) + engine.finish()


def classify_file(
    path: str | Path,
    sample_format: str | None = None,
    sample_rate_hz: float | None = None,
    center_freq_hz: float | None = None,
    model: Model | None = None,
) -> list[Result]:
    """Name every signal in a recording. The other arguments supply what the file does not tell."""
    return list(stream_results(open_recording(path, sample_format, sample_rate_hz, center_freq_hz), model))


def stream_results(
    recording: Recording | Pipe, model: Model | None = None, on_progress: Callable[[int], object] = int
) -> Iterator[Result]:
    """Yield results as the recording is read, and tell `on_progress` how many samples have been."""
    engine = Engine(model=model)
    for item in recording.read():
        yield from engine.retune(item) if isinstance(item, Tuning) else engine.push(item)
        on_progress(engine.position)
    yield from engine.finish()
