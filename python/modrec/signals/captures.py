"""Random captures as a cheap receiver would make them: the raw material of training."""

import numpy as np
from numpy.random import Generator

from modrec.records.labels import NOISE, VOICE_MODES
from modrec.records.truth import Truth
from modrec.signals import impairments
from modrec.signals.scenes import Emitter, Scene, add_emitter
from modrec.signals.shaping import gaussian_noise, log_uniform, phasor, wander

_MAX_SAMPLES = 110_000


def _emitter(rng: Generator, label: str) -> tuple[Emitter, int]:
    """Return a transmitter at a rate of 1, and the length of a capture that holds it."""
    width = (
        rng.uniform(0.5, 0.97)
        if rng.random() < (0.3 if label in ("OFDM", NOISE) else 0.1 if label == "OOK" else 0.04)
        else 0.0
    )
    width = width or log_uniform(rng, 0.006, 0.5)
    shortest = 500 if label in VOICE_MODES else 250 if label in ("OFDM", "LoRa") else 45
    time_bandwidth = log_uniform(rng, shortest, 4000) if rng.random() < 0.65 else rng.uniform(2500, 5000)
    if width > 0.12 and rng.random() < (0.55 if label in ("OFDM", NOISE) else 0.25):
        time_bandwidth = log_uniform(rng, 5000, 18000)
    width = max(width, time_bandwidth / _MAX_SAMPLES * rng.uniform(1, 2.5))
    length = int(time_bandwidth / width)
    offset = 0.0 if rng.random() < 0.12 else rng.uniform(-1, 1) * (0.5 if width < 0.1 else max(0.5 - 0.6 * width, 0.01))
    snr_db = (
        rng.uniform(2, 14)
        if rng.random() < 0.3
        else rng.uniform(12, 30)
        if rng.random() < 0.65
        else rng.uniform(28, 55)
    )

    bursts, size = None, length
    if rng.random() < (0.1 if label == NOISE else 0.55) or length < 3000:
        count = 1 if rng.random() < 0.8 or time_bandwidth > 1500 else int(rng.integers(2, 5))
        pause = int(length * log_uniform(rng, 0.1, 1.5) + 120 / width)
        lead = int(length * log_uniform(rng, 0.05, 1.2)) + int(rng.integers(1500))
        bursts = [(lead + k * (length + pause), length) for k in range(count)]
        size = max(bursts[-1][0] + length + int(length * log_uniform(rng, 0.02, 1.2)), 4000)
    return Emitter(label, offset, width, snr_db, bursts, rng.random() < 0.15, rng.random() < 0.7), size


def _neighbour(rng: Generator, emitter: Emitter) -> Emitter:
    width = emitter.width_hz * log_uniform(rng, 0.6, 1.6)
    apart = (width + emitter.width_hz) * rng.uniform(0.68, 1.1) * rng.choice([-1, 1])
    label = str(rng.choice(["QPSK", "16QAM", "GFSK", "4FSK", "OFDM", "NBFM", "WBFM"]))
    return Emitter(label, emitter.freq_offset_hz + apart, width, min(emitter.snr_db + rng.uniform(0, 25), 45))


def _on_the_way(rng: Generator, sent: np.ndarray, emitter: Emitter, bandwidth: float) -> np.ndarray:
    """Now and then, do worse to a signal than a transmitter's usual flaws."""
    if rng.random() < 0.15:
        width = max(emitter.width_hz, bandwidth) * rng.uniform(1.05, 1.7)
        sent = impairments.band_limit(rng, sent, emitter.freq_offset_hz, width)
    if rng.random() < 0.1:
        sent = impairments.compress(rng, sent)
    return impairments.scatter(rng, sent, emitter.width_hz) if rng.random() < 0.08 else sent


