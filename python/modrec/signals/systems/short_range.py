"""Remotes, sensors and meters below 1 GHz."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy import ndimage

from modrec.signals.shaping import log_uniform, phasor
from modrec.signals.sound import Audio
from modrec.signals.systems.base import Activity
from modrec.signals.systems.coding import alternating, binary, hexadecimal, manchester, plain_bytes, random_bits, unpack
from modrec.signals.systems.modulators import fm, gaussian_fsk, ramped
from modrec.signals.systems.traffic import Packets, packets, pause, shared_channel
from modrec.signals.systems.variation import Variation, choose

THREE_OF_SIX = np.array([22, 13, 14, 11, 28, 25, 26, 19, 44, 37, 38, 35, 52, 49, 50, 41])
WMBUS_SYNC = {"T": "0000111101", "C": "0000111101 0101010011001101", "S": "000111011010010110"}


def _repeats(rng: Generator, message: Callable[[], np.ndarray], most: int, gap: int) -> Packets:
    """Yield each message up to `most` times, `gap` samples apart, with a longer pause before the next."""
    duty = rng.uniform(0.3, 0.7)
    while True:
        samples, count = message(), int(rng.integers((most + 1) // 2, most + 1))
        for number in range(count, 0, -1):
            rest = pause(rng, count * len(samples), duty) if number == 1 else 0
            yield samples * phasor(rng.random(1)), gap + rest


def ook_remote(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Repeated packets from a keyed oscillator, coded by pulse width, by pulse position or as Manchester."""
    vary, rate_hz = Variation(rng, varied), 80e3
    sps = round(vary.scale(log_uniform(rng, 250e-6, 600e-6), 1.5) * rate_hz)
    code, long = choose(rng, ("PWM", "PWM", "PPM", "Manchester")), vary.pick(choose(rng, (2, 3)), 4)
    address = random_bits(rng, vary.count(choose(rng, (16, 24, 28, 56)), 2))
    lead = choose(rng, ([], [], [1, 0] * vary.count(12) + [0] * 8, [1] * vary.count(8) + [0] * 4))
    space, edge = vary.pick(2, 1, 3, 4), choose(rng, (1, 2, 3, 5))
    # A SAW oscillator starts each pulse at a new phase and off its frequency, and drifts as it warms.
    saw = rng.random() < 0.6
    pull, drift = saw * rng.normal(0, vary.scale(1200, 2), 2) / rate_hz
    settling = log_uniform(rng, 0.1, 2) * sps

    def message() -> np.ndarray:
        bits = np.concatenate([address, random_bits(rng, 8)])
        if code == "Manchester":
            chips = manchester(bits)
        else:
            on = 1 + (long - 1) * bits if code == "PWM" else np.ones_like(bits)
            off = long + 1 - on if code == "PWM" else space * (1 + bits)
            chips = np.append(np.repeat(alternating(2 * len(bits), 1), np.stack([on, off], 1).ravel()), 1)
        chips = np.trim_zeros(np.concatenate([lead, chips]))
        key = np.pad(np.repeat(chips.astype(np.float32), sps), edge)
        envelope = ndimage.convolve1d(key, np.full(edge, 1 / edge))
        if not saw:
            return envelope.astype(np.complex64)
        starts = np.concatenate([[0], np.flatnonzero(np.diff(envelope > 0, prepend=False) & (envelope > 0))])
        lengths, time = np.diff(starts, append=len(key)), np.arange(len(key), dtype=np.float32)
        age = time - np.repeat(starts.astype(np.float32), lengths)
        freq = np.float32(pull) * np.exp(-np.minimum(age / settling, 20)) + np.float32(drift) * (time / len(key) - 0.5)
        freq[starts] += rng.random(len(starts))
        return envelope * fm(freq)

    source = _repeats(rng, message, vary.count(8), vary.count(choose(rng, (10, 31))) * sps)
    return packets(rng, seconds, source, rate_hz, "OOK", rate_hz / sps)


