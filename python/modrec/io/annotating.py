"""Writes results into SigMF metadata. The samples are never touched, and nothing that a person wrote is lost."""

import json
import logging
import re
import shutil
import uuid
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import Any

from pydantic import ValidationError

from modrec.io import sidecar, sigmf
from modrec.io.outputs import whole
from modrec.io.recording import Recording
from modrec.io.sigmf import annotation, described
from modrec.records.errors import ModrecError
from modrec.records.result import Result

__all__ = ["GENERATOR", "Annotator", "annotation", "described"]

log = logging.getLogger(__name__)

GENERATOR = "gr-modrec"
MOST_ANNOTATIONS = 100_000  # about 40 MB
_COMMENT = re.compile(r"\d+% sure, \S+ dB, family \S+, model [^\s,]+")
_KEYS = set(annotation("", 0, 0, (0, 0), comment="", generator=""))


@dataclass(frozen=True)
class _Box:
    """A span of samples, and a centre and a width in hertz where they are known."""

    label: str | None
    start: int
    stop: int
    band_hz: tuple[float, float] | None

    @classmethod
    def of(cls, item: Any) -> "_Box | None":
        try:
            fields = sigmf.AnnotationFields.model_validate(item)
        except ValidationError:
            return None
        low, high, start = fields.freq_lower_edge, fields.freq_upper_edge, fields.sample_start
        band_hz = None if low is None or high is None else ((low + high) / 2, high - low)
        return cls(fields.label, start, start + (fields.sample_count or 0), band_hz)

    def covers(self, other: "_Box") -> bool:
        """Tell whether this marks the same signal as `other`, for more than half of that one's time."""
        if 2 * (min(self.stop, other.stop) - max(self.start, other.start)) <= other.stop - other.start:
            return False
        ours, theirs = self.band_hz, other.band_hz
        return not ours or not theirs or abs(ours[0] - theirs[0]) <= min(ours[1], theirs[1]) / 2


class _Boxes:
    """Finds the boxes that overlap a span of time without looking at each."""

    def __init__(self, items: Sequence[Any]) -> None:
        self._boxes = sorted(filter(None, map(_Box.of, items)), key=lambda box: box.start)
        self._starts = [box.start for box in self._boxes]
        self._reaches = list(accumulate((box.stop for box in self._boxes), max))

    def covering(self, item: Any) -> Iterator[_Box]:
        if self._boxes and (box := _Box.of(item)):
            nearby = range(bisect_right(self._reaches, box.start), bisect_left(self._starts, box.stop))
            yield from (self._boxes[index] for index in nearby if self._boxes[index].covers(box))


class _Axes:
    """The metadata's own sample numbers and frequencies, which `--rate` and `--center` may have overridden."""

    def __init__(self, document: dict[str, Any]) -> None:
        metadata = sigmf.validated(document)
        self.origin, self.rate_hz, self._captures = metadata.origin, metadata.about.sample_rate, metadata.in_order()
        self._starts = [capture.sample_start for capture in self._captures]

    def centre_hz(self, sample: int) -> float:
        return self._captures[max(bisect_right(self._starts, sample) - 1, 0)].frequency or 0.0


