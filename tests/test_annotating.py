import json

import numpy as np
import pytest
import sigmf
import soundfile
from matplotlib import image

import modrec
from conftest import RATE_HZ, write_sigmf
from modrec.evaluation.boxes import Rectangle, label_places
from modrec.evaluation.spectrogram import plot_recording
from modrec.frontend.waterfall import Waterfall
from modrec.io.opening import open_recording


def test_annotating_keeps_other_peoples_and_twice_gives_the_same_file(tmp_path, scene, modrec_command):
    write_sigmf(tmp_path / "a", scene.samples, [(300_000, 50, {"label": "theirs ä", "comment": "keep"})])
    meta, data = tmp_path / "a.sigmf-meta", tmp_path / "a.sigmf-data"
    before, stamp = json.loads(meta.read_text()), data.stat().st_mtime_ns
    results = [
        json.loads(line) for line in modrec_command("classify", data, "--annotate", "--json").stdout.splitlines()
    ]
    once = meta.read_bytes()
    modrec_command("classify", meta, "--annotate")
    assert (meta.read_bytes(), data.stat().st_mtime_ns) == (once, stamp)
    sigmf.fromfile(meta).validate()
    after = json.loads(once)
    assert (after["global"], after["captures"]) == (before["global"], before["captures"])
    assert before["annotations"][0] in after["annotations"]
    ours = [own for own in after["annotations"] if own not in before["annotations"]]
    assert sorted(
        (own["core:sample_start"], own["core:label"], (own["core:freq_lower_edge"] + own["core:freq_upper_edge"]) / 2)
        for own in ours
    ) == [
        (start, label, pytest.approx(freq_hz, abs=0.1))
        for start, label, freq_hz in sorted((r["sample_start"], r["label"], r["freq_hz"]) for r in results)
    ]


@pytest.mark.parametrize("name", ["g_433.92M_250k.cu8", "a.wav"])
def test_a_raw_or_wav_file_gets_metadata_that_reads_the_same_samples(tmp_path, scene, modrec_command, name):
    pairs, path = scene.samples[:200_000].view("f4").reshape(-1, 2), tmp_path / name
    if name == "a.wav":
        soundfile.write(path, pairs, int(RATE_HZ), "PCM_16")
    else:
        path.write_bytes(np.rint(pairs * 500 + 127.5).astype(np.uint8).tobytes() + b"!")
    modrec_command("classify", path, "--annotate")
    once = (meta := tmp_path / f"{name}.sigmf-meta").read_bytes()
    modrec_command("classify", path, "--annotate")
    assert meta.read_bytes() == once
    sigmf.SigMFFile(json.loads(once)).validate()
    assert modrec.classify_file(meta) == modrec.classify_file(path)
    assert {own.label for own in open_recording(meta).annotations} == {"QPSK", "4FSK"}


def test_what_sigmf_cannot_describe_is_explained(tmp_path, modrec_command):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, (9000, 2)), 48_000, "PCM_24")
    assert "no type for 24-bit" in modrec_command("classify", tmp_path / "a.wav", "--annotate", ok=False).stderr
    (tmp_path / "b.cf32").write_bytes(bytes(8000))
    (tmp_path / "b.cf32.sigmf-meta").write_text("mine")
    assert "does not describe" in modrec_command("classify", tmp_path / "b.cf32", "--annotate", ok=False).stderr
    assert (tmp_path / "b.cf32.sigmf-meta").read_text() == "mine"


def test_the_plot_puts_each_familys_colour_on_its_signal(tmp_path, scene, expected, modrec_command):
    scene.samples.tofile(tmp_path / "a.cf32")
    words = "classify", tmp_path / "a.cf32", "--rate", "250k", "--plot", tmp_path / "a.png"
    modrec_command(*words)
    assert "exists" in modrec_command(*words, ok=False).stderr
    pixels = np.rint(255 * image.imread(tmp_path / "a.png")[..., :3])
    assert pixels.shape == (720, 1280, 3)
    dark = np.flatnonzero(pixels[360].sum(1) < 600)[-1]  # the right edge of the plot, at +125 kHz
    green = np.argwhere((pixels == [0x44, 0xBB, 0x99]).all(2))[:, 1]
    assert (dark - np.median(green)) / 1215 * 250 == pytest.approx(125 - 10, abs=8)
    odd = [modrec.Result(**expected[0].as_dict() | {"label": r"$\oops$"})]  # which would fail as a formula
    plot_recording(tmp_path / "b.png", open_recording(tmp_path / "a.cf32"), odd, r"$\oops$")
    assert (tmp_path / "b.png").exists()


def test_labels_never_overlap_or_leave_the_frame():
    rng, frame = np.random.default_rng(0), Rectangle(0, 0, 700, 570)
    boxes = [Rectangle(left, 0, left + 9, rng.choice([20, 570])) for left in rng.uniform(-5, 700, 50)]
    places = label_places(boxes, [(60, 18)] * 50, frame)
    assert all(place for box, place in zip(boxes, places, strict=True) if box.bottom == 570)
    places = list(filter(None, places))
    assert all(sum(own.meets(other) for other in places) == 1 and own.left >= 0 and own.right <= 700 for own in places)


def test_a_waterfall_shows_a_tone_at_its_level_whatever_the_chunks():
    tone = 0.1 * np.exp(2j * np.pi * 0.25 * np.arange(100_000))
    whole, waterfall = Waterfall(20_000).push(tone), Waterfall(20_000)
    assert np.array_equal(np.concatenate([waterfall.push(part) for part in np.array_split(tone, 71)]), whole)
    assert (whole.shape, whole[0].argmax(), whole.max()) == ((5, 1024), 768, pytest.approx(-20, abs=0.05))
