from itertools import pairwise

import numpy as np
import pytest
from scipy import signal, special, stats

from modrec import ModrecError
from modrec.records import marks
from modrec.records.marks import Chunk, Mark
from modrec.signals.channel import Channel, ChannelSettings
from modrec.signals.source import SourceSettings, modulated

QUIET = {"sample_rate_hz": 1, "doppler_hz": 0, "snr_db": np.inf, "input_power": 1}


def through(samples, found=(), **keys):
    return Channel(ChannelSettings.of(**QUIET | keys)).push(Chunk(0, samples.astype(np.complex64), found))


def gains(count, **keys):
    return through(np.ones(count), **keys).items.astype(complex)


def tone(freq, count):
    return np.exp(2j * np.pi * freq * np.arange(count))


@pytest.mark.parametrize(("fading", "k_factor"), [("rayleigh", 0), ("rice", 1), ("rice", 4), ("rice", 10)])
@pytest.mark.parametrize("over", ["draws", "time"])
def test_the_envelope_is_rayleigh_or_rice(fading, k_factor, over):
    keys = {"redraw": 20} if over == "draws" else {"doppler_hz": 0.1, "los_doppler_hz": 0.0137}
    envelope = np.abs(gains(200_000, fading=fading, k_factor=k_factor, **keys))[::20]
    theory = stats.rice(np.sqrt(2 * k_factor), scale=np.sqrt(0.5 / (k_factor + 1)))
    assert stats.kstest(envelope, theory.cdf).statistic < 0.02  # 0.0163 by chance, once in a hundred
    assert np.mean(envelope**2) == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("num_sinusoids", [8, 32])