class Annotator:
    """Made before the recording is classified, so that one that cannot be annotated is refused at once."""

    def __init__(self, file: Path, recording: Recording) -> None:
        suffix, self._recording = file.suffix.lower(), recording
        if suffix == sigmf.ARCHIVE:
            raise ModrecError("an archive cannot be annotated without rewriting its samples; unpack it first")
        self._is_sigmf = suffix in (sigmf.META, sigmf.DATA) and sigmf.partner(file, sigmf.META).exists()
        self.path = sigmf.partner(file, sigmf.META) if self._is_sigmf else sidecar.path_for(recording.data_path)
        self._document()

    def _document(self) -> dict[str, Any]:
        return sigmf.load(self.path) if self._is_sigmf else sidecar.document_for(self._recording)

    def write(self, results: Sequence[Result]) -> None:
        """Replace our own annotations that nobody has edited, and keep everything else."""
        document = self._document()
        axes, kept = _Axes(document), [item for item in document.get("annotations") or [] if not _is_unedited(item)]
        if kept and not self._is_sigmf:
            _follow_retuning(kept, _Axes(sigmf.load(self.path)), axes)
        most = MOST_ANNOTATIONS
        while True:
            groups = _grouped(results, most)
            document["annotations"] = _merged(kept, [self._annotation(group, axes) for group in groups])
            # A lone surrogate, as in a file name that is not UTF-8, becomes its JSON escape.
            text = (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
            if len(text) <= sigmf.MOST_METADATA_BYTES:
                break
            if len(groups) > most or not most:
                raise ModrecError(
                    f"{self.path.name} would pass the limit of {sigmf.MOST_METADATA_BYTES >> 20} MB, so it is not"
                    " written; --json prints every result"
                )
            most = len(groups) // 2
        if len(groups) < len(results):
            log.info("%s: %d results are joined into %d annotations", self.path.name, len(results), len(groups))
        with whole(target := self.path.resolve(), overwrite=True) as partial:
            partial.write_bytes(text)
            if target.exists():
                shutil.copymode(target, partial)

    def _annotation(self, group: Sequence[Result], axes: _Axes) -> dict[str, Any]:
        """Several results get their commonest label, and the median figures of those that have it."""
        label, count = Counter(result.label for result in group).most_common(1)[0]
        agreeing = [result for result in group if result.label == label]
        confidence, snr_db, offset_hz, width_hz = (
            median(getattr(result, key) for result in agreeing)
            for key in ("confidence", "snr_db", "freq_offset_hz", "bandwidth_hz")
        )
        comment = f"{confidence:.0%} sure, {snr_db:.0f} dB, family {agreeing[0].family}, model {agreeing[0].model}"
        if len(group) > 1:
            comment += f", in {count} of {len(group)} results"
        start, stop = (axes.origin + at for at in (group[0].sample_start, max(item.sample_stop for item in group)))
        band_hz = None
        if rate_hz := self._recording.tuning.sample_rate_hz:
            scale = (axes.rate_hz or rate_hz) / rate_hz
            band_hz = axes.centre_hz(start) + offset_hz * scale, width_hz * scale
        item = annotation(label, start, stop - start, band_hz, comment=comment, generator=GENERATOR)
        return item | {"core:uuid": _digest(item)}


def _grouped(results: Sequence[Result], most: int) -> list[list[Result]]:
    """Join each track's results in twos, fours, ... until there are `most` groups at most, or one for each track."""
    tracks = defaultdict(list)
    for result in sorted(results, key=lambda result: (result.sample_start, result.freq_offset_hz)):
        tracks[result.track].append(result)
    size = 1
    while sum(-(-len(track) // size) for track in tracks.values()) > max(most, len(tracks)):
        size *= 2
    return [track[first : first + size] for track in tracks.values() for first in range(0, len(track), size)]


def _digest(item: dict[str, Any]) -> str:
    """Return a UUID made from the other fields, which shows later whether any was edited. Viewers write 1.0 as 1."""
    fields = {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in item.items()
        if key != "core:uuid" and value is not None
    }
    return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(fields, sort_keys=True)))


def is_our_guess(item: Any) -> bool:
    """Tell whether `classify --annotate` wrote this, and nothing shows that a person has edited it since."""
    if item.get("core:uuid"):
        return _is_unedited(item)
    return _began_as_ours(item) and bool(_COMMENT.match(str(item.get("core:comment"))))


def _began_as_ours(item: Any) -> bool:
    return isinstance(item, dict) and (
        item.get("core:generator") == GENERATOR or bool(_COMMENT.match(str(item.get("core:comment"))))
    )


def _is_unedited(item: Any) -> bool:
    return _began_as_ours(item) and item.get("core:uuid") == _digest(item)


def _is_confirmed(item: Any, new: _Boxes) -> bool:
    """One of ours that has no UUID may have been edited, so it gives way only to a result with the same label."""
    return (
        _began_as_ours(item)
        and item.keys() <= _KEYS
        and ("core:comment" not in item or bool(_COMMENT.fullmatch(str(item["core:comment"]))))
        and any(box.label == item.get("core:label") for box in new.covering(item))
    )


def _merged(kept: list[Any], new: list[dict[str, Any]]) -> list[Any]:
    """Return both in order of time, without the new ones whose signal a person has already corrected."""
    if any(map(_began_as_ours, kept)):
        boxes = _Boxes(new)
        kept = [item for item in kept if not _is_confirmed(item, boxes)]
    corrected = _Boxes([item for item in kept if _began_as_ours(item)])
    placed = [(box.start if (box := _Box.of(item)) else 0, item) for item in kept]
    placed += [(item["core:sample_start"], item) for item in new if not any(corrected.covering(item))]
    return [item for _, item in sorted(placed, key=lambda pair: pair[0])]


def _follow_retuning(kept: list[Any], before: _Axes, after: _Axes) -> None:
    """Where a sidecar has been given a new rate or centre, keep the boxes that we drew on their signals."""
    for item in filter(_began_as_ours, kept):
        if not (box := _Box.of(item)) or not box.band_hz or not before.rate_hz or not after.rate_hz:
            continue
        offset_hz, scale = box.band_hz[0] - before.centre_hz(box.start), after.rate_hz / before.rate_hz
        has_moved = scale != 1 or before.centre_hz(box.start) != after.centre_hz(box.start)
        if has_moved and abs(offset_hz) <= before.rate_hz / 2:
            item |= sigmf.edges((after.centre_hz(box.start) + offset_hz * scale, box.band_hz[1] * scale))
