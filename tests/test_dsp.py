import numpy as np
import pytest
import torch
from scipy import signal

from made_bands import CPU, noise
from modrec.dsp.analytic import Analytic
from modrec.dsp.band import Band
from modrec.dsp.channelizer import Channelizer
from modrec.dsp.clock import find_clock
from modrec.dsp.intake import Intake
from modrec.dsp.stft import Stft
from modrec.signals.shaping import phasor


def test_bands_meet_across_the_edge():
    low, high = Band(-0.49, 0.04), Band(0.48, 0.04)
    assert low.overlap(high) == pytest.approx(0.01)
    assert low.hull(high).width == pytest.approx(0.07)
    assert low.holds(0.495)


@pytest.mark.parametrize("freq", [0.0, 0.12345, -0.4999])
def test_an_isolated_tone_runs_on_across_blocks_beside_one_60_db_stronger(freq):
    channelizer = Channelizer(4096, 200_000, CPU)
    time = np.arange(40 * channelizer.step + 2 * channelizer.margin) - channelizer.margin
    channelizer.append(torch.from_numpy(phasor(freq * time) + 1000 * phasor((freq + 0.1) * time)))
    baseband = channelizer.isolate(Band(freq, 0.01), 4096, 100_000)
    instants = 4096 + np.arange(len(baseband.samples)) / baseband.rate
    error = baseband.samples * phasor(-(freq - baseband.centre) * instants)
    assert error.std() < 1000 * 10 ** (-90 / 20)
    assert abs(error.mean()) == pytest.approx(1, abs=0.01)


def test_the_analytic_signal_is_scipys_in_any_chunks():
    white = np.random.default_rng(0).standard_normal(100_000)
    real = signal.sosfiltfilt(signal.butter(6, [0.1, 0.8], "band", output="sos"), white).astype(np.float32)
    whole, pieces = Analytic(), Analytic()
    at_once = np.concatenate([whole.push(real), whole.finish()])
    assert np.array_equal(np.concatenate([*map(pieces.push, np.array_split(real, 37)), pieces.finish()]), at_once)
    assert np.abs(at_once - signal.hilbert(real) / np.sqrt(2))[2000:-2000].max() < 0.01


def test_a_clock_is_found_at_its_fundamental_and_not_in_noise():
    rng = np.random.default_rng(0)
    white = rng.standard_normal((1, 8000))
    clock = find_clock(white + 2 * (np.arange(8000) * 0.0713 % 1 < 0.2), 0.01, 0.5)
    assert clock.rate == pytest.approx(0.0713, abs=0.5 / 8000)
    assert find_clock(white, 0.01, 0.5).evidence < 16 < clock.evidence


def rows_of(samples, size):
    stft = Stft(size, Intake.of(samples, 1_000_000).channelizer.read, len(samples) // size)
    return stft.power(0, stft.rows_before(len(samples)))


@pytest.mark.parametrize("size", [64, 1024])
def test_the_stft_is_every_second_bin_of_scipys_spectrogram(size):
    samples = noise(21 * size) + 3 * phasor(0.123 * np.arange(21 * size))
    options = {"window": np.kaiser(2 * size, 8), "noverlap": size, "detrend": False, "return_onesided": False}
    frames = signal.spectrogram(np.pad(samples, (size // 2, 0)), **options)[2].T
    wanted = np.fft.fftshift(frames[:, ::2], 1).reshape(10, 2, size).mean(1)
    np.testing.assert_allclose(rows_of(samples, size), wanted, rtol=2e-3)


def test_the_envelope_has_the_power_and_the_peaks():
    envelope = Intake.of(samples := noise(12_800), 1000).envelope
    assert np.array_equal(envelope.peaks(0, 12_800, 128), np.abs(samples.view(np.float32)).reshape(100, -1).max(1))
    wanted = (np.abs(samples) ** 2).reshape(10, -1).mean(1)
    assert envelope.powers(np.arange(0, 12_801, 1280)) == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("size", [64, 4096])
def test_the_stft_of_noise_is_its_density(size):
    power = rows_of(noise(1 << 17) * np.float32(0.1), size)
    assert power.mean() == pytest.approx(0.01, rel=4 / np.sqrt(power.size))


def test_a_tone_keeps_its_power_and_leaks_nothing_past_two_bins():
    power = rows_of(phasor((40.5 / 256) * np.arange(4096)), 256)[1:].mean(0)
    assert power.sum() / 256 == pytest.approx(1, abs=0.25)  # the bins scallop, since the window is twice their number
    assert np.delete(power, range(167, 171)).max() < 10 ** (-50 / 10) * power[168]


def test_rows_are_the_same_in_any_order_and_after_their_samples_have_become_spectra():
    rng, samples = np.random.default_rng(0), noise(60_000)
    channelizer, wanted = Intake.of(samples, 48_000).channelizer, rows_of(samples, 64)
    stft = Stft(64, channelizer.read, 50)
    for first in rng.integers(400, size=100).tolist():
        channelizer.isolate(Band(0, 0.1), start := int(rng.integers(59_000)), start + 100)
        last = first + int(rng.integers(1, 51))
        np.testing.assert_allclose(stft.power(first, last), wanted[first:last], rtol=1e-3)


@pytest.mark.parametrize("length", [0, 1, 127, 447, 448, 449, 448 + 31, 448 + 32, 448 + 33, 2 * 448, 10_000])
@pytest.mark.parametrize("num_chunks", [1, 77])
def test_the_intake_takes_every_sample_once_in_whole_blocks(length, num_chunks):
    samples, intake = noise(length), Intake(100, CPU)
    positions = [now for chunk in np.array_split(samples, num_chunks) for now in intake.push(chunk)]
    assert not intake.has_ended
    *positions, last = *positions, *intake.finish()
    assert positions == list(range(448, 448 * len(positions) + 1, 448))
    assert intake.has_ended and last == length <= 448 * (len(positions) + 1)
    assert np.array_equal(intake.channelizer.read(-10, length + 1000), np.pad(samples, (10, 1000)))
    if length >= 4:
        assert intake.channelizer.isolate(Band(0, 1), 0, length).samples == pytest.approx(samples, abs=1e-5)


def test_the_intake_silences_and_counts_what_is_not_a_number(caplog):
    samples, places = noise(8000), [0, 3583, 3584, 7999]
    spoilt = samples.copy()
    spoilt[places], samples[places] = [np.nan, np.inf, 1e20, complex(0, np.nan)], 0
    assert np.array_equal(Intake.of(spoilt, 100).channelizer.read(0, 8000), samples)
    assert sum(record.args[0] for record in caplog.records) == len(places)


@pytest.mark.parametrize(
    "rate_hz",
    [
        100,
        48_000,
        1_000_000,
    ],
)
def test_the_channelizer_holds_the_latest_samples_after_its_ring_has_turned(rate_hz):
    intake = Intake(rate_hz, CPU)
    samples = noise(intake.block)
    *_, now = (now for _ in range(intake.held // intake.block + 4) for now in intake.push(samples))
    channelizer = intake.channelizer
    assert intake.held - channelizer.step < now - channelizer.start <= intake.held
    for start in (channelizer.start, now - 1000):
        held = channelizer.isolate(Band(0, 1), start, start + 1000).samples
        assert held == pytest.approx(samples.take(range(start, start + 1000), mode="wrap"), abs=1e-5)
