"""What the detector hands on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from modrec.dsp.band import Band

WHOLE_BAND = Band(0, 1)
NEVER = 1 << 62  # the stop of a signal that is still on


class Evidence(NamedTuple):
    """How a spectrogram showed a detection. All but the network's probability are logarithms of ratios of power."""

    score: float = 0.0
    over_all: float = 0.0  # over that of the whole band
    over_mirror: float = 0.0  # over that at the opposite frequency
    over_beside: float = 0.0  # over that in half its width on each side
    off_peak: float = 0.0  # the share outside its strongest three bins
    fluctuation: float = 0.0  # its strongest row over its mean
    crest: float = 0.0  # of the whole band
    over_third: float = 0.0  # over that of whatever has its third harmonic here
    over_fifth: float = 0.0
    floor_over_all: float = 0.0  # the noise density under it, over the mean density of the whole band
    over_least: float = 0.0  # over the least that its band has held lately


class Box(NamedTuple):
    """A transmission, as the spectrogram of `size` bins found it."""

    start: int
    stop: int
    centre: float
    width: float
    power: float
    size: int

    @property
    def is_open(self) -> bool:
        return self.stop == NEVER


@dataclass(frozen=True)
class Detection:
    """A burst, or a stretch of a lasting transmission. Units are samples, and cycles a sample.

    Attributes:
        floor: The density of the noise under it.
        power: All that is in its band. It is 0 where the detector is in doubt, or leaves it to a finer spectrogram.
        opens, closes: Whether it was seen to start at `start`, and to end at `stop`.
        is_resolved: False for a line, which is narrower than the spectrogram can show.
        is_finest: No finer spectrogram will look at it.
        transmission, onset: The same number, and the first sample, for as long as the signal stays on.
        size, parts, others: The bins of its spectrogram, its pieces there, and the `Box` of each signal around it.
    """

    start: int
    stop: int
    band: Band
    floor: float
    power: float
    opens: bool
    closes: bool
    is_resolved: bool = True
    evidence: Evidence = field(default_factory=Evidence)
    is_finest: bool = False
    transmission: int = -1
    onset: int = 0
    size: int = 1
    parts: Sequence["Detection"] = ()
    others: np.ndarray = field(default_factory=lambda: np.empty((0, len(Box._fields))))

    @property
    def fills(self) -> bool:
        """Whether it is the noise floor itself, which may be a signal as wide as the band."""
        return self.band is WHOLE_BAND