def test_the_line_of_sight_has_its_k_factor_and_its_doppler(num_sinusoids):
    faded = gains(400_000, k_factor=4, doppler_hz=0.01, los_doppler_hz=0.00123, num_sinusoids=num_sinusoids)
    direct = abs(np.mean(faded * tone(-0.00123, len(faded)))) ** 2
    assert direct / (np.mean(np.abs(faded) ** 2) - direct) == pytest.approx(4, rel=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_the_autocorrelation_is_bessels_and_the_spectrum_is_symmetric(seed):
    faded = gains(1 << 20, fading="rayleigh", doppler_hz=0.004, seed=seed)
    spectrum = np.abs(np.fft.fft(faded)) ** 2
    lags = np.arange(750)
    assert np.abs(np.fft.ifft(spectrum)[lags] / len(faded) - special.j0(2 * np.pi * 0.004 * lags)).max() < 0.03
    assert spectrum[1 : len(faded) // 2].sum() / spectrum.sum() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("k_factor", [0, 4])
def test_level_crossings_follow_rices_formula(k_factor):
    doppler = 0.002
    envelope = np.abs(gains(3_000_000, k_factor=k_factor, doppler_hz=doppler, num_sinusoids=64))
    for level in (0.4, 0.7, 1.0, 1.4):
        count = np.sum((envelope[:-1] < level) & (envelope[1:] >= level))
        rate = np.sqrt(2 * np.pi * (k_factor + 1)) * doppler * level * np.exp(-k_factor - (k_factor + 1) * level**2)
        expected = len(envelope) * rate * special.i0(2 * level * np.sqrt(k_factor * (k_factor + 1)))
        assert count == pytest.approx(expected, abs=4 * expected**0.5 + 0.02 * expected)


@pytest.mark.parametrize("snr_db", [0, 10, 20])
@pytest.mark.parametrize("k_factor", [0, 4])
def test_bpsks_error_rate_in_fading(snr_db, k_factor):
    bits = np.random.default_rng(1).integers(2, size=1_000_000)
    keys = {"k_factor": k_factor, "redraw": 10}
    received = through(1 - 2 * bits, snr_db=snr_db, **keys).items * gains(len(bits), **keys).conj()
    angle, snr = (np.arange(1000) + 0.5) * np.pi / 2000, 10 ** (snr_db / 10)
    ratio = (1 + k_factor) * np.sin(angle) ** 2  # Craig's form of the error rate, averaged over Rice fading
    expected = np.mean(ratio / (ratio + snr) * np.exp(-k_factor * snr / (ratio + snr))) / 2
    assert np.mean((received.real < 0) != bits) == pytest.approx(
        expected, abs=4 * np.sqrt(3 * expected / len(bits)) + 0.03 * expected
    )


@pytest.mark.parametrize("input_power", [0, 9])
def test_noise_is_white_and_gaussian_at_the_stated_snr(input_power):
    sent = 3 * tone(0.1, 400_000)
    noise = through(sent, fading="none", snr_db=7, input_power=input_power).items - sent
    assert 10 * np.log10(9 / np.var(noise)) == pytest.approx(7, abs=0.03)
    assert stats.kstest(np.append(noise.real, noise.imag) / np.std(noise.real), "norm").statistic < 0.002
    assert np.abs(np.fft.ifft(np.abs(np.fft.fft(noise)) ** 2)[1:]).max() < 0.01 * np.sum(np.abs(noise) ** 2)


@pytest.mark.parametrize("mode", ["QPSK", "GFSK", "SSB", "OFDM"])
def test_an_snr_in_band_counts_the_noise_under_95_percent_of_the_signal(mode):
    sent = next(modulated(SourceSettings.of(modes=mode, samples_per_symbol=8, dwell=1 << 18)))
    noise = through(sent.items, sent.marks, fading="none", snr_db=10, snr_over="band").items - sent.items
    cumulative = np.cumsum(np.fft.fftshift(signal.welch(sent.items, nperseg=4096, return_onesided=False)[1]))
    share = np.ptp(np.searchsorted(cumulative, cumulative[-1] * np.array([0.025, 0.975]))) / 4096
    assert 10 * np.log10(np.var(sent.items) / (np.var(noise) * share)) == pytest.approx(10, abs=0.25)
    with pytest.raises(ModrecError, match="bandwidth_hz"):
        through(sent.items, snr_over="band")


@pytest.mark.parametrize("freq", [-0.3, 0.01, 0.2])
def test_delays_and_offsets_move_a_tone_as_they_should(freq):
    keys = {"path_delays_s": [0, 2.37], "path_gains_db": [0, -6], "freq_offset_hz": 0.0321, "phase_deg": 40}
    for ppm in (0, 300):
        received = through(tone(freq, 20_000), fading="none", clock_offset_ppm=ppm, **keys).items
        paths = np.array([1, 10**-0.3]) @ np.exp(-2j * np.pi * freq * np.array([0, 2.37])) / np.sqrt(1 + 10**-0.6)
        expected = paths * np.exp(2j * np.pi / 9) * tone(freq * (1 + ppm / 1e6) + 0.0321, len(received))
        assert np.abs(received - expected)[20:].max() < 3e-3
        assert len(received) == pytest.approx(20_000 / (1 + ppm / 1e6), abs=11)


def test_paths_fade_apart_with_their_own_power():
    keys = {"fading": "rayleigh", "path_delays_s": [0, 3], "path_gains_db": [0, -10], "redraw": 8}
    first, second = through(np.arange(160_020) % 8 == 0, **keys).items[:160_000].reshape(-1, 8).T[[0, 3]]
    assert (np.var(first), np.var(second)) == pytest.approx((1 / 1.1, 0.1 / 1.1), rel=0.03)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.03


def test_each_redraw_takes_its_offsets_from_within_the_spreads():
    frames = gains(64_000, fading="none", redraw=32, freq_spread_hz=0.01, phase_spread_deg=30).reshape(-1, 32)
    for values in (np.angle(frames[:, 31] / frames[:, 0]) / (62 * np.pi * 0.01), np.angle(frames[:, 0], deg=True) / 30):
        assert stats.kstest(values, stats.uniform(-1, 2).cdf).statistic < 0.04


def test_it_steps_through_snr_and_then_doppler_and_marks_both():
    found = through(np.ones(50), [Mark(13, "other", 1)], snr_db=[1, 2], doppler_hz=[0, 0.1], dwell=10).marks
    assert [mark[::2] for mark in found if mark.key == marks.FULL_BAND_SNR] == [
        (0, 1),
        (10, 2),
        (20, 1),
        (30, 2),
        (40, 1),
    ]
    assert [mark.value for mark in found if mark.key == marks.DOPPLER] == [0, 0, 0.1, 0.1, 0]
    assert Mark(13, "other", 1) in found


def test_a_change_keeps_the_phases_of_the_fades_and_the_carrier():
    channel = Channel(ChannelSettings.of(**QUIET | {"doppler_hz": 1e-3, "freq_offset_hz": 1e-3}))
    before = channel.push(Chunk(0, np.ones(12_345, np.complex64))).items
    channel.change(channel.settings.changed_in_a_stream(doppler_hz=2e-3, freq_offset_hz=-1e-3))
    assert abs(channel.push(Chunk(12_345, np.ones(9, np.complex64))).items[0] - before[-1]) < 0.03
    with pytest.raises(ModrecError, match="seed cannot change"):
        channel.settings.changed_in_a_stream(seed=3)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"redraw": 128, "freq_spread_hz": 1e-3, "phase_spread_deg": 90, "clock_offset_ppm": 900},
        {"clock_offset_ppm": -4000, "path_delays_s": [0, 7.7], "path_gains_db": [0, -3], "freq_offset_hz": 0.1},
        {"input_power": 0, "passband_hz": 0.3, "snr_over": "band", "clock_offset_ppm": 4000},
    ],
)
def test_chunking_changes_nothing(keys):
    settings = ChannelSettings.of(**QUIET | {"snr_db": [3, 9], "doppler_hz": [1e-4, 3e-3], "dwell": 9999} | keys)
    rng = np.random.default_rng(0)
    samples = rng.standard_normal(300_000, np.float32).view(np.complex64)
    found = [Mark(offset, marks.OCCUPANCY, 0.1 + offset / 1e6) for offset in (0, 4321, 70_000)]
    whole, channel = Channel(settings).push(Chunk(0, samples, found)), Channel(settings)
    edges = np.sort([0, 1, 1, 2, 9999, *rng.integers(len(samples), size=60), len(samples)]).tolist()
    parts = [
        channel.push(Chunk(first, samples[first:stop], [mark for mark in found if first <= mark.offset < stop]))
        for first, stop in pairwise(edges)
    ]
    np.testing.assert_allclose(np.concatenate([part.items for part in parts]), whole.items, atol=2e-6)
    assert [mark for part in parts for mark in part.marks] == whole.marks


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"doppler_hz": 0.6}, "doppler_hz is 0.6"),
        ({"path_delays_s": [0, 1]}, "2 path delays but 1 gains"),
        ({"path_delays_s": 5000}, "the most is 4096"),
        ({"snr_db": []}, "snr_db"),
        ({"snr_db": np.nan}, "snr_db"),
        ({"dopler_hz": 1}, "dopler_hz: there is no such key"),
    ],
)
def test_wrong_settings_are_named(keys, message):
    with pytest.raises(ModrecError, match=message):
        ChannelSettings.of(**QUIET | keys)
