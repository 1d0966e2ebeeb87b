"""A signal as the detector knows it within one window."""

from dataclasses import dataclass, field

from modrec.frontend.activity import Activity
from modrec.frontend.grouping import Group


@dataclass(eq=False)
class Found:
    """A transmitter's band, and when it is on.

    Attributes:
        steady: It shows in the steady spectrum; otherwise it was found as a burst.
        fills: It is a whole shelf of the spectrum, and most often just noise.
        may_be_floor: It could be a receiver's passband, with bursts to be found on it.
        busy: The wide bursts that cross it are probably its own.
        ghosts: Its mirror image, harmonics and splatter.
    """

    group: Group
    activity: Activity
    steady: bool
    fills: bool = False
    may_be_floor: bool = False
    busy: bool = False
    ghosts: list[Group] = field(default_factory=list)

    @property
    def duration(self) -> int:
        return sum(stop - start for start, stop in self.activity.spans)

    @property
    def longest_span(self) -> tuple[int, int]:
        return max(self.activity.spans, key=lambda span: span[1] - span[0])

    def covers(self, start: int, stop: int) -> float:
        """Return the share of a span in which it is on."""
        spans = self.activity.spans
        if stop <= spans[0][0] or start >= spans[-1][1]:
            return 0.0
        return sum(min(b, stop) - max(a, start) for a, b in spans if a < stop and b > start) / (stop - start)
