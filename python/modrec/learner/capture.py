"""A labelled capture, and its form on disk: a folder with a SigMF pair."""

import hashlib
import json
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from modrec.io.annotating import annotation, described
from modrec.io.outputs import whole
from modrec.records.errors import ModrecError
from modrec.records.labels import NOISE, UNKNOWN
from modrec.records.settings import Settings
from modrec.records.tuning import Tuning

MOST_SAMPLES = 1 << 22
MOST_CHARACTERS = 200
META, _DATA = "capture.sigmf-meta", "capture.sigmf-data"
LabelKind = Literal["mode", "system"]


def checked_label(label: str) -> str:
    """Return a label as it is stored: the same text, however its accents were typed."""
    label = unicodedata.normalize("NFC", label).strip()
    if not 0 < len(label) <= MOST_CHARACTERS or any(
        unicodedata.category(own) in ("Cc", "Cs", "Zl", "Zp") for own in label
    ):
        raise ModrecError(f"the label is {label[:40]!r}; it must be 1 to {MOST_CHARACTERS} printable characters")
    if label.lower() in (UNKNOWN, NOISE):
        raise ModrecError(f"{label!r} is one of the classifier's own answers, and cannot be taught")
    return label


class About(Settings):
    """What a capture is of.

    Attributes:
        band: The lowest and highest frequency of the signal, in cycles a sample. Without it, the strongest is meant.
        kind: None leaves it to the learner.
        force: Learn it although it contradicts an earlier label.
    """

    label: str
    sample_rate_hz: float | None = None
    center_freq_hz: float | None = None
    band: tuple[float, float] | None = None
    real: bool = False
    kind: LabelKind | None = None
    force: bool = False
    time: float = Field(default=0, ge=0)  # when it was labelled, in seconds since 1970, which orders the lessons

    _label = field_validator("label")(checked_label)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        Tuning(self.sample_rate_hz, self.center_freq_hz)  # which holds the limits
        if self.band and not -1 <= self.band[0] < self.band[1] <= 1:
            raise ValueError(f"band is {self.band}; it must rise, and lie within the sampled band")
        return self


@dataclass(frozen=True)
class Capture:
    about: About
    samples: np.ndarray

    @classmethod
    def of_bytes(cls, about: About, data: bytes | memoryview) -> "Capture":
        kind = np.dtype("<f4" if about.real else "<c8")
        if len(data) % kind.itemsize or not 0 < len(data) // kind.itemsize <= MOST_SAMPLES:
            raise ModrecError(
                f"the capture has {len(data)} bytes; it must be 1 to {MOST_SAMPLES} whole {kind.name} samples"
            )
        if not np.isfinite(samples := np.frombuffer(data, kind)).all():
            raise ModrecError("the capture holds NaN or infinity")
        return cls(about, samples)

    @cached_property
    def data(self) -> bytes:
        return self.samples.astype("<f4" if self.about.real else "<c8").tobytes()

    @cached_property
    def id(self) -> str:
        """The same for a resend. Its first half stands for the signal alone, whatever it is called."""
        signal = hashlib.sha256(self.about.model_dump_json(include={"band", "real"}).encode() + self.data)
        lesson = hashlib.sha256(self.about.model_dump_json(exclude={"time"}).encode())
        return f"{signal.hexdigest()[:16]}-{lesson.hexdigest()[:8]}"

    def save(self, folder: Path, more: dict[str, str] | None = None) -> None:
        """Write a new folder, durably, whole or not at all."""
        about, band_hz = self.about, None
        if about.band and (rate_hz := about.sample_rate_hz):
            band_hz = (
                (about.center_freq_hz or 0) + sum(about.band) / 2 * rate_hz,
                (about.band[1] - about.band[0]) * rate_hz,
            )
        tuning, extension = (
            Tuning(about.sample_rate_hz, about.center_freq_hz),
            {"name": "modrec", "version": "1.0.0", "optional": True},
        )
        metadata = described("rf32_le" if about.real else "cf32_le", [(0, tuning)], extensions=[extension])
        metadata["global"]["modrec:about"] = about.model_dump()
        metadata["annotations"].append(annotation(about.label, 0, len(self.samples), band_hz))
        with whole(folder) as partial:
            partial.mkdir()
            (partial / _DATA).write_bytes(self.data)
            for name, text in {META: json.dumps(metadata, indent=2), **(more or {})}.items():
                (partial / name).write_text(text)

    @classmethod
    def load(cls, folder: Path) -> "Capture":
        return cls.of_bytes(about_in(folder), (folder / _DATA).read_bytes())


def about_in(folder: Path) -> About:
    try:
        return About.of(**json.loads((folder / META).read_bytes())["global"]["modrec:about"])
    except (ValueError, KeyError, TypeError) as error:
        raise ModrecError(f"the capture {folder} is damaged: {error}") from error
