"""SigMF pairs and archives. Only the fields that locate and describe the samples are checked."""

import json
import logging
import tarfile
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError, field_validator, model_validator

from modrec.io.formats import SampleFormat
from modrec.io.recording import Annotation, Extent, Recording
from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning

log = logging.getLogger(__name__)

META, DATA, ARCHIVE = ".sigmf-meta", ".sigmf-data", ".sigmf"
MOST_METADATA_BYTES = 1 << 27


@dataclass(frozen=True)
class SigmfRecording(Recording):
    """`annotation_items` holds the JSON of each of `annotations`, and `extensions` the names that are declared."""

    annotation_items: tuple[dict[str, Any], ...] = ()
    extensions: tuple[str, ...] = ()


class _Fields(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        """Writers put null, NaN or an empty string in optional fields that they have no value for."""
        if not isinstance(fields, dict):
            return fields
        return {key: value for key, value in fields.items() if value not in (None, "") and value == value}


class _Core(_Fields):
    model_config = ConfigDict(alias_generator=lambda name: f"core:{name}", coerce_numbers_to_str=True)


class _Global(_Core):
    datatype: str
    sample_rate: float | None = None
    num_channels: int = 1
    dataset: str | None = None
    trailing_bytes: NonNegativeInt = 0
    offset: NonNegativeInt = 0
    extensions: Any = None

    @property
    def sample_format(self) -> SampleFormat:
        return SampleFormat.parse(self.datatype.strip())


class _Capture(_Core):
    sample_start: NonNegativeInt = 0
    header_bytes: NonNegativeInt = 0
    frequency: float | None = None
    time: datetime | None = Field(None, validation_alias="core:datetime")

    @field_validator("time", mode="wrap")
    @classmethod
    def _if_readable(cls, value: Any, read: Callable[[Any], datetime | None]) -> datetime | None:
        try:
            time = Tuning(time=read(value)).time
            return time and time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
        except ValueError:
            log.warning("%r is not a time in ISO 8601, and is left out", value)
            return None


class AnnotationFields(_Core):
    sample_start: NonNegativeInt
    sample_count: NonNegativeInt | None = None
    label: str | None = None
    freq_lower_edge: float | None = None
    freq_upper_edge: float | None = None


class Metadata(_Fields):
    about: _Global = Field(alias="global")
    captures: list[_Capture] = []
    annotations: list[Any] = []  # checked one by one, since a flaw in them need not keep the samples from being read

    @field_validator("captures", "annotations", mode="before")
    @classmethod
    def _without_null_items(cls, items: Any) -> Any:
        return [item for item in items if item is not None] if isinstance(items, list) else items

    def in_order(self) -> list[_Capture]:
        """Return the captures by their first sample. There is always one."""
        return sorted(self.captures, key=lambda capture: capture.sample_start) or [_Capture.model_validate({})]

    @property
    def origin(self) -> int:
        """SigMF counts samples both from `core:offset` and from the file's start. The captures show which."""
        offset = self.about.offset
        return offset if all(capture.sample_start >= offset for capture in self.captures) else 0


def core(**fields: Any) -> dict[str, Any]:
    return {f"core:{key}": value for key, value in fields.items() if value is not None}


def described(datatype: str, captures: Sequence[tuple[int, Tuning]], **more: Any) -> dict[str, Any]:
    """Return new metadata. Each capture is a first sample and its tuning, and `more` holds global core fields."""
    entries = []
    for start, tuning in captures:
        time = tuning.time and tuning.time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        entries.append(core(sample_start=start, frequency=tuning.center_freq_hz, datetime=time))
    about = core(datatype=datatype, version="1.2.0", sample_rate=captures[0][1].sample_rate_hz, **more)
    return {"global": about, "captures": entries, "annotations": []}


def edges(band_hz: tuple[float, float]) -> dict[str, Any]:
    """`band_hz` is a centre and a width."""
    low, high = (round(band_hz[0] + side * band_hz[1] / 2, 3) for side in (-1, 1))
    return core(freq_lower_edge=low, freq_upper_edge=high)


def annotation(label: str, start: int, count: int, band_hz: tuple[float, float] | None, **more: Any) -> dict[str, Any]:
    return (
        core(sample_start=start, sample_count=count, label=label) | (edges(band_hz) if band_hz else {}) | core(**more)
    )


def partner(path: Path, suffix: str) -> Path:
    """Return a pair's file with that suffix, which is in capitals if the given one's is."""
    return (
        path if path.suffix.lower() == suffix else path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)
    )


