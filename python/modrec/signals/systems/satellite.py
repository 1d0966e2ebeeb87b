"""Satellite downlinks."""

import numpy as np
from numpy.random import Generator

from modrec.signals.shaping import phasor
from modrec.signals.sound import Audio
from modrec.signals.systems.base import Activity
from modrec.signals.systems.coding import blank, frames, hexadecimal, manchester
from modrec.signals.systems.modulators import gaussian_pulse, nyquist_pulse, shape
from modrec.signals.systems.traffic import continuous, num_samples, overs, steady_symbols
from modrec.signals.systems.variation import Variation, choose

CCSDS_SYNC = "1ACFFC1D"
DVBS2_START = 0x18D2E82  # 26 bits


def satellite_bpsk(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Telemetry in CCSDS frames: plain BPSK, or Manchester phase modulation that leaves some of the carrier."""
    vary, residual = Variation(rng, varied), rng.random() < 0.4
    baud, sps = vary.scale(9600, 1.3), 6 if residual else 4
    template = np.concatenate([vary.word(hexadecimal(CCSDS_SYNC)), blank(8 * vary.count(255, 4))])
    if residual or rng.random() < 0.25:
        pulse = gaussian_pulse(sps, rng.uniform(0.5, 0.9))
    else:
        pulse = nyquist_pulse(sps, vary.between(choose(rng, (0.35, 0.5)), 0.2, 1.0), root=True)
    swing_cycles = vary.between(1.1, 0.7, 1.35) / (2 * np.pi)

    def symbols(number: int) -> np.ndarray:
        bits = frames(rng, template, number, int(rng.integers(len(template))))
        if residual:
            return phasor(swing_cycles * shape(2 * manchester(bits)[:number] - 1, pulse))
        return shape(2 * bits - 1, pulse)

    def over(count: int, from_start: bool) -> np.ndarray:
        return steady_symbols(rng, count, sps, symbols)

    if rng.random() < 0.6:
        return continuous(over(num_samples(seconds, sps * baud), False), sps * baud, "BPSK", baud)
    return overs(rng, seconds, over, sps * baud, "BPSK", baud, over_s=(0.25, 3.0))


def dvbs(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """A carrier of 2 MBd: DVB-S, or DVB-S2 in QPSK or 8PSK with its frame headers and often its pilot blocks."""
    vary, sps, order = Variation(rng, varied), 3, choose(rng, (4, 4, 8))
    baud, second = vary.scale(2e6, 1.3), order == 8 or rng.random() < 0.5
    rolloff = vary.between(choose(rng, (0.2, 0.25, 0.35)) if second else 0.35, 0.1, 0.5)
    num_slots, pilots = vary.count(360 if order == 4 else 240), rng.random() < 0.5
    # The header is pi/2-BPSK, and the pilots are scrambled. Phases are in eighths of a turn.
    bits = np.concatenate([vary.word(DVBS2_START >> np.arange(26)[::-1] & 1), rng.integers(2, size=64)])
    template = np.concatenate([1 + 4 * bits + 2 * (np.arange(90) % 2), blank(90 * num_slots)])
    if pilots:
        places = np.repeat(90 + 1440 * np.arange(1, (num_slots - 1) // 16 + 1), 36)
        template = np.insert(template, places, 1 + 2 * rng.integers(4, size=len(places)))

    def symbols(number: int) -> np.ndarray:
        eighths = rng.integers(order, size=number) * (8 // order) + (order == 4)
        if second:
            fixed = template[(np.arange(number) + rng.integers(len(template))) % len(template)]
            eighths = np.where(fixed < 0, eighths, fixed)
        return shape(phasor(np.arange(8) / 8)[eighths & 7], nyquist_pulse(sps, rolloff, root=True))

    samples = steady_symbols(rng, num_samples(seconds, sps * baud), sps, symbols)
    return continuous(samples, sps * baud, "QPSK" if order == 4 else "8PSK", baud)
