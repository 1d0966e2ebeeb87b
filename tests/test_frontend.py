import numpy as np
import pytest
import torch
from scipy import signal

from modrec.frontend.analytic import Analytic
from modrec.frontend.band import Band
from modrec.frontend.clock import find_clock
from modrec.frontend.history import History
from modrec.frontend.spectrograms import Spectrograms, steps_of
from modrec.signals.shaping import gaussian_noise, phasor


def test_bands_meet_across_the_edge():
    low, high = Band(-0.49, 0.04), Band(0.48, 0.04)
    assert low.overlap(high) == pytest.approx(0.01)
    assert low.hull(high).width == pytest.approx(0.07)
    assert low.holds(0.495)


@pytest.mark.parametrize("freq", [0.0, 0.12345, -0.4999])
def test_an_isolated_tone_runs_on_across_blocks_beside_one_60_db_stronger(freq):
    history = History(4096, 200_000, 0, torch.device("cpu"))
    time = np.arange(40 * history.step + 2 * history.margin) - history.margin
    history.append(torch.from_numpy(phasor(freq * time) + 1000 * phasor((freq + 0.1) * time)))
    baseband = history.isolate(Band(freq, 0.01), 4096, 100_000)
    instants = 4096 + np.arange(len(baseband.samples)) / baseband.rate
    error = baseband.samples * phasor(-(freq - baseband.centre) * instants)
    assert error.std() < 1000 * 10 ** (-90 / 20)
    assert abs(error.mean()) == pytest.approx(1, abs=0.01)


def test_the_steady_spectrum_is_the_noise_density_whatever_bursts_there_are():
    samples = gaussian_noise(np.random.default_rng(0), 229_376) * np.float32(0.1)
    spectrograms = Spectrograms(len(samples), len(samples))
    samples[:20_000] += 5
    spectrograms.follow(Spectrograms(len(samples), len(samples)))
    spectrograms.extend(torch.from_numpy(samples))
    spectrograms.close()
    for size in (64, 512, 4096):
        assert spectrograms.steady(size).mean() == pytest.approx(0.01, rel=0.05)


@pytest.mark.parametrize(("num_bins", "lowest"), [(5, 1), (1000, 0.2)])
def test_a_thin_notch_in_noise_is_not_its_floor_and_a_gap_between_signals_is(num_bins, lowest):
    power = np.random.default_rng(0).gamma(40, 1 / 40, 32768).astype(np.float32)
    power[9000 : 9000 + num_bins] *= 0.2
    assert steps_of(power, 40)[1].min() == pytest.approx(lowest, rel=0.1)


def test_the_analytic_signal_is_scipys_in_any_chunks():
    noise = np.random.default_rng(0).standard_normal(100_000)
    real = signal.sosfiltfilt(signal.butter(6, [0.1, 0.8], "band", output="sos"), noise).astype(np.float32)
    whole, pieces = Analytic(), Analytic()
    at_once = np.concatenate([whole.push(real), whole.finish()])
    assert np.array_equal(np.concatenate([*map(pieces.push, np.array_split(real, 37)), pieces.finish()]), at_once)
    assert np.abs(at_once - signal.hilbert(real) / np.sqrt(2))[2000:-2000].max() < 0.01


def test_a_clock_is_found_at_its_fundamental_and_not_in_noise():
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((1, 8000))
    clock = find_clock(noise + 2 * (np.arange(8000) * 0.0713 % 1 < 0.2), 0.01, 0.5)
    assert clock.rate == pytest.approx(0.0713, abs=0.5 / 8000)
    assert find_clock(noise, 0.01, 0.5).evidence < 16 < clock.evidence
