"""The truth about a recording, as SigMF annotations. docs/datasets.md defines the extension's fields."""

import json
import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat, ValidationError

from modrec.io import sigmf
from modrec.io.annotating import is_our_guess
from modrec.records.errors import ModrecError
from modrec.records.labels import NOISE, canonical
from modrec.records.truth import Truth
from modrec.records.tuning import Tuning

EXTENSION = {"name": "modrec", "version": "1.0.0", "optional": True}


class _Extension(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: f"modrec:{name}", allow_inf_nan=False)

    transmitter: NonNegativeInt | None = None
    system: str | None = None
    snr_db: float | None = None
    symbol_rate_hz: PositiveFloat | None = None


def folded(label: str) -> str:
    """Return a label without what people spell differently: letter case, spaces, hyphens and the like."""
    return "".join(filter(str.isalnum, label.casefold()))


def write_recording(path: Path, samples: np.ndarray, rate_hz: float, truths: Sequence[Truth], description: str) -> None:
    """Write a SigMF pair at baseband. `path` is its metadata file."""
    about = {"description": description, "recorder": "modrec generate", "extensions": [EXTENSION]}
    document = sigmf.described("cf32_le", [(0, Tuning(rate_hz))], **about)
    for truth in sorted(truths, key=lambda truth: truth.sample_start):
        band_hz = truth.freq_offset_hz, truth.bandwidth_hz
        more = {f"modrec:{key}": getattr(truth, key) for key in _Extension.model_fields}
        item = sigmf.annotation(truth.label, truth.sample_start, truth.sample_count, band_hz)
        document["annotations"].append(item | {key: value for key, value in more.items() if value is not None})
    samples.astype("<c8").tofile(sigmf.partner(path, sigmf.DATA))
    path.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n", "utf-8")


def read_truths(recording: sigmf.SigmfRecording) -> list[Truth] | None:
    """Return every transmission, with transmitters numbered, or None if nothing says what the recording holds.

    An annotation without edges has an infinite bandwidth, and one without an SNR has NaN.
    """
    segments, is_annotated = recording.segments(), EXTENSION["name"] in recording.extensions
    starts, by_segment = [start for start, _, _ in segments], [list[Truth]() for _ in segments]
    for annotation, item in zip(recording.annotations, recording.annotation_items, strict=True):
        segment = bisect_right(starts, annotation.sample_start) - 1
        band_hz = _band_hz(item, segments[segment][2])
        if is_our_guess(item) or not annotation.sample_count or not (annotation.label or math.isfinite(band_hz[1])):
            continue
        is_annotated, more = True, _extension(item)
        if folded(annotation.label) != NOISE:
            snr_db = math.nan if more.snr_db is None else more.snr_db
            place = annotation.sample_start, annotation.sample_count, *band_hz
            truth = Truth(annotation.label, *place, snr_db, more.symbol_rate_hz, more.transmitter, more.system)
            by_segment[segment].append(truth)
    return _numbered(by_segment) if is_annotated else None


def _extension(item: Mapping[str, Any]) -> _Extension:
    try:
        return _Extension.model_validate(item)
    except ValidationError as error:
        first = error.errors()[0]
        place = f"the annotation at sample {item['core:sample_start']}"
        raise ModrecError(f"{place}: {first['loc'][0]}: {first['msg']}, not {first['input']!r}") from error


def _band_hz(item: Mapping[str, Any], tuning: Tuning) -> tuple[float, float]:
    fields = sigmf.AnnotationFields.model_validate(item)
    low, high = fields.freq_lower_edge, fields.freq_upper_edge
    if low is None or high is None or not tuning.sample_rate_hz or not math.isfinite(high - low):
        return 0.0, math.inf
    return (low + high) / 2 - (tuning.center_freq_hz or 0), min(abs(high - low), tuning.sample_rate_hz)


def _numbered(by_segment: list[list[Truth]]) -> list[Truth]:
    """Give one number to transmissions of like label and band. A retune ends a transmitter, as it does a track."""
    numbered, used = list[Truth](), set[int]()
    free = 1 + max((truth.transmitter or 0 for truths in by_segment for truth in truths), default=0)
    for truths in by_segment:
        stated, firsts = dict[int, int](), list[Truth]()
        for truth in truths:
            if truth.transmitter is None:
                number = next((first.transmitter for first in firsts if _are_alike(first, truth)), None)
                if number is None:
                    number, free = free, free + 1
                    firsts.append(replace(truth, transmitter=number))
            elif (number := stated.get(truth.transmitter)) is None:
                number, free = (free, free + 1) if truth.transmitter in used else (truth.transmitter, free)
                stated[truth.transmitter] = number
                used.add(number)
            numbered.append(replace(truth, transmitter=number))
    return numbered


def _are_alike(one: Truth, other: Truth) -> bool:
    """Each band must hold the other's centre."""
    return abs(one.freq_offset_hz - other.freq_offset_hz) <= min(one.bandwidth_hz, other.bandwidth_hz) / 2 and folded(
        canonical(one.label)
    ) == folded(canonical(other.label))
