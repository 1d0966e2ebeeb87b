"""What a system is, and what its generator returns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from modrec.signals.sound import Audio

Bursts = list[tuple[int, int]]


@dataclass(frozen=True)
class Activity:
    """What one channel carries for some time.

    Attributes:
        samples: complex64, `round(seconds * rate_hz)` long but at least 1, at any gain, with the channel's centre at
            0 Hz and exact zeros between the bursts.
        rate_hz: The generator's own sample rate, which may differ from one call to the next.
        label: A mode of `records.labels`.
        bursts: First sample and count of each transmission, in order, never empty. A packet of pulses, or a Morse or
            SSB over, is one.
    """

    samples: np.ndarray
    rate_hz: float
    label: str
    bursts: Bursts
    symbol_rate_hz: float | None = None


@dataclass(frozen=True)
class System:
    """A radio system.

    Attributes:
        bandwidth_hz: The nominal occupied bandwidth.
        spacing_hz: The usual channel raster.
        least_s: The shortest time that shows what it is.
        make: `make(rng, seconds, audio, varied)` returns a random window on one channel. With `varied` it makes a
            relative: the same mode at about the same bandwidth, with other rates, framing and timing.
    """

    name: str
    bandwidth_hz: float
    spacing_hz: float
    least_s: float
    make: Callable[[Generator, float, Audio, bool], Activity]
