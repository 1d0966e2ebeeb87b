"""The band simulator against theory: what it states must be true of its samples."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from scipy import fft, signal

from modrec.datasets.sound_library import cached_library, clips_in, write_library
from modrec.records.errors import ModrecError
from modrec.signals import receiver
from modrec.signals.air import random_scene, scene_of
from modrec.signals.receiver import SPUR, receive
from modrec.signals.shaping import gaussian_noise, phasor, raised_cosine
from modrec.signals.sound import Audio
from modrec.signals.stations import Plan, Station
from modrec.signals.systems import Activity

SIZE, RATE_HZ, WHOLE = 1 << 16, 1e6, (0.0, 1.0)
ROLLOFF, SYMBOL_RATE_HZ = 0.35, 50e3


def db(ratio):
    return 10 * np.log10(ratio)


def power(samples):
    return np.mean(np.abs(samples) ** 2, dtype=float)


def station(bursts, snr_db=20.0, offset_hz=200e3, seed=0):
    """Noise with a raised-cosine spectrum, made at a quarter of the scene's rate. Bursts are in the scene's samples."""
    count = SIZE // 4
    shape = raised_cosine(fft.fftfreq(count, 4 / RATE_HZ) / SYMBOL_RATE_HZ, ROLLOFF) ** 0.5
    lasting = fft.ifft(shape * phasor(np.random.default_rng(seed).random(count))).astype(np.complex64)
    samples, bursts = np.zeros_like(lasting), [(start // 4, length // 4) for start, length in bursts]
    for start, length in bursts:
        samples[start : start + length] = lasting[start : start + length]
    return Station(Activity(samples, RATE_HZ / 4, "QPSK", bursts, SYMBOL_RATE_HZ), "mine", offset_hz, snr_db)


def scenes(*stations, count=60):
    plan = Plan(RATE_HZ, SIZE, (-RATE_HZ / 2, RATE_HZ / 2), list(stations))
    return (scene_of(np.random.default_rng(seed), plan) for seed in range(count))


def sent(scene):
    return [truth for truth in scene.truths() if truth.system != SPUR]


def spectrum_of(samples, size=512):
    """Return frequencies in cycles a sample, and the density, which is 1 for white noise of unit power."""
    freq, density = signal.welch(samples, window="blackmanharris", nperseg=size, return_onesided=False, detrend=False)
    return fft.fftshift(freq), fft.fftshift(density)


def is_steady(reception):
    return np.ptp(reception.gain) == 0 and np.abs(reception.samples.view(np.float32)).max() < 0.99


def test_the_stated_snr_is_that_of_the_samples():
    """The noise is measured in the signal's own band, while it is off."""
    errors_db = []
    for scene in scenes(station([(0, SIZE // 2)], snr_db=12)):
        if is_steady(scene.reception):
            (truth,) = sent(scene)
            (freq, on), (_, off) = (
                spectrum_of(scene.samples[: SIZE // 2]),
                spectrum_of(scene.samples[SIZE // 2 + 999 :]),
            )
            apart = np.abs(freq * RATE_HZ - truth.freq_offset_hz) / truth.bandwidth_hz
            signal_power = (on - off)[apart < 1].sum() / len(freq)
            noise_power = np.median(off[apart < 0.5]) * truth.bandwidth_hz / RATE_HZ
            errors_db.append(db(signal_power / noise_power) - truth.snr_db)
            assert truth.snr_db == pytest.approx(12, abs=0.1)
    # Fading and a coarse converter take a little from some scenes.
    assert len(errors_db) > 30 and abs(np.median(errors_db)) < 0.3
    assert np.mean(np.abs(errors_db) < 1.5) >= 0.85


def test_the_stated_band_holds_95_percent_of_the_power():
    shares, widths_hz = [], []
    for scene in scenes(station([(0, SIZE)], snr_db=35)):
        (truth,) = sent(scene)
        freq, density = spectrum_of(scene.samples, 4096)
        apart = np.abs(freq * RATE_HZ - truth.freq_offset_hz) / truth.bandwidth_hz
        shares.append(density[apart < 0.5].sum() / density[apart < 2].sum())
        widths_hz.append(truth.bandwidth_hz)
        assert truth.symbol_rate_hz == pytest.approx(SYMBOL_RATE_HZ)
    assert np.median(shares) == pytest.approx(0.95, abs=0.005) and min(shares) > 0.88
    edges = np.linspace(0, 1, 10_001)
    held = np.cumsum(raised_cosine(edges, ROLLOFF))
    assert np.median(widths_hz) == pytest.approx(2 * np.interp(0.95, held / held[-1], edges) * SYMBOL_RATE_HZ, rel=0.02)


def test_the_stated_bursts_are_where_the_power_is():
    bursts = [(4000, 6000), (20_000, 2000), (50_000, 15_000)]
    for scene in (scene for scene in scenes(station(bursts, snr_db=40), count=20) if is_steady(scene.reception)):
        assert [(truth.sample_start, truth.sample_count) for truth in sent(scene)] == bursts
        assert {(truth.transmitter, truth.system) for truth in sent(scene)} == {(0, "mine")}
        level = np.abs(scene.samples - scene.samples.mean())
        for start, count in bursts:
            for inside, outside in ((start, start - 400), (start + count - 400, start + count)):
                assert power(level[inside : inside + 400]) > 4 * power(level[outside : outside + 400])


def test_a_transmission_that_would_collide_is_not_sent():
    first, second = station([(0, 20_000)]), station([(10_000, 8000), (40_000, 8000)], seed=1)
    for scene in scenes(first, second, count=3):
        assert [(truth.transmitter, truth.sample_start) for truth in sent(scene)] == [(0, 0), (1, 40_000)]


def test_no_transmission_is_stated_where_the_samples_were_lost():
    train = station([(start, 1000) for start in range(0, SIZE - 1000, 2000)])
    lossy = [scene for scene in scenes(train, count=100) if (scene.reception.gain == 0).mean() > 0.04]
    assert lossy
    for scene in lossy:
        assert all(scene.samples[truth.sample_start : truth.sample_stop].any() for truth in sent(scene))


def receptions(tones, passband=WHOLE, count=150, size=1 << 14):
    """Receive noise of unit density, with tones given as bins and their power over that density."""
    for number in range(count):
        rng = np.random.default_rng(number)
        spectrum = gaussian_noise(rng, size)
        for place, tone_power in tones.items():
            spectrum[place] += np.sqrt(tone_power * size)
        yield receive(rng, spectrum, passband)


@pytest.mark.parametrize("passband", [WHOLE, (0.0, 0.8), (0.2, 0.3)])
def test_the_stated_noise_density_is_that_of_the_samples(passband):
    errors_db = []
    for reception in receptions({}, passband, count=60):
        freq, density = spectrum_of(reception.samples, 256)
        times = np.arange(0, len(reception.samples), 64)
        stated = np.array([reception.density_at(at, times).mean() for at in freq])
        errors_db.append(np.median(db(density / stated)[np.abs(freq - passband[0]) < 0.45 * passband[1]]))
    # Compression, clicks and combs are not in the stated density.
    assert abs(np.median(errors_db)) < 0.15 and np.mean(np.abs(errors_db) < 0.5) >= 0.8


def test_the_converters_noise_does_not_follow_the_gain(monkeypatch):
    monkeypatch.setattr(receiver, "_gain", lambda _, samples: np.full(len(samples) // 64, 4, np.float32))
    errors_db = []
    for reception in receptions({1001: 1e4}, count=60):
        if len(np.unique(reception.samples.real)) < 300 and np.abs(reception.samples).max() < 0.99:
            freq, density = spectrum_of(reception.samples, 256)
            stated = [reception.density_at(at, np.arange(0, 1 << 14, 64)).mean() for at in freq]
            errors_db.append(np.median(db(density / stated)))
    assert len(errors_db) >= 8 and abs(np.median(errors_db)) < 0.3, np.round(errors_db, 1)


def test_noise_outside_a_narrow_passband_is_far_down():
    drops_db = []
    for reception in receptions({}, (0.2, 0.2), count=20):
        freq, density = spectrum_of(reception.samples, 256)
        drops_db.append(db(np.median(density[np.abs(freq - 0.2) < 0.07]) / np.median(density[freq < -0.1])))
    assert min(drops_db) > 5 and np.median(drops_db) > 20


def lines(reception):
    return np.abs(fft.fft(reception.samples, norm="forward")) ** 2


def test_some_receivers_have_a_mirror_image_22_to_55_db_down():
    images_db = np.array(
        [db(lines(one)[-1001] / lines(one)[1001]) for one in receptions({1001: 1e4}, count=300) if is_steady(one)]
    )
    seen = images_db[images_db > -58]  # the noise in one bin is 82 dB down
    assert len(seen) / len(images_db) == pytest.approx(0.45, abs=3 * 0.5 / len(images_db) ** 0.5)
    assert -56 < seen.min() < -50 and -27 < seen.max() < -21.5


def test_clipping_puts_the_third_harmonic_on_the_other_side_at_the_level_of_theory():
    """I and Q are cut separately, each where its phase passes `angle`; the Fourier series of that gives the level."""
    errors_db = []
    for reception in receptions({1001: 1e4}):
        clipped = np.mean(np.abs(reception.samples.view(np.float32)) >= 0.99)
        if np.ptp(reception.gain) == 0 and clipped > 0.3:
            angle, found = (1 - clipped) * np.pi / 2, lines(reception)
            first = angle + np.sin(2 * angle) / 2
            third = np.sin(2 * angle) / 6 + np.sin(4 * angle) / 12
            errors_db.append(db(found[-3003] / found[1001]) - db((third / first) ** 2))
            assert found[2002] < found[-3003] / 100 and found[3003] < found[-3003] / 10
    assert len(errors_db) > 10 and np.abs(errors_db).max() < 0.5


def test_a_comb_has_evenly_spaced_lines_at_their_stated_power():
    combs = [
        one
        for one in receptions({}, count=200)
        if sum(len(spur.drift) == 2 for spur in one.spurs) > 12 and is_steady(one)
    ]
    errors_db = []
    for reception in combs:
        size, teeth = len(reception.samples), [spur for spur in reception.spurs if len(spur.drift) == 2]
        assert np.ptp(np.diff([spur.centre for spur in teeth])) <= 1.01 / size
        found = lines(reception)
        for spur in (spur for spur in teeth if spur.power * size > 100):
            stated = spur.power * reception.density_at(spur.centre, np.array(0))
            errors_db.append(db(found[round(spur.centre * size)] / stated))
    assert len(errors_db) > 30 and abs(np.median(errors_db)) < 0.5


def test_automatic_gain_pumps_the_floor_as_it_states():
    size, pumped = 1 << 15, 0
    burst = 10 * phasor(0.25 * np.arange(size)) * (np.arange(size) >= size // 2)
    for seed in range(60):
        rng = np.random.default_rng(seed)
        spectrum = gaussian_noise(rng, size) + fft.fft(burst, norm="ortho").astype(np.complex64)
        reception = receive(rng, spectrum, WHOLE)
        before, during = slice(size // 8, 3 * size // 8), slice(5 * size // 8, 7 * size // 8)
        gain = np.repeat(reception.gain, 64)
        stated_db = db(gain[during].mean() / gain[before].mean()) if gain.all() else 0
        is_quantised = len(np.unique(reception.samples.real)) < 300
        if stated_db < -4 and not is_quantised and np.abs(reception.samples.view(np.float32)).max() < 0.99:
            floors = [np.median(spectrum_of(reception.samples[part], 64)[1][4:28]) for part in (during, before)]
            assert db(floors[0] / floors[1]) == pytest.approx(stated_db, abs=1.5)
            pumped += 1
    assert pumped >= 3


def test_the_same_seed_gives_the_same_scene():
    one, same, other = (random_scene(np.random.default_rng(seed), Audio(), most_samples=1 << 15) for seed in (1, 1, 2))
    assert np.array_equal(one.samples, same.samples) and one.truths() == same.truths() != other.truths()


@pytest.mark.filterwarnings("error")
def test_hundreds_of_tiny_scenes_are_sound():
    for seed in range(300):
        most_samples = 8192 << seed % 3
        scene = random_scene(np.random.default_rng(seed), Audio(), most_samples=most_samples)
        assert scene.samples.dtype == np.complex64 and len(scene.samples) <= most_samples, seed
        assert np.abs(scene.samples.view(np.float32)).max() < 1.01, seed  # NaN fails this too
        for truth in scene.truths():
            assert 0 <= truth.sample_start < truth.sample_stop <= len(scene.samples), seed
            assert abs(truth.freq_offset_hz) <= scene.rate_hz / 2 and 0 < truth.bandwidth_hz <= scene.rate_hz, seed
            assert np.isfinite(truth.snr_db), seed


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    """Speech is a tone of 700 Hz, and music has 300 Hz on the left and 500 Hz on the right."""
    import soundfile

    def tones(freqs_hz, seconds, rate_hz):
        return 0.3 * np.sin(2 * np.pi * np.outer(np.arange(round(seconds * rate_hz)) / rate_hz, freqs_hz))

    (folder := tmp_path_factory.mktemp("package") / "usr" / "sounds").mkdir(parents=True)
    soundfile.write(folder / "talk.wav", tones([700], 3, 8000), 8000)
    soundfile.write(folder / "more talk.ogg", tones([700, 2000], 2, 22_050), 22_050)
    soundfile.write(folder / "tune.ogg", tones([300, 500], 46, 8000), 8000)
    soundfile.write(folder / "beep.wav", tones([2000], 0.3, 8000), 8000)
    soundfile.write(folder / "silence.wav", np.zeros(24_000), 8000)
    (folder / "torn.ogg").write_bytes(b"OggS")
    return folder.parents[1]


def pitch_hz(samples, rate_hz):
    return np.abs(fft.rfft(samples)).argmax() * rate_hz / len(samples)


def test_a_library_keeps_talk_and_tunes_at_their_pitch(sounds, tmp_path, caplog):
    write_library(tmp_path / "library", {kind: clips_in(sounds, kind) for kind in ("speech", "music")})
    speech, music = (np.load(tmp_path / "library" / f"{kind}.npy") for kind in ("speech", "music"))
    assert (speech.shape, music.shape) == ((5 * 16_000, 1), (20 * 32_000, 2))
    assert [pitch_hz(speech[:, 0], 16e3), *(pitch_hz(side, 32e3) for side in music.T)] == pytest.approx(
        [700, 300, 500], abs=1
    )
    assert "torn.ogg is left out" in caplog.text

    audio, rng = Audio(tmp_path / "library"), np.random.default_rng(0)
    excerpts = [audio.speech(rng, 0.25, 48e3) for _ in range(40)]
    assert {excerpt.shape for excerpt in excerpts} == {(12_000,)} and audio.music(rng, 0.1, 1e5).shape == (10_000, 2)
    # A tenth is synthetic, and the rest is played up to 15% slower or faster.
    assert np.mean([0.83 < pitch_hz(excerpt, 48e3) / 700 < 1.2 for excerpt in excerpts]) >= 0.75


@pytest.fixture
def apt(sounds, tmp_path, monkeypatch):
    """An `apt-get` that has one real package, called `sounds`."""
    (sounds / "DEBIAN").mkdir(exist_ok=True, mode=0o755)
    (sounds / "DEBIAN" / "control").write_text("Package: sounds\nVersion: 1\nArchitecture: all\nDescription: tones\n")
    if not shutil.which("dpkg-deb"):
        pytest.skip("no dpkg-deb")
    subprocess.run(["dpkg-deb", "-Znone", "--nocheck", "--build", sounds, tmp_path / "sounds.deb"], check=True)
    script = (
        f'[ "$3" = sounds ] && exec cp "{tmp_path}/sounds.deb" .\necho "E: Unable to locate package $3" >&2; exit 100'
    )
    (tmp_path / "apt-get").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "apt-get").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_packages_are_fetched_once_into_the_cache(apt, tmp_path):
    library = cached_library(["sounds"], ["sounds"])
    assert library.is_relative_to(tmp_path / "cache") and np.load(library / "music.npy").shape == (640_000, 2)
    (tmp_path / "sounds.deb").unlink()
    assert cached_library(["sounds"], ["sounds"]) == library


def test_a_package_that_is_not_there_is_named_and_leaves_no_library(apt, tmp_path):
    with pytest.raises(ModrecError, match="'tunes': E: Unable to locate package tunes"):
        cached_library(["sounds"], ["tunes"])
    assert not list((tmp_path / "cache" / "gr-modrec" / "sound").iterdir())
