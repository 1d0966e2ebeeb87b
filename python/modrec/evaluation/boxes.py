"""Boxes around signals, and places for their labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from modrec.records.result import Result

_MOST_CHARACTERS = 24


@dataclass(frozen=True)
class Box:
    """From `start` to `stop` in samples, with the band and label of its latest result."""

    result: Result
    start: int
    stop: int

    @property
    def text(self) -> str:
        label = self.result.label
        return label if len(label) <= _MOST_CHARACTERS else label[: _MOST_CHARACTERS - 1] + "…"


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


def is_faint(result: Result, shown_hz: float) -> bool:
    """Tell whether a signal is too narrow and weak to see in a picture this wide. Most such are a receiver's spurs."""
    share = result.bandwidth_hz / (shown_hz / 200)
    return share < 1 and share * 10 ** (result.snr_db / 10) < 8


def joined(results: Iterable[Result], gap: float) -> list[Box]:
    """Make one box of a track's results that have the same label and lie within `gap` samples."""
    done, growing = [], dict[int, Box]()
    for result in results:
        box = growing.get(result.track)
        if box and box.result.label == result.label and result.sample_start - box.stop <= gap:
            growing[result.track] = replace(box, result=result, stop=result.sample_stop)
        else:
            done += [box] if box else []
            growing[result.track] = Box(result, result.sample_start, result.sample_stop)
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
