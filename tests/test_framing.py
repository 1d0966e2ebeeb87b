from itertools import pairwise

import numpy as np
import pytest

import modrec
from conftest import RECIPES
from modrec.datasets.generation import DatasetRecipe, generated
from modrec.frontend.frame_measurement import measure_frames
from modrec.frontend.imager import ImagerSettings, to_images
from modrec.frontend.slicer import Slicer, SlicerSettings
from modrec.records import marks
from modrec.records.marks import Chunk, Follower, Mark
from modrec.signals.shaping import to_real_if

RAMP = np.arange(100, dtype=np.float32)


def sliced(samples, found=(), edges=(), **keys):
    """Return each frame with its first sample and its marks, as a reader of the marks sees them."""
    slicer, follower, frames = Slicer(SlicerSettings.of(**{"length": 10, "normalise": "none"} | keys)), Follower(0), []
    for first, stop in pairwise([0, *edges, len(samples)]):
        chunk = Chunk(first, samples[first:stop], [mark for mark in found if first <= mark.offset < stop])
        for run in follower.runs(slicer.push(chunk)):
            frames += [(start, frame.tolist(), run.state) for start, frame in zip(run.starts, run.items, strict=True)]
    return frames


@pytest.mark.parametrize("hop", [0, 3, 17])
@pytest.mark.parametrize("edges", [(), range(1, 100), (5, 5, 24, 25, 61)])
def test_no_frame_spans_a_retune_or_a_new_label(hop, edges):
    found = [Mark(0, "label", "a"), Mark(14, "label", "a"), Mark(25, "label", "b"), Mark(62, "rx_freq", 1e6)]
    frames = sliced(RAMP, found, edges, hop=hop)
    starts = [start for first, stop in pairwise([0, 25, 62, 100]) for start in range(first, stop - 9, hop or 10)]
    assert [frame[:2] for frame in frames] == [(start, list(range(start, start + 10))) for start in starts]
    assert [state["label"] for _, _, state in frames] == ["a" if start < 25 else "b" for start in starts]
    assert ["rx_freq" in state for _, _, state in frames] == [start >= 62 for start in starts]


def test_the_squelch_drops_quiet_frames_and_passes_their_tags_on():
    samples = np.repeat([1, 0.001, 0.001, 1, 0.001], 10).astype(np.float32)
    frames = sliced(samples, [Mark(4, "x", 1), Mark(15, "x", 2), Mark(20, "rx_time", 0)], squelch_dbfs=-30)
    assert [(start, state["x"], state.get(marks.RX_TIME_SAMPLE)) for start, _, state in frames] == [
        (0, 1, None),
        (30, 2, 20),
    ]


def test_frames_are_normalised_and_silence_stays_silent():
    samples = np.array([3j, 4, 0, 0], np.complex64)
    assert np.allclose([frame for _, frame, _ in sliced(samples, length=2, normalise="peak")], [[0.75j, 1], [0, 0]])
    assert np.allclose(sliced(samples, length=2, normalise="power")[0][1], np.array([3j, 4]) / 12.5**0.5)


def test_an_image_is_its_frame_row_by_row_from_black_to_white():
    image = to_images(5 * RAMP[None, :12] - 7, ImagerSettings(height=3, width=4))[0]
    np.testing.assert_allclose(image, np.arange(12).reshape(3, 4) / 11, atol=1e-6)


def test_baseband_is_moved_up_to_the_if():
    image = to_images(np.ones((1, 1024), np.complex64), ImagerSettings())[0]
    np.testing.assert_allclose(image, np.tile(0.5 + 0.5 * np.cos(2 * np.pi * np.arange(32) / 32), (32, 1)), atol=1e-5)


def frames_of(modes, kind="frames", count=60, source=None, **channel):
    """Return unaligned frames at any phase, for one of the shipped models."""
    shaped = {"samples_per_symbol": 64, "pulse": "rectangular"} if kind == "images" else {}
    recipe = DatasetRecipe.of(
        seed=77,
        frames=count,
        length=1024 if kind == "images" else 128,
        source={"modes": modes, **shaped, **(source or {})},
        channel={
            "sample_rate_hz": 1,
            "doppler_hz": 0,
            "fading": "none",
            "phase_spread_deg": 180,
            "snr_db": 15,
            **channel,
        },
    )
    return np.concatenate([chunk.items for chunk in generated(recipe)])


@pytest.fixture(scope="module", params=["frames", "images"])
def framed(request):
    return modrec.Model(request.param, "cpu")


def labels_of(model, samples):
    return np.array([result.label for result in modrec.classify(samples.ravel(), model=model)])


def test_the_shipped_models_name_their_papers_modes(framed):
    paper = DatasetRecipe.load(RECIPES / "datasets" / {"frames": "rice.toml", "images": "if.toml"}[framed.form.kind])
    modes = paper.source["modes"]
    right = labels_of(framed, 1e-3 * frames_of(modes, framed.form.kind, freq_spread_hz=1e-4)) == np.repeat(modes, 60)
    assert right.mean() > 0.93
    assert right.reshape(-1, 60).mean(1).min() > 0.6


def test_they_answer_unknown_for_noise_and_for_signals_off_their_rate_or_carrier(framed):
    kind, sps = framed.form.kind, 64 if framed.form.kind == "images" else 4
    modes = "BPSK QPSK 16QAM 2FSK"
    for samples in (
        frames_of("noise", kind, 200),
        frames_of(modes, kind, source={"samples_per_symbol": sps * 1.8}),
        frames_of(modes, kind, source={"samples_per_symbol": sps * 0.55}),
        frames_of(modes, kind, freq_offset_hz=0.55 / sps),
        np.zeros(2048, np.complex64),
        np.full(2048, np.nan, np.complex64),
    ):
        assert np.mean(labels_of(framed, samples) == "unknown") > 0.85


def test_every_frame_gets_a_result_however_it_arrives(framed):
    frames, size = frames_of("BPSK", framed.form.kind, 20), framed.form.size
    whole = modrec.classify(frames.ravel(), 1e6, model=framed)
    assert [(result.sample_start, result.sample_count) for result in whole] == [(n * size, size) for n in range(20)]
    engine = modrec.Engine(1e6, model=framed)
    assert [r.label for part in np.array_split(frames.ravel(), 7) for r in engine.push(part)] == [
        r.label for r in whole
    ]
    items = to_images(frames, ImagerSettings()) if framed.form.kind == "images" else frames
    assert [r.label for r in modrec.Engine(model=framed).push_frames(items)] == [r.label for r in whole]
    with pytest.raises(modrec.ModrecError, match=f"needs {framed.form}, but it was given frames of 64 samples"):
        engine.push_frames(frames[:, :64])


def test_an_image_model_takes_a_real_if_stream():
    real = to_real_if(frames_of("8PSK", "images").ravel(), 1 / 32)
    assert np.mean(labels_of(modrec.Model("images", "cpu"), real) == "8PSK") > 0.95


def test_a_frames_band_and_snr_are_measured():
    measured = measure_frames(frames_of("QPSK", count=300, freq_offset_hz=0.1, snr_db=10))
    assert np.median(measured.centre) == pytest.approx(0.1, abs=0.005)
    assert np.median(measured.width) == pytest.approx(0.258, rel=0.15)
    assert np.median(measured.snr_db) == pytest.approx(10 - 10 * np.log10(0.258), abs=1)
