"""Pulse-compression radar."""

from itertools import cycle

import numpy as np
from numpy.random import Generator

from modrec.signals.shaping import log_uniform
from modrec.signals.sound import Audio
from modrec.signals.systems.base import Activity
from modrec.signals.systems.modulators import fm, ramped
from modrec.signals.systems.traffic import packets
from modrec.signals.systems.variation import Variation, choose


def radar(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Linear sweeps over 1 MHz in 30 to 300 µs, at a steady or staggered interval."""
    vary, oversampling = Variation(rng, varied), 2.5
    length = round(oversampling * vary.scale(log_uniform(rng, 30, 300), 2.5))
    sweep = choose(rng, (-1, 1)) * np.linspace(-0.5, 0.5, length) / oversampling
    pulse = ramped(fm(sweep), 1 + int(length * vary.between(0.02, 0, 0.15)))
    stagger = rng.uniform(0.8, 1.2, choose(rng, (1, 1, 3, 5)))
    gaps = length * (1 / log_uniform(rng, 0.1, vary.pick(0.2, 0.7)) - 1) * stagger
    return packets(rng, seconds, cycle([(pulse, int(gap)) for gap in gaps]), oversampling * vary.scale(1e6, 1.4), "LFM")
