"""A folder of SigMF recordings, cut into frames where their annotations give a label."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import fft

from modrec.datasets.frameset import FrameSet
from modrec.frontend.imager import ImagerSettings, to_images
from modrec.io import sigmf
from modrec.io.annotating import is_our_guess
from modrec.io.opening import open_recording
from modrec.io.recording import Annotation, Recording
from modrec.records.errors import ModrecError
from modrec.records.forms import Form
from modrec.signals.shaping import phasor, raised_cosine


def sigmf_paths(folder: Path) -> list[Path]:
    """Return the recordings at any depth, without the `._` files that macOS leaves beside them."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (sigmf.META, sigmf.ARCHIVE))
    if not (paths := [path for path in paths if not path.name.startswith("._")]):
        raise ModrecError(f"the folder holds no {sigmf.META} or {sigmf.ARCHIVE} file")
    return paths


def annotated_recordings(folder: Path) -> Iterator[Recording]:
    for path in sigmf_paths(folder):
        try:
            yield open_recording(path)
        except ModrecError as error:
            raise ModrecError(f"{path.relative_to(folder)}: {error}") from error


def _frames(recording: Recording, annotation: Annotation, length: int, first: int, stop: int) -> np.ndarray:
    """Return some of an annotation's frames. Where it states a band, that is moved to 0 Hz and the rest is removed."""
    start, count = annotation.sample_start + first * length, (stop - first) * length
    if annotation.band is None or not recording.sample_format.is_complex:
        return recording.samples(start, count).reshape(-1, length)
    centre, width = annotation.band
    margin = min(int(64 / width), 1 << 20)
    before = min(margin, start)
    samples = recording.samples(start - before, before + count + margin)
    spectrum = fft.fft(samples * phasor(-centre * (start - before + np.arange(len(samples)))), count + 2 * margin)
    spectrum *= raised_cosine(fft.fftfreq(len(spectrum)) / (1.25 * width), 0.2)
    return fft.ifft(spectrum)[before : before + count].astype(np.complex64).reshape(-1, length)


def _makes_frames(annotation: Annotation, form: Form) -> bool:
    return bool(annotation.label) and annotation.sample_count >= form.size


def guessed_frames(folder: Path, form: Form) -> np.ndarray:
    """Tell, for each frame of `read_annotated`, whether its label is only a model's answer."""
    spans = [
        (is_our_guess(item), annotation.sample_count // form.size)
        for recording in annotated_recordings(folder)
        if isinstance(recording, sigmf.SigmfRecording)
        for annotation, item in zip(recording.annotations, recording.annotation_items, strict=True)
        if _makes_frames(annotation, form)
    ]
    return np.repeat([is_guess for is_guess, _ in spans], [count for _, count in spans])


def read_annotated(folder: Path, form: Form, carrier: float) -> FrameSet:
    spans = [
        (number, recording, annotation)
        for number, recording in enumerate(annotated_recordings(folder))
        for annotation in recording.annotations
        if _makes_frames(annotation, form)
    ]
    if not spans:
        raise ModrecError(f"no annotation has a core:label and {form.size} samples or more")
    if form.kind == "frames" and (real := [own for _, own, _ in spans if not own.sample_format.is_complex]):
        raise ModrecError(f"{real[0].data_path.name} holds real samples, which make images but not frames")
    counts = [annotation.sample_count // form.size for _, _, annotation in spans]
    edges = np.cumsum([0, *counts])

    def fetch(first: int, stop: int) -> np.ndarray:
        parts = []
        for span in range(np.searchsorted(edges, first, "right") - 1, np.searchsorted(edges, stop)):
            frames = _frames(
                *spans[span][1:], form.size, max(first - edges[span], 0), min(stop - edges[span], counts[span])
            )
            if form.kind == "images":
                frames = to_images(frames, ImagerSettings.for_form(form, carrier))
            parts.append(frames)
        return np.concatenate(parts)

    labels, targets = np.unique([annotation.label for _, _, annotation in spans], return_inverse=True)
    return FrameSet(
        str(folder),
        form,
        fetch,
        np.arange(edges[-1]),
        labels.tolist(),
        np.repeat(targets, counts),
        recordings=np.repeat([number for number, _, _ in spans], counts),
        carrier=carrier,
    )
