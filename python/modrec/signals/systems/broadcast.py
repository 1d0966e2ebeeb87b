"""Analogue sound broadcasting."""

import numpy as np
from numpy.random import Generator

from modrec.signals.shaping import log_uniform
from modrec.signals.sound import Audio
from modrec.signals.systems.base import Activity
from modrec.signals.systems.coding import manchester, random_bits
from modrec.signals.systems.modulators import fm, nyquist_pulse, shape
from modrec.signals.systems.processing import MARGIN, compress, equalise, programme
from modrec.signals.systems.traffic import continuous, num_samples
from modrec.signals.systems.variation import Variation, choose

PILOT_HZ = 19000.0
PILOT_PERIOD = 24  # samples; the audio is sampled twice in a period, and an RDS bit lasts 16 periods


def _harmonic(number: int) -> np.ndarray:
    """Return a harmonic of the pilot, over one period of the pilot."""
    return np.sin(2 * np.pi * number * np.arange(PILOT_PERIOD) / PILOT_PERIOD).astype(np.float32)


def _rds(rng: Generator, num_periods: int) -> np.ndarray:
    """Return biphase symbols at 1187.5 Bd on 57 kHz, with a row for each period of the pilot."""
    chips = 2 * manchester(random_bits(rng, num_periods // 16 + 3)) - 1
    baseband = shape(chips, nyquist_pulse(8 * PILOT_PERIOD, 1.0, root=True)).reshape(-1, PILOT_PERIOD)
    return baseband[rng.integers(16, 32) :][:num_periods] * (_harmonic(3) / np.float32(1.3))


def fm_broadcast(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """The pilot-tone stereo multiplex of ITU-R BS.450, with RDS."""
    vary = Variation(rng, varied)
    rate_hz, audio_rate_hz = vary.scale(PILOT_HZ, 1.1) * PILOT_PERIOD, 2 * PILOT_HZ
    size = num_samples(seconds, rate_hz)
    num_periods = size // PILOT_PERIOD + MARGIN
    sound = programme(rng, audio, 2 * num_periods, audio_rate_hz, 0.25)
    emphasis_s = vary.between(choose(rng, (50e-6, 75e-6)), 0, 100e-6)
    sound = equalise(sound, audio_rate_hz, vary.scale(25, 3), vary.between(15000, 7000, 15000), emphasis_s)
    sound = compress(sound, audio_rate_hz, log_uniform(rng, 3, 30), log_uniform(rng, vary.pick(1.3, 0.5), 5))
    left, right = np.clip(equalise(sound, audio_rate_hz, 10, 15000), -1, 1)

    stereo = rng.random() < vary.pick(0.88, 0.5)
    pilot = vary.scale(0.09, 1.4) * stereo
    rds = vary.scale(rng.uniform(0.027, 0.055), 1.5) * (rng.random() < (0.85 if stereo else 0.3))
    pulse, level = nyquist_pulse(PILOT_PERIOD // 2, 0.2), (1 - pilot - rds) / 2
    multiplex = shape(level * (left + right), pulse).reshape(-1, PILOT_PERIOD)
    if stereo:
        multiplex += shape(level * (left - right), pulse).reshape(-1, PILOT_PERIOD) * _harmonic(2)
        multiplex += pilot * _harmonic(1)
    if rds:
        multiplex += rds * _rds(rng, num_periods)
    multiplex *= vary.scale(75e3, 1.3) / rate_hz
    first = MARGIN // 2 * PILOT_PERIOD + rng.integers(PILOT_PERIOD)
    return continuous(fm(multiplex.ravel()[first : first + size]), rate_hz, "WBFM")


def am_broadcast(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    vary, audio_rate_hz, sps = Variation(rng, varied), 16000.0, 2
    size, top_hz = num_samples(seconds, sps * audio_rate_hz), vary.scale(choose(rng, (4500, 5000)), 1.3)
    sound = programme(rng, audio, size // sps + MARGIN, audio_rate_hz, 0.55).mean(0)
    sound = equalise(sound, audio_rate_hz, vary.scale(50, 3), top_hz, vary.between(75e-6, 0, 200e-6))
    sound = compress(sound, audio_rate_hz, log_uniform(rng, 3, 20), log_uniform(rng, 0.7, 2.5))
    sound = shape(equalise(sound, audio_rate_hz, 20, top_hz), nyquist_pulse(sps, 0.3))[MARGIN // 2 :][:size]
    envelope = np.maximum(1 + vary.between(0.95, 0.3, 1.1) * sound, 0.01)
    return continuous(envelope, sps * audio_rate_hz, "AM")
