"""SigMF metadata for a recording that is not SigMF: `FILE.sigmf-meta`, which names the file in `core:dataset`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from modrec.io import sigmf
from modrec.io.recording import Recording
from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning


def path_for(data_path: Path) -> Path:
    is_lone_data = data_path.suffix.lower() == sigmf.DATA
    return sigmf.partner(data_path, sigmf.META) if is_lone_data else Path(f"{data_path}{sigmf.META}")


def tuning_kept_for(data_path: Path) -> Tuning:
    """Return what the sidecar says of the whole file. One that is not sound says nothing, and stops nothing."""
    try:
        _, metadata = _load(data_path)
        first = metadata.in_order()[0]
        is_one_frequency = all(capture.frequency == first.frequency for capture in metadata.captures)
        return Tuning(metadata.about.sample_rate or None, first.frequency if is_one_frequency else None, first.time)
    except (ModrecError, OSError):
        return Tuning()


def document_for(recording: Recording) -> dict[str, Any]:
    """Return the recording's metadata. What a sidecar already says stays, unless a person has now stated otherwise."""
    fresh, path = _described(recording), path_for(recording.data_path)
    if not path.exists():
        return fresh
    document, earlier = _load(recording.data_path)
    about, given = document["global"], recording.given
    is_same_format = earlier.about.sample_format.name == recording.sample_format.name
    if _headers(earlier) != _headers(sigmf.validated(fresh)) or not (is_same_format or recording.is_format_stated):
        raise ModrecError(
            f"{path.name} gives the samples another datatype or other headers; annotate that file, or move it away"
        )
    if not is_same_format:
        about["core:datatype"] = recording.sample_format.name
    if given.sample_rate_hz not in (None, earlier.about.sample_rate):
        about["core:sample_rate"] = given.sample_rate_hz
    _fill(about, fresh["global"])
    document["captures"] = [capture for capture in document.get("captures") or [] if capture is not None]
    fresh_at = {capture["core:sample_start"]: capture for capture in fresh["captures"]}
    for capture, parsed in zip(document["captures"], earlier.captures, strict=True):
        if given.center_freq_hz not in (None, parsed.frequency):
            capture["core:frequency"] = given.center_freq_hz
        _fill(capture, fresh_at.get(parsed.sample_start, {}))
    document["captures"] = document["captures"] or fresh["captures"]
    return document


def _load(data_path: Path) -> tuple[dict[str, Any], sigmf.Metadata]:
    path = path_for(data_path)
    try:
        metadata = sigmf.validated(document := sigmf.load(path))
    except ModrecError as error:
        raise ModrecError(f"{path.name} exists, and does not describe this file: {error}") from error
    if metadata.about.dataset != data_path.name:
        raise ModrecError(f"{path.name} exists, and does not describe this file: its core:dataset names another")
    return document, metadata


def _fill(fields: dict[str, Any], fresh: dict[str, Any]) -> None:
    fields |= {key: value for key, value in fresh.items() if fields.get(key) is None}


def _headers(metadata: sigmf.Metadata) -> dict[int, int]:
    origin = metadata.origin
    return {item.sample_start - origin: item.header_bytes for item in metadata.captures if item.header_bytes}


def _described(recording: Recording) -> dict[str, Any]:
    sample_format = recording.sample_format
    if obstacle := _beyond_sigmf(recording):
        raise ModrecError(f"SigMF has no {obstacle}, so it cannot be annotated")
    captures: list[tuple[int, Tuning]] = []
    headers, tuning, position, end = [], Tuning(), 0, 0
    for extent in recording.extents:
        earlier = replace(tuning, time=None)
        tuning, count = earlier.overridden(extent.tuning or earlier), extent.num_bytes // sample_format.sample_bytes
        if not captures or extent.offset != end or tuning != earlier:
            captures.append((position, tuning))
            headers.append(extent.offset - end)
        position, end = position + count, extent.offset + count * sample_format.sample_bytes
    left = recording.data_path.stat().st_size - end
    document = sigmf.described(
        sample_format.name, captures, dataset=recording.data_path.name, trailing_bytes=left or None
    )
    for capture, header in zip(document["captures"], headers, strict=True):
        capture |= sigmf.core(header_bytes=header or None)
    return document


def _beyond_sigmf(recording: Recording) -> str | None:
    sample_format = recording.sample_format
    if sample_format.bits == 24:
        return "type for 24-bit samples"
    if (sample_format.kind, sample_format.bits) == ("f", 16):
        return "type for 16-bit floats"
    if sample_format.doubled:
        return "type for one real signal stored twice over as stereo"
    if recording.is_planar:
        return "type for an array that holds all of I and then all of Q"
    if len({tuning.sample_rate_hz for _, _, tuning in recording.segments()}) > 1:
        return "field for a sample rate that changes"
    return None
