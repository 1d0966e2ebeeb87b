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
    channelizer = Channelizer(4096, 200_000, 0, CPU)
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


def rows_of(samples, size, cuts=()):
    """Return the power and the peaks of every whole row, where the samples arrive up to each of `cuts` in turn."""
    ends = [*cuts, len(samples)]
    stft = Stft(size, 2 + int(np.diff(ends, prepend=0).max()) // (2 * size))
    held, power, peaks = torch.from_numpy(np.pad(samples, (size // 2, 0))), [], []
    for end in ends:
        first = stft.num_rows
        stft.extend(held[: end + size // 2], -(size // 2), stft.rows_before(end))
        power.append(stft.power(first, stft.num_rows).copy())
        peaks.append(stft.peaks(first, stft.num_rows).copy())
    return np.concatenate(power), np.concatenate(peaks)


@pytest.mark.parametrize("size", [64, 1024])
def test_the_stft_is_every_second_bin_of_scipys_spectrogram(size):
    samples = noise(21 * size) + 3 * phasor(0.123 * np.arange(21 * size))
    options = {"window": np.kaiser(2 * size, 8), "noverlap": size, "detrend": False, "return_onesided": False}
    frames = signal.spectrogram(np.pad(samples, (size // 2, 0)), **options)[2].T
    wanted = np.fft.fftshift(frames[:, ::2], 1).reshape(10, 2, size).mean(1)
    power, peaks = rows_of(samples, size)
    np.testing.assert_allclose(power, wanted, rtol=2e-3)
    assert np.array_equal(peaks, np.abs(samples[: 20 * size].view(np.float32)).reshape(10, -1).max(1))


@pytest.mark.parametrize("size", [64, 4096])
def test_the_stft_of_noise_is_its_density(size):
    power, _ = rows_of(noise(1 << 17) * np.float32(0.1), size)
    assert power.mean() == pytest.approx(0.01, rel=4 / np.sqrt(power.size))


def test_a_tone_keeps_its_power_and_leaks_nothing_past_two_bins():
    power = rows_of(phasor((40.5 / 256) * np.arange(4096)), 256)[0][1:].mean(0)
    assert power.sum() / 256 == pytest.approx(1, abs=0.25)  # the bins scallop, since the window is twice their number
    assert np.delete(power, range(167, 171)).max() < 10 ** (-50 / 10) * power[168]


@pytest.mark.parametrize("num_cuts", [1, 30, 1000])
def test_the_stft_is_the_same_in_any_blocks(num_cuts):
    samples, cuts = noise(20_000), np.sort(np.random.default_rng(0).integers(20_000, size=num_cuts))
    for pieces, whole in zip(rows_of(samples, 64, cuts), rows_of(samples, 64), strict=True):
        np.testing.assert_allclose(pieces, whole, rtol=1e-4)


def blocks_of(intake, chunks):
    blocks = [(block.numpy().copy(), False) for chunk in chunks for block in intake.push(chunk)]
    return blocks + [(block.numpy().copy(), last) for block, last in intake.finish()]


@pytest.mark.parametrize("length", [0, 1, 127, 3583, 3584, 3585, 3584 + 31, 3584 + 32, 3584 + 33, 2 * 3584, 10_000])
@pytest.mark.parametrize("num_chunks", [1, 77])
def test_the_intake_gives_every_sample_once_in_whole_blocks(length, num_chunks):
    samples, intake = noise(length), Intake(100, CPU)
    blocks = blocks_of(intake, np.array_split(samples, num_chunks))
    assert [(len(block), last) for block, last in blocks[:-1]] == [(3584, False)] * (len(blocks) - 1)
    assert blocks[-1][1] and len(blocks[-1][0]) <= intake.block == 3584
    assert np.array_equal(np.concatenate([block for block, _ in blocks]), samples)
    if length >= 4:
        assert intake.channelizer.isolate(Band(0, 1), 0, length).samples == pytest.approx(samples, abs=1e-5)


def test_the_intake_silences_and_counts_what_is_not_a_number(caplog):
    samples, places = noise(8000), [0, 3583, 3584, 7999]
    spoilt = samples.copy()
    spoilt[places], samples[places] = [np.nan, np.inf, 1e20, complex(0, np.nan)], 0
    assert np.array_equal(np.concatenate([block for block, _ in blocks_of(Intake(100, CPU), [spoilt])]), samples)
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
    now = sum(len(block) for _ in range(intake.held // intake.block + 4) for block in intake.push(samples))
    channelizer = intake.channelizer
    assert intake.held - channelizer.step < now - channelizer.start <= intake.held
    for start in (channelizer.start, now - 1000):
        held = channelizer.isolate(Band(0, 1), start, start + 1000).samples
        assert held == pytest.approx(samples.take(range(start, start + 1000), mode="wrap"), abs=1e-5)
