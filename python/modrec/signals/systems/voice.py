"""Analogue two-way radio."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from modrec.signals.shaping import log_uniform
from modrec.signals.sound import Audio
from modrec.signals.systems.base import Activity
from modrec.signals.systems.coding import random_bits
from modrec.signals.systems.modulators import fm, gaussian_pulse, nyquist_pulse, shape, tone
from modrec.signals.systems.processing import MARGIN, compress, equalise, microphone
from modrec.signals.systems.traffic import continuous, num_samples, overs
from modrec.signals.systems.variation import Variation, choose

AUDIO_RATE_HZ = 9600.0
CTCSS_HZ = (67.0, 71.9, 77.0, 82.5, 88.5, 94.8, 100.0, 110.9, 123.0, 131.8, 141.3, 151.4, 173.8, 203.5, 225.7, 250.3)
DCS_RATE_HZ, DCS_BITS = 134.4, 23


def _talker(vary: Variation, audio: Audio, count: int, top_hz: float, emphasis_s: float = 0.0) -> np.ndarray:
    """Return speech at the audio rate, from a quiet talker to one who drives the limiter hard."""
    rng, low_hz = vary.rng, vary.scale(300, 1.8)
    sound = equalise(microphone(rng, audio, count, AUDIO_RATE_HZ), AUDIO_RATE_HZ, low_hz, top_hz, emphasis_s)
    sound = compress(sound, AUDIO_RATE_HZ, log_uniform(rng, 1.5, vary.scale(8, 3)), log_uniform(rng, 0.35, 3))
    return equalise(sound, AUDIO_RATE_HZ, low_hz / 2, top_hz)


def am_voice(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Air band and CB: overs, or a weather broadcast that never stops."""
    vary, sps = Variation(rng, varied), 2
    top_hz, depth, pulse = vary.scale(2800, 1.3), vary.between(0.9, 0.4, 1.0), nyquist_pulse(sps, 0.3)

    def over(count: int, from_start: bool) -> np.ndarray:
        sound = shape(_talker(vary, audio, count // sps + MARGIN, top_hz), pulse)
        return np.maximum(1 + np.float32(depth) * sound[MARGIN // 2 :][:count], 0.01)

    rate_hz = sps * AUDIO_RATE_HZ
    if rng.random() < 0.2:
        return continuous(over(num_samples(seconds, rate_hz), False), rate_hz, "AM")
    return overs(rng, seconds, over, rate_hz, "AM", ramp_s=log_uniform(rng, 0.001, 0.02), offset_hz=150)


def _squelch_signal(vary: Variation, count: int, kind: str, tone_hz: float) -> np.ndarray:
    if kind == "CTCSS":
        return tone(tone_hz / AUDIO_RATE_HZ, count, vary.rng.random()).real
    sps = round(AUDIO_RATE_HZ / DCS_RATE_HZ)
    word = 2 * random_bits(vary.rng, DCS_BITS) - 1
    return shape(np.resize(word, count // sps + 1), gaussian_pulse(sps, 1.0))[:count]


def fm_voice(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Narrow FM with 2.5 or 5 kHz of deviation, and often a tone or a code for the squelch."""
    vary, sps = Variation(rng, varied), 4
    deviation_hz, top_hz = vary.between(choose(rng, (2500, 2500, 5000)), 1800, 5000), vary.scale(3000)
    squelch, tone_hz = choose(rng, ("", "", "", "CTCSS", "CTCSS", "CTCSS", "DCS")), vary.scale(choose(rng, CTCSS_HZ))
    emphasis_s, share = vary.pick(750e-6, 750e-6, 150e-6, 0.0), np.float32(vary.scale(0.15, 1.6))
    rate_hz, pulse = sps * AUDIO_RATE_HZ, nyquist_pulse(sps, 0.3)

    def over(count: int, from_start: bool) -> np.ndarray:
        sound = np.clip(_talker(vary, audio, count // sps + MARGIN, top_hz, emphasis_s), -1, 1)
        if squelch:
            sound = (1 - share) * sound + share * _squelch_signal(vary, len(sound), squelch, tone_hz)
        return fm(shape(sound * (deviation_hz / rate_hz), pulse)[MARGIN // 2 :][:count])

    if rng.random() < 0.2:
        return continuous(over(num_samples(seconds, rate_hz), False), rate_hz, "NBFM")
    return overs(rng, seconds, over, rate_hz, "NBFM", offset_hz=200)


def ssb_voice(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Either sideband. The middle of the passband is at 0 Hz, so the suppressed carrier is about 1.5 kHz off."""
    vary = Variation(rng, varied)
    top_hz, upper = vary.scale(2700, 1.3), rng.random() < 0.5

    def over(count: int, from_start: bool) -> np.ndarray:
        size = fft.next_fast_len(count + MARGIN)
        sideband = fft.ifft(fft.rfft(_talker(vary, audio, size, top_hz)), size)[:count]
        centred = sideband * tone(-(top_hz + 300) / 2 / AUDIO_RATE_HZ, count)
        return centred if upper else centred.conj()

    return overs(rng, seconds, over, AUDIO_RATE_HZ, "SSB", over_s=(2.0, 20.0), offset_hz=20)