def random_capture(rng: Generator, label: str) -> Scene:
    """Return one transmitter as a receiver of random quality hears it. `noise` gives filtered noise, or none."""
    emitter, size = _emitter(rng, label)
    band = gaussian_noise(rng, size)
    if rng.random() < 0.1:
        band *= np.exp(rng.uniform(0.05, 0.4) * wander(rng, size, log_uniform(rng, 1, 30))).astype(np.float32)
    truths: list[Truth] = []
    if label != NOISE or rng.random() < 0.5:
        sent = np.zeros_like(band)
        truths = add_emitter(rng, sent, emitter, 1.0, 1.0)
        band += _on_the_way(rng, sent, emitter, truths[0].bandwidth_hz)
    if truths and label != NOISE and emitter.width_hz < 0.12 and rng.random() < 0.12:
        truths += add_emitter(rng, band, _neighbour(rng, emitter), 1.0, 1.0)
    if truths and label not in (NOISE, "CW") and rng.random() < 0.03:  # a heterodyne in the signal's band
        amplitude = np.sqrt(10 ** (emitter.snr_db / 10) * truths[0].bandwidth_hz * log_uniform(rng, 0.03, 1))
        band += np.float32(amplitude) * phasor(
            (emitter.freq_offset_hz + rng.uniform(-1, 1) * emitter.width_hz) * np.arange(size)
        )
    if rng.random() < (0.55 if label == NOISE else 0.38):
        passband = None
        if abs(emitter.freq_offset_hz) + emitter.width_hz / 2 < 0.4 and rng.random() < 0.3:
            passband = 0.0, rng.uniform(0.82, 0.95)  # the radio's own filter against aliases
        elif emitter.width_hz < 0.6 and rng.random() < 0.55:
            width = min(emitter.width_hz * log_uniform(rng, 1.25, 8), 0.9)
            passband = emitter.freq_offset_hz + rng.uniform(-0.4, 0.4) * (width - 1.1 * emitter.width_hz), width
        band = impairments.colour(rng, band, passband)
    return Scene(_digitise(rng, band, truths, label == NOISE), 1.0, truths)


def _digitise(rng: Generator, band: np.ndarray, truths: list[Truth], empty: bool) -> np.ndarray:
    """Add what a receiver adds after its filters. Spurs join the truth."""
    size = len(band)
    noise = float(np.sqrt(min(np.mean(np.abs(band) ** 2), 1)))
    for _ in range(rng.integers(1, 3) * (rng.random() < 0.08)):
        truths += add_emitter(rng, band, Emitter("CW", rng.uniform(-0.5, 0.5), 0.01, rng.uniform(5, 28)), 1.0, noise**2)
    if rng.random() < (0.5 if empty else 0.2):
        band = band + noise * log_uniform(rng, 0.02, 30 if empty else 3) * impairments.dc_offset(rng, size)
    if rng.random() < (0.3 if empty else 0.12):
        band *= impairments.changing_gain(rng, size, 24 if empty else 16)
    if rng.random() < 0.05:
        band = impairments.compress(rng, band)
    if rng.random() < (0.15 if empty else 0.04):
        for place in rng.integers(size, size=int(log_uniform(rng, 1, 40))):
            click = band[place : place + int(log_uniform(rng, 1, 40))]
            click += gaussian_noise(rng, len(click)) * np.float32(noise * log_uniform(rng, 3, 25))
    if rng.random() < 0.25:
        band = impairments.unbalance(band, rng.uniform(-50, -24), rng.uniform(0, 7))
    peak = float(np.quantile(np.abs(band[:: 1 + size // 4000]), 0.995))
    if rng.random() < 0.2:
        # Only a strong signal drives a converter far past its range.
        lowest = min(max(2 * noise / peak, 0.04), 0.6)
        peak *= log_uniform(rng, lowest, 0.7) if rng.random() < 0.6 else rng.uniform(0.6, 1)
        band = impairments.clip(band.astype(np.complex64), peak)
    if rng.random() < 0.4:
        steps = log_uniform(rng, 0.7, 4) if empty and rng.random() < 0.5 else log_uniform(rng, 8, 128)
        band = impairments.quantise(band.astype(np.complex64), peak / steps, rng.random() < 0.6)
    return band.astype(np.complex64)
