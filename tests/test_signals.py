import numpy as np
import pytest
from scipy import signal

from modrec.datasets.wideband import LABELS
from modrec.records.labels import KNOWN_MODES, RESERVED_MODES
from modrec.signals import impairments, shaping
from modrec.signals.captures import random_capture
from modrec.signals.keyed import frequency_keyed
from modrec.signals.modes import GENERATORS
from modrec.signals.scenes import Emitter, occupied_band, render
from modrec.signals.swept import BARKER_CODES


def test_every_mode_has_a_generator_and_no_reserved_mode_is_trained():
    assert set(KNOWN_MODES) | set(RESERVED_MODES) <= set(GENERATORS)
    assert not set(RESERVED_MODES) & set(LABELS)


@pytest.mark.parametrize("label", GENERATORS)
def test_captures_are_finite_and_repeat_with_their_seed(label):
    for seed in range(8):
        first, second = (random_capture(np.random.default_rng(seed), label).samples for _ in range(2))
        assert first.dtype == np.complex64
        assert np.isfinite(first).all()
        # The last bit of numpy's complex products depends on where the arrays lie in memory.
        assert np.abs(first - second).max() <= 1e-5 * np.abs(first).max()


@pytest.mark.parametrize("label", ["QPSK", "GFSK", "OFDM", "LoRa", "OOK"])
def test_the_truth_agrees_with_a_welch_estimate(label):
    scene = render([Emitter(label, 200e3, 50e3, 20)], 400_000, 1e6, seed=2)
    (truth,) = scene.truths
    freq, density = signal.welch(scene.samples, 1e6, nperseg=4096, return_onesided=False, detrend=False)
    noise = np.median(density)
    inside = np.abs(freq - truth.freq_offset_hz) < truth.bandwidth_hz / 2
    assert (density[inside] - noise).sum() / (density - noise).sum() == pytest.approx(0.95, abs=0.015)
    assert 10 * np.log10((density - noise).sum() / (noise * inside.sum())) == pytest.approx(20, abs=0.3)


def test_raised_cosine_pulses_have_no_intersymbol_interference():
    symbols = np.random.default_rng(0).choice([-1.0, 1.0], 512)
    assert shaping.nyquist_pulses(symbols, 4, 0.35, root=False)[::4] == pytest.approx(symbols, abs=1e-9)


def test_msk_has_its_textbook_bandwidth():
    bits = np.random.default_rng(0).integers(2, size=20_002)
    assert occupied_band(frequency_keyed(bits - 0.5, 1, 0.5, 10, 200_000))[1] * 10 == pytest.approx(0.91, abs=0.02)


@pytest.mark.parametrize("factor", [0.9, 1.3, 7.77, 150.5])
def test_stretching_a_tone_divides_its_frequency(factor):
    tone = np.exp(2j * np.pi * 0.125 * np.arange(1024))
    count = int(1000 * factor)
    assert shaping.stretch(tone, factor, count) == pytest.approx(
        np.exp(2j * np.pi * 0.125 / factor * np.arange(count)), abs=0.01
    )


@pytest.mark.parametrize("text", BARKER_CODES)
def test_barker_sidelobes_are_at_most_one(text):
    code = np.array([1 if chip == "+" else -1 for chip in text])
    assert np.abs(np.correlate(code, code, "full")[len(code) :]).max() == 1


def test_iq_imbalance_makes_an_image_of_the_stated_level():
    spectrum = np.abs(np.fft.fft(impairments.unbalance(shaping.phasor(np.arange(64) / 8), -30)))
    assert 20 * np.log10(spectrum[-8] / spectrum[8]) == pytest.approx(-30, abs=0.01)


def test_quantisation_noise_is_a_twelfth_of_a_squared_step():
    samples = shaping.gaussian_noise(np.random.default_rng(0), 100_000)
    assert np.var((impairments.quantise(samples, 0.1) - samples).real) == pytest.approx(0.01 / 12, rel=0.02)