def fsk_sensor(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Weather, tyre and energy sensors: a preamble, a sync word and a few bytes, at an index from 0.5 to 30."""
    vary, index = Variation(rng, varied), log_uniform(rng, 0.5, 30)
    gaussian = index < 3 and rng.random() < 0.4
    baud = vary.scale(80e3, 1.3) / (index + (0.7 if gaussian else 1.2))
    fsk = gaussian_fsk(baud, index * baud / 2, vary.between(0.5, 0.3, 0.7) if gaussian else log_uniform(rng, 2, 20))
    sync, coded = vary.word(hexadecimal(choose(rng, ("2DD4", "D391D391")))), rng.random() < 0.35
    start = np.concatenate([alternating(vary.count(choose(rng, (16, 32, 48))), 1), sync])
    num_bytes, idle = vary.count(int(rng.integers(5, 24))), np.zeros(choose(rng, (1, 1, 4, 16)), int)

    def message() -> np.ndarray:
        data = unpack(plain_bytes(rng, num_bytes), 8)
        return ramped(fsk.bits(np.concatenate([idle, start, manchester(data) if coded else data, idle])), 4)

    source = _repeats(rng, message, choose(rng, (1, 1, 3, 5)), int(rng.integers(10, 200)) * fsk.sps)
    return packets(rng, seconds, source, fsk.rate_hz, "GFSK" if gaussian else "2FSK", baud)


def wmbus(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """EN 13757-4: mode T with its 3-of-6 code, mode C with none, and mode S with Manchester."""
    vary, mode = Variation(rng, varied), choose(rng, "TTCCS")
    chip_rate_hz, deviation_hz = {"T": (100e3, 50e3), "C": (100e3, 45e3), "S": (32768.0, 50e3)}[mode]
    fsk = gaussian_fsk(vary.scale(chip_rate_hz), vary.scale(deviation_hz), vary.scale(3.0, 2))
    preamble = alternating(2 * vary.count(choose(rng, (15, 279)) if mode == "S" else 19))
    start = np.concatenate([preamble, vary.word(binary(WMBUS_SYNC[mode]))])

    def packet() -> np.ndarray:
        nibbles = rng.integers(16, size=2 * vary.count(int(rng.integers(25, 110))))
        data = unpack(THREE_OF_SIX[nibbles], 6) if mode == "T" else unpack(nibbles, 4)
        return fsk.bits(np.concatenate([start, manchester(1 - data) if mode == "S" else data, alternating(4)]))

    source = shared_channel(rng, packet, fsk.sps, 8e3 / fsk.rate_hz)
    return packets(rng, seconds, source, fsk.rate_hz, "2FSK", fsk.symbol_rate_hz)


def zwave(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """ITU-T G.9959 at 9.6 kbit/s with Manchester, at 40 kbit/s, and at 100 kbit/s as GFSK. The lower tone is 1."""
    vary = Variation(rng, varied)
    rates = ((19200, 20e3, 4.0, 10), (40e3, 20e3, 4.0, 10), (100e3, 29e3, 0.6, 40))
    baud, deviation_hz, bandwidth_time, preamble_bytes = choose(rng, rates)
    fsk = gaussian_fsk(vary.scale(baud), vary.scale(deviation_hz), vary.scale(bandwidth_time, 1.5))
    start = np.concatenate([alternating(8 * vary.count(preamble_bytes)), vary.word(hexadecimal("F0"))])
    home, coded = random_bits(rng, 32), vary.pick(baud == 19200, False)

    def packet() -> np.ndarray:
        length = vary.count(choose(rng, (6, int(rng.integers(9, 40)))))
        bits = np.concatenate([start, home, unpack(plain_bytes(rng, length), 8)])
        return fsk.bits(np.append(manchester(bits), [0] * 16) if coded else 1 - bits)

    source = shared_channel(rng, packet, fsk.sps, 3e3 / fsk.rate_hz)
    return packets(rng, seconds, source, fsk.rate_hz, "GFSK" if bandwidth_time < 1 else "2FSK", fsk.symbol_rate_hz)


def lora(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Spreading factors 7 to 12 in 125 kHz: eight up-chirps, two for the sync word, 2.25 down-chirps and data."""
    vary, sps = Variation(rng, varied), 2
    bandwidth_hz, factor = vary.scale(125e3, 1.4), vary.pick(choose(rng, (7, 7, 7, 8, 8, 9, 9, 10, 11, 12)), 5, 6, 7, 9)
    num_chips, inverted = 2**factor, rng.random() < vary.pick(0.2, 0.5)  # a gateway sends the mirror image
    time = np.arange(sps * num_chips) / sps
    chirp = phasor((time * time / num_chips - time) / 2 * (-1 if inverted else 1))
    shifted = sliding_window_view(np.tile(chirp, 2), len(chirp))[:-1:sps]
    sync = vary.pick(choose(rng, ([24, 32], [8, 16])), list(rng.integers(16, size=2) * 8))
    shifts = np.array([0] * vary.count(8, 2) + sync) % num_chips

    def chirps(values: np.ndarray) -> np.ndarray:
        return (shifted[values] * shifted[values, :1].conj()).ravel()  # each starts and ends at phase 0

    start = np.concatenate([chirps(shifts), np.resize(chirp.conj(), len(chirp) * 9 // 4)])

    def packet() -> np.ndarray:
        count = 8 + 5 * (vary.count(int(rng.integers(12, 45)), 2) * 2 // factor)
        return np.concatenate([start, chirps(rng.integers(num_chips, size=count))])

    source = shared_channel(rng, packet, 8, 0.01)
    return packets(rng, seconds, source, sps * bandwidth_hz, "LoRa", bandwidth_hz / num_chips)
