"""The scenes that the benchmarks and the tests share."""

import numpy as np
from scipy import signal

from modrec.records.labels import KNOWN_MODES
from modrec.signals import impairments
from modrec.signals.scenes import Emitter, render
from modrec.signals.shaping import gaussian_noise, log_uniform

WIDE_RATE_HZ = 20e6


def empty_bands(rng, size=400_000):
    """Return bands with no signal in them, by name."""

    def noise():
        return gaussian_noise(rng, size) * np.float32(log_uniform(rng, 1e-3, 0.3))

    def filtered():
        width = log_uniform(rng, 0.02, 0.9)
        design = signal.firwin(129, width) if rng.random() < 0.5 else None
        shaped = (
            signal.sosfilt(signal.butter(6, width, output="sos"), noise())
            if design is None
            else signal.lfilter(design, 1, noise())
        )
        return shaped * np.exp(2j * np.pi * rng.uniform(-0.3, 0.3) * (rng.random() < 0.5) * np.arange(size))

    def with_dc(samples):
        return samples + samples.std() * log_uniform(rng, 0.1, 30) * np.exp(2j * np.pi * rng.random())

    def few_bits(bits):
        samples = gaussian_noise(rng, size) * np.float32(rng.uniform(0.2, 0.7))
        return impairments.quantise(impairments.clip(samples, 0.99), 2 / 2**bits)

    step = np.where(
        np.arange(size) < rng.uniform(0.1, 0.9) * size, 1, 10 ** (rng.choice([-1, 1]) * rng.uniform(0.3, 1))
    )
    bands = {
        "white noise": noise(),
        "filtered noise": filtered(),
        "DC spike": with_dc(noise()),
        "DC spike on filtered noise": with_dc(filtered()),
        "gain step": noise() * step,
        "gain step with DC": with_dc(noise()) * step,
        "two bits": few_bits(2),
        "three bits": few_bits(3),
        "zeros": np.zeros(size),
    }
    return {name: samples.astype(np.complex64) for name, samples in bands.items()}


def crowded(seed, rate_hz=1e6, size=600_000):
    """Return a band filled from edge to edge with signals at 6 to 36 dB, each one bandwidth from the next."""
    rng = np.random.default_rng([seed, 5])
    emitters, edge, before = [], -0.46 * rate_hz, 0.0
    while True:
        label, width = str(rng.choice(KNOWN_MODES)), log_uniform(rng, 5e3, 50e3)
        length = int(min(log_uniform(rng, 600, 6000) / width * rate_hz, 0.9 * size))
        bursts = (
            None
            if rng.random() < 0.5 or label in ("AM", "DSB", "SSB", "NBFM")
            else [(int(rng.integers(size - length)), length)]
        )
        centre = edge + max(before, width) + width / 2
        edge, before = centre + width / 2, width
        if edge > 0.46 * rate_hz:
            return render(emitters, size, rate_hz, seed)
        emitters.append(Emitter(label, centre, width, rng.uniform(6, 36), bursts))


def extremes(seed, seconds=2.0):
    """Return a 20 MS/s scene whose signals range from 100 Hz to 10 MHz wide."""
    size = int(seconds * WIDE_RATE_HZ)
    emitters = [
        Emitter("BPSK", -8.6e6, 100, 22),
        Emitter("4FSK", -7.5e6, 8e3, 22),
        Emitter("NBFM", -7.5e6 + 12.5e3, 9e3, 22),
        Emitter("QPSK", -4.5e6, 2e6, 20, [(start, 2000) for start in range(700_000, size - 2000, 2_000_000)]),
        Emitter("OFDM", 3.5e6, 10e6, 20),
    ]
    return render(emitters, size, WIDE_RATE_HZ, seed)


def broadcast(seed, seconds=1.5):
    """Return ten FM stations 200 kHz apart, at 15 to 35 dB."""
    rng = np.random.default_rng([seed, 6])
    emitters = [Emitter("WBFM", 200e3 * (number - 4.5), 130e3, rng.uniform(15, 35)) for number in range(10)]
    return render(emitters, int(seconds * 2.4e6), 2.4e6, seed)


def eight_signals(seed, size):
    """Return eight lasting signals, each narrow enough for a filter that decimates 20 MS/s by 16."""
    plan = (
        ("BPSK", 250),
        ("QPSK", 800),
        ("8PSK", 400),
        ("16QAM", 600),
        ("GFSK", 200),
        ("4FSK", 100),
        ("OFDM", 900),
        ("LoRa", 500),
    )
    emitters = [Emitter(label, 2.2e6 * (number - 3.5), 1e3 * khz, 22) for number, (label, khz) in enumerate(plan)]
    return render(emitters, size, WIDE_RATE_HZ, seed)


def carriers(seed, count, size, rate_hz=WIDE_RATE_HZ):
    """Return `count` lasting signals, each a thousandth to a 400th of the rate wide, spread over the band."""
    rng, modes = np.random.default_rng([seed, 7]), ("BPSK", "QPSK", "8PSK", "16QAM", "GFSK", "4FSK", "2FSK", "PI4DQPSK")
    places = 0.9 * rate_hz * ((np.arange(count) + rng.uniform(0.3, 0.7, count)) / count - 0.5)
    emitters = [
        Emitter(modes[number % 8], place, rate_hz * log_uniform(rng, 1e-3, 2.5e-3), rng.uniform(18, 28))
        for number, place in enumerate(places)
    ]
    return render(emitters, size, rate_hz, seed)


def bursts(seed, per_second, seconds, rate_hz, widths_hz=(40e3, 120e3), length_s=5e-3):
    """Return short bursts at random times, in channels that are each silent for a while between them."""
    rng, modes = np.random.default_rng([seed, 8]), ("BPSK", "QPSK", "GFSK", "2FSK", "4FSK", "16QAM")
    size, length, count = int(seconds * rate_hz), int(length_s * rate_hz), int(per_second * seconds)
    num_channels = int(0.9 * rate_hz / (2.5 * widths_hz[1]))
    order, starts = rng.permutation(num_channels), np.arange(count) + rng.uniform(0.1, 0.9, count)
    emitters = [
        Emitter(
            modes[rng.integers(len(modes))],
            0.9 * rate_hz * ((order[number % num_channels] + 0.3) / num_channels - 0.5),
            log_uniform(rng, *widths_hz),
            rng.uniform(18, 28),
            [(int(start / count * (size - length)), length)],
        )
        for number, start in enumerate(starts)
    ]
    return render(emitters, size, rate_hz, seed)
