"""SigMF pairs and archives. Only the fields that locate and describe the samples are checked."""

import json
import logging
import tarfile
from bisect import bisect_right
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError, field_validator

from modrec.io.formats import SampleFormat
from modrec.io.recording import Annotation, Extent, Recording
from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning

log = logging.getLogger(__name__)

META, DATA, ARCHIVE = ".sigmf-meta", ".sigmf-data", ".sigmf"
MOST_METADATA_BYTES = 1 << 27


class _Core(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: f"core:{name}")


class _Global(_Core):
    datatype: str
    sample_rate: float | None = None
    num_channels: int = 1
    dataset: str | None = None
    trailing_bytes: NonNegativeInt = 0
    offset: NonNegativeInt = 0


class _Capture(_Core):
    sample_start: NonNegativeInt = 0
    header_bytes: NonNegativeInt = 0
    frequency: float | None = None
    time: datetime | None = Field(None, validation_alias="core:datetime")

    @field_validator("time", mode="wrap")
    @classmethod
    def _if_readable(cls, value: Any, read: Callable[[Any], datetime | None]) -> datetime | None:
        try:
            return Tuning(time=read(value)).time
        except ValueError:
            log.warning("%r is not a time in ISO 8601, and is left out", value)
            return None


class _Annotation(_Core):
    sample_start: NonNegativeInt
    sample_count: NonNegativeInt | None = None
    label: str | None = None
    freq_lower_edge: float | None = None
    freq_upper_edge: float | None = None


class _Metadata(BaseModel):
    about: _Global = Field(alias="global")
    captures: list[_Capture] = []
    annotations: list[Any] = []  # checked one by one, since a flaw in them need not keep the samples from being read


def partner(path: Path, suffix: str) -> Path:
    """Return a pair's file with that suffix, which is in capitals if the given one's is."""
    return (
        path if path.suffix.lower() == suffix else path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)
    )


def open_sigmf(path: Path) -> Recording:
    """Open an archive, or either file of a pair."""
    if path.suffix.lower() == ARCHIVE:
        return _open_archive(path)
    with partner(path, META).open("rb") as file:
        metadata = _parse(file, partner(path, META).stat().st_size)
    data_path = path.parent / Path(metadata.about.dataset).name if metadata.about.dataset else partner(path, DATA)
    if not data_path.is_file():
        raise ModrecError(f"{data_path.name}: No such file")
    return _recording(metadata, data_path, 0, data_path.stat().st_size)


def _open_archive(path: Path) -> Recording:
    try:
        with tarfile.open(path, "r:") as archive:
            files = [own for own in archive if own.isfile() and not Path(own.name).name.startswith("._")]  # macOS's
            metas, datas = ([own for own in files if own.name.lower().endswith(suffix)] for suffix in (META, DATA))
            if len(metas) != 1 or len(datas) != 1:
                raise ModrecError(f"the archive holds {len(datas)} recordings; unpack it and name the ones to read")
            file = archive.extractfile(metas[0])
            assert file is not None
            return _recording(_parse(file, metas[0].size), path, datas[0].offset_data, datas[0].size)
    except tarfile.TarError as error:
        raise ModrecError(f"it is not a whole, uncompressed SigMF archive: {error}") from error


def _parse(file: IO[bytes], size: int) -> _Metadata:
    if size > MOST_METADATA_BYTES:
        raise ModrecError(f"the SigMF metadata has {size >> 20} MB; the limit is {MOST_METADATA_BYTES >> 20}")
    try:
        return _Metadata.model_validate(json.loads(file.read(size)))
    except ValidationError as error:
        first = error.errors()[0]
        raise ModrecError(f"SigMF metadata: {' '.join(map(str, first['loc']))}: {first['msg']}") from error
    except (ValueError, RecursionError) as error:
        raise ModrecError(f"the SigMF metadata is not JSON: {error}") from error


def origin_of(offset: int, capture_starts: list[int]) -> int:
    """The specification counts samples both from `core:offset` and from the file's start. The captures show which."""
    return offset if min(capture_starts, default=offset) >= offset else 0


def _recording(metadata: _Metadata, data_path: Path, offset: int, size: int) -> Recording:
    about = metadata.about
    if about.num_channels != 1:
        raise ModrecError(f"the recording has {about.num_channels} channels; only one can be read")
    sample_format = SampleFormat.parse(about.datatype)
    captures = sorted(metadata.captures, key=lambda capture: capture.sample_start) or [_Capture.model_validate({})]
    origin = origin_of(about.offset, [capture.sample_start for capture in captures])
    starts = [0, *(capture.sample_start - origin for capture in captures[1:])]
    end, extents = offset + size - about.trailing_bytes, []
    for capture, start, stop in zip(captures, starts, [*starts[1:], starts[-1] + size], strict=True):
        offset += capture.header_bytes
        num_bytes = max(min((stop - start) * sample_format.sample_bytes, end - offset), 0)
        time = capture.time and capture.time.replace(tzinfo=capture.time.tzinfo or UTC)
        extents.append(Extent(offset, num_bytes, Tuning(about.sample_rate or None, capture.frequency, time)))
        offset += num_bytes
    edges = list(accumulate((extent.num_bytes // sample_format.sample_bytes for extent in extents), initial=0))
    if starts[-1] > edges[-1]:
        log.warning(
            "%s is cut short: it has %d samples, but a capture begins at %d", data_path.name, edges[-1], starts[-1]
        )
    annotations = (_annotation(item, origin, extents, edges) for item in metadata.annotations)
    return Recording(data_path, sample_format, extents, tuple(filter(None, annotations)))


def _annotation(item: Any, origin: int, extents: list[Extent], edges: list[int]) -> Annotation | None:
    """Return an annotation, cut to its capture. One with no count lasts to the end of that."""
    try:
        found = _Annotation.model_validate(item)
    except ValidationError as error:
        first = error.errors()[0]
        log.warning("an annotation is left out: %s: %s", " ".join(map(str, first["loc"])), first["msg"])
        return None
    start = found.sample_start - origin
    if not 0 <= start < edges[-1]:
        return None
    capture = bisect_right(edges, start) - 1
    count, tuning = edges[capture + 1] - start, extents[capture].tuning or Tuning()
    band, low, high = None, found.freq_lower_edge, found.freq_upper_edge
    if tuning.sample_rate_hz and low is not None and high is not None and 0 < high - low < tuning.sample_rate_hz:
        centre = ((low + high) / 2 - (tuning.center_freq_hz or 0)) / tuning.sample_rate_hz
        if abs(centre) > 0.5:
            log.warning("an annotation is left out: %g to %g Hz lies outside the recording's band", low, high)
            return None
        band = centre, (high - low) / tuning.sample_rate_hz
    return Annotation(
        found.label or "", start, count if found.sample_count is None else min(found.sample_count, count), band
    )
