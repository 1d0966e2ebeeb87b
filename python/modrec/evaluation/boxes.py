"""Boxes around signals, and places for their labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from modrec.evaluation.listing import Kind, Listing, Row
from modrec.evaluation.summary import TrackSummary
from modrec.records.result import Result

_MOST_CHARACTERS = 24
_MARGIN = 1.2  # so that a box does not hide its signal's edges


@dataclass
class Box:
    """From `start` to `stop` in samples, with the label and width of `result`, which is its track's dominant one."""

    row: Row
    result: Result
    start: int
    stop: int
    lowest_centre_hz: float  # as offsets. The two differ where the signal drifts
    highest_centre_hz: float

    @property
    def centre_hz(self) -> float:
        return (self.lowest_centre_hz + self.highest_centre_hz) / 2

    @property
    def width_hz(self) -> float:
        return self.highest_centre_hz - self.lowest_centre_hz + _MARGIN * self.result.bandwidth_hz

    @property
    def is_faint(self) -> bool:
        return self.row.kind is Kind.FAINT_TONES

    @property
    def text(self) -> str:
        label = self.result.label
        short = label if len(label) <= _MOST_CHARACTERS else label[: _MOST_CHARACTERS - 1] + "…"
        return short if self.is_faint else short + self.row.note


class Rectangle(NamedTuple):
    """In pixels, with y running down."""

    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "Rectangle") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )


def joined(results: Iterable[Result], listing: Listing, gap: float) -> list[Box]:
    """Make one box of a track's results that lie within `gap` samples."""
    done, growing = [], dict[TrackSummary, Box]()
    for result in results:
        (row, track), centre_hz = listing.find(result), result.freq_offset_hz
        box = growing.get(track)
        if box and result.sample_start - box.stop <= gap:
            box.stop = result.sample_stop
            box.lowest_centre_hz = min(box.lowest_centre_hz, centre_hz)
            box.highest_centre_hz = max(box.highest_centre_hz, centre_hz)
        else:
            done += [box] if box else []
            growing[track] = Box(row, track.result, result.sample_start, result.sample_stop, centre_hz, centre_hz)
    return [*growing.values(), *done]


def label_places(
    boxes: Sequence[Rectangle], sizes: Sequence[tuple[float, float]], frame: Rectangle
) -> list[Rectangle | None]:
    """Put each label above its box or down along it, in the order given. One that has no free place gets none."""
    places: list[Rectangle | None] = []
    for box, (width, height) in zip(boxes, sizes, strict=True):
        left = max(min((box.left + box.right - width) / 2, frame.right - width), frame.left)
        near = [own for own in places if own and own.left < left + width and left < own.right]
        first, last = max(box.top - height, frame.top), min(max(box.bottom, frame.top), frame.bottom - height)
        tops = sorted(top for top in (first, *(own.bottom + 2 for own in near)) if first <= top <= last)
        tries = (Rectangle(left, top, left + width, top + height) for top in tops)
        places.append(next((own for own in tries if not any(own.meets(other) for other in near)), None))
    return places
