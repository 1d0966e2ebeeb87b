"""Writes results into SigMF metadata. The samples are never touched."""

import json
import shutil
from collections.abc import Sequence
from datetime import UTC
from pathlib import Path
from typing import Any

from modrec.io import sigmf
from modrec.io.outputs import whole
from modrec.io.recording import Recording
from modrec.records.errors import ModrecError
from modrec.records.result import Result
from modrec.records.tuning import Tuning

GENERATOR = "gr-modrec"


def described(datatype: str, captures: Sequence[tuple[int, Tuning]], **more: Any) -> dict[str, Any]:
    """Return new metadata. Each capture is a first sample and its tuning, and `more` holds global core fields."""
    entries = []
    for start, tuning in captures:
        time = tuning.time and tuning.time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        entries.append(_core(sample_start=start, frequency=tuning.center_freq_hz, datetime=time))
    about = _core(datatype=datatype, version="1.2.0", sample_rate=captures[0][1].sample_rate_hz, **more)
    return {"global": about, "captures": entries, "annotations": []}


def _core(**fields: Any) -> dict[str, Any]:
    return {f"core:{key}": value for key, value in fields.items() if value is not None}


def annotation(label: str, start: int, count: int, band_hz: tuple[float, float] | None, **more: Any) -> dict[str, Any]:
    """`band_hz` is a centre and a width."""
    low, high = (round(band_hz[0] + side * band_hz[1] / 2, 3) for side in (-1, 1)) if band_hz else (None, None)
    return _core(sample_start=start, sample_count=count, label=label, freq_lower_edge=low, freq_upper_edge=high, **more)


def _about_a_bare_file(recording: Recording) -> dict[str, Any]:
    sample_format = recording.sample_format
    if sample_format.bits == 24 or sample_format.doubled:
        kind = "24-bit samples" if sample_format.bits == 24 else "one real signal stored twice over as stereo"
        raise ModrecError(f"SigMF has no type for {kind}, so it cannot be annotated")
    captures, headers, position, end = [], [], 0, 0
    for extent in recording.extents:
        count = extent.num_bytes // sample_format.sample_bytes
        captures.append((position, extent.tuning or Tuning(center_freq_hz=recording.tuning.center_freq_hz)))
        headers.append(extent.offset - end)
        position, end = position + count, extent.offset + count * sample_format.sample_bytes
    left = recording.data_path.stat().st_size - end
    metadata = described(sample_format.name, captures, dataset=recording.data_path.name, trailing_bytes=left or None)
    for capture, header in zip(metadata["captures"], headers, strict=True):
        capture |= _core(header_bytes=header or None)
    return metadata


class Annotator:
    """Made before the recording is classified, so that one that cannot be annotated is refused at once."""

    def __init__(self, file: Path, recording: Recording) -> None:
        suffix, self._recording = file.suffix.lower(), recording
        if suffix == sigmf.ARCHIVE:
            raise ModrecError("an archive cannot be annotated without rewriting its samples; unpack it first")
        is_pair = suffix in (sigmf.META, sigmf.DATA)
        self.path = sigmf.partner(file, sigmf.META) if is_pair else Path(f"{file}{sigmf.META}")
        self._is_its_own = is_pair and self.path.exists()
        self._metadata()

    def _metadata(self) -> dict[str, Any]:
        if self._is_its_own:
            return json.loads(self.path.read_bytes())
        fresh = _about_a_bare_file(self._recording)
        if not self.path.exists():
            return fresh
        try:
            earlier = json.loads(self.path.read_bytes())
            if earlier["global"]["core:dataset"] != self._recording.data_path.name:
                raise KeyError("core:dataset")
        except (ValueError, KeyError, TypeError) as error:
            raise ModrecError(f"{self.path.name} exists, and does not describe this file") from error
        if self._recording.tuning != sigmf.open_sigmf(self.path).tuning:
            earlier["captures"] = fresh["captures"]
        return earlier | {"global": earlier["global"] | fresh["global"]}

    def write(self, results: Sequence[Result]) -> None:
        """Replace our own earlier annotations, and keep everything else."""
        metadata, has_rate = self._metadata(), bool(self._recording.tuning.sample_rate_hz)
        origin = sigmf.origin_of(
            metadata["global"].get("core:offset", 0),
            [own.get("core:sample_start", 0) for own in metadata.get("captures", [])],
        )
        kept = [
            own
            for own in metadata.get("annotations", [])
            if not (isinstance(own, dict) and own.get("core:generator") == GENERATOR)
        ]
        for result in sorted(results, key=lambda result: (result.sample_start, result.freq_offset_hz)):
            centre_hz = result.freq_offset_hz if result.freq_hz is None else result.freq_hz
            comment = (
                f"{result.confidence:.0%} sure, {result.snr_db:.0f} dB, family {result.family}, model {result.model}"
            )
            band_hz = (centre_hz, result.bandwidth_hz) if has_rate else None
            kept.append(
                annotation(
                    result.label,
                    origin + result.sample_start,
                    result.sample_count,
                    band_hz,
                    comment=comment,
                    generator=GENERATOR,
                )
            )
        metadata["annotations"] = sorted(
            kept,
            key=lambda own: (
                start if isinstance(own, dict) and isinstance(start := own.get("core:sample_start"), int) else 0
            ),
        )
        with whole(target := self.path.resolve(), overwrite=True) as partial:
            partial.write_text(json.dumps(metadata, indent=2, ensure_ascii=False) + "\n", "utf-8")
            if target.exists():
                shutil.copymode(target, partial)