def open_sigmf(path: Path) -> Recording:
    """Open an archive, or either file of a pair."""
    if path.suffix.lower() == ARCHIVE:
        return _open_archive(path)
    metadata = validated(load(partner(path, META)))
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
            return _recording(validated(_load(file, metas[0].size)), path, datas[0].offset_data, datas[0].size)
    except tarfile.TarError as error:
        raise ModrecError(f"it is not a whole, uncompressed SigMF archive: {error}") from error


def load(path: Path) -> Any:
    """Return a metadata file's JSON, as it was written."""
    with path.open("rb") as file:
        return _load(file, path.stat().st_size)


def _load(file: IO[bytes], size: int) -> Any:
    if size > MOST_METADATA_BYTES:
        raise ModrecError(f"the SigMF metadata has {size >> 20} MB; the limit is {MOST_METADATA_BYTES >> 20}")
    try:
        return json.loads(file.read(size))
    except (ValueError, RecursionError) as error:
        raise ModrecError(f"the SigMF metadata is not JSON: {error}") from error


def validated(document: Any) -> Metadata:
    try:
        return Metadata.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise ModrecError(f"SigMF metadata: {' '.join(map(str, first['loc']))}: {first['msg']}") from error


def _recording(metadata: Metadata, data_path: Path, offset: int, size: int) -> Recording:
    about = metadata.about
    if about.num_channels != 1:
        raise ModrecError(f"the recording has {about.num_channels} channels; only one can be read")
    sample_format, captures, origin = about.sample_format, metadata.in_order(), metadata.origin
    starts = [0, *(capture.sample_start - origin for capture in captures[1:])]
    end, extents = offset + size - about.trailing_bytes, []
    for capture, start, stop in zip(captures, starts, [*starts[1:], starts[-1] + size], strict=True):
        offset += capture.header_bytes
        num_bytes = max(min((stop - start) * sample_format.sample_bytes, end - offset), 0)
        extents.append(Extent(offset, num_bytes, Tuning(about.sample_rate or None, capture.frequency, capture.time)))
        offset += num_bytes
    bounds = list(accumulate((extent.num_bytes // sample_format.sample_bytes for extent in extents), initial=0))
    if starts[-1] > bounds[-1]:
        log.warning(
            "%s is cut short: it has %d samples, but a capture begins at %d", data_path.name, bounds[-1], starts[-1]
        )
    pairs = zip(pairwise(captures), bounds[1:], strict=False)
    retunes = [*(bound for (one, other), bound in pairs if one.frequency != other.frequency), bounds[-1]]
    kept = [
        (found, item) for item in metadata.annotations if (found := _annotation(item, origin, extents, bounds, retunes))
    ]
    declared = about.extensions if isinstance(about.extensions, list) else []
    return SigmfRecording(
        data_path,
        sample_format,
        extents,
        tuple(found for found, _ in kept),
        annotation_items=tuple(item for _, item in kept),
        extensions=tuple(str(entry.get("name")) for entry in declared if isinstance(entry, dict)),
    )


def _annotation(
    item: Any, origin: int, extents: list[Extent], bounds: list[int], retunes: list[int]
) -> Annotation | None:
    """Return an annotation, cut where the frequency changes. One with no count lasts to the end of its capture."""
    try:
        found = AnnotationFields.model_validate(item)
    except ValidationError as error:
        first = error.errors()[0]
        log.warning("an annotation is left out: %s: %s", " ".join(map(str, first["loc"])), first["msg"])
        return None
    start = found.sample_start - origin
    if not 0 <= start < bounds[-1]:
        return None
    capture = bisect_right(bounds, start) - 1
    stop = bounds[capture + 1] if found.sample_count is None else start + found.sample_count
    stop, tuning = min(stop, retunes[bisect_right(retunes, start)]), extents[capture].tuning or Tuning()
    band, low, high = None, found.freq_lower_edge, found.freq_upper_edge
    if tuning.sample_rate_hz and low is not None and high is not None and 0 < high - low < tuning.sample_rate_hz:
        centre = ((low + high) / 2 - (tuning.center_freq_hz or 0)) / tuning.sample_rate_hz
        if abs(centre) > 0.5:
            log.warning("an annotation is left out: %g to %g Hz lies outside the recording's band", low, high)
            return None
        band = centre, (high - low) / tuning.sample_rate_hz
    label = " ".join((found.label or "").split())  # a stray space must not make a class of its own
    return Annotation(label, start, stop - start, band)
