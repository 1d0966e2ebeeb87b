"""Annotated recordings: generating them, reading their truth, and the two commands."""

import json
import math
from dataclasses import astuple

import numpy as np
import pytest
import sigmf

from conftest import RECIPES, write_sigmf
from modrec.datasets.scenes import SceneRecipe, write_scenes
from modrec.evaluation import recordings
from modrec.evaluation.recordings import read_annotated_recordings
from modrec.io.annotating import Annotator
from modrec.io.opening import open_recording
from modrec.io.truths import write_recording
from modrec.records.errors import ModrecError
from modrec.records.labels import family_of
from modrec.records.result import Result
from modrec.records.truth import Truth
from modrec.signals.air import random_scene
from modrec.signals.scenes import Emitter, render
from modrec.signals.shaping import gaussian_noise
from modrec.signals.sound import Audio

RECIPE = SceneRecipe.load(RECIPES / "datasets" / "air.toml").changed(scenes=12, most_samples=1 << 15)
NOISE = gaussian_noise(np.random.default_rng(0), 10_000)
QPSK = Truth("QPSK", 1000, 4000, 1e5, 2e4, 20.0, 1.6e4, 0)


def result_of(truth):
    place = truth.sample_start, truth.sample_count, truth.freq_offset_hz, truth.bandwidth_hz
    figures = truth.snr_db, -30, truth.symbol_rate_hz, None, None, "made"
    return Result(truth.label, 0.95, family_of(truth.label), 0.95, truth.transmitter, *place, *figures)


def annotate(path, results):
    Annotator(path, open_recording(path)).write(results)


def truths_in(path):
    ((_, truths),) = read_annotated_recordings(path).values()
    return truths


def edit(path, change):
    change(document := json.loads(path.read_text()))
    path.write_text(json.dumps(document))


def box(start, label, low_khz=None, high_khz=None):
    edges = {} if low_khz is None else {"freq_lower_edge": 1e8 + 1e3 * low_khz, "freq_upper_edge": 1e8 + 1e3 * high_khz}
    return start, 500, ({"label": label} if label else {}) | edges


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_scenes(RECIPE, path := tmp_path_factory.mktemp("air") / "scenes")
    return path


@pytest.mark.filterwarnings("error")  # `sigmf` only warns of an extension that is not declared
def test_scenes_are_valid_sigmf_with_the_simulators_samples_and_truth(folder):
    annotated = read_annotated_recordings(folder)
    assert len(annotated) == 12
    for number, (name, (recording, truths)) in enumerate(annotated.items()):
        rng = np.random.default_rng(np.random.SeedSequence(RECIPE.seed, spawn_key=(number,)))
        scene = random_scene(rng, Audio(), RECIPE.all_shares(), RECIPE.most_samples)
        sigmf.validate.validate(json.loads((folder / name).read_text()))
        assert np.array_equal(sigmf.sigmffile.fromfile(folder / name).read_samples(), scene.samples)
        assert recording.tuning.sample_rate_hz == scene.rate_hz
        for read, made in zip(truths, sorted(scene.truths(), key=lambda truth: truth.sample_start), strict=True):
            assert astuple(read) == pytest.approx(astuple(made), abs=1e-3)


def test_a_model_that_says_the_truth_gets_full_marks(folder, tmp_path, monkeypatch, modrec_command):
    truths = {recording.data_path: found for recording, found in read_annotated_recordings(folder).values()}
    monkeypatch.setattr(recordings, "stream_results", lambda recording, *_: map(result_of, truths[recording.data_path]))
    printed = modrec_command("evaluate", "wideband", folder, tmp_path / "a.html", "--device", "cpu").stdout
    numbers = json.loads((tmp_path / "a.json").read_text())
    assert [numbers[key]["value"] for key in ("score", "accuracy", "transmission_recall", "precision")] == [1] * 4
    assert numbers["score"]["count"] > 10 and numbers["map"]["mode"]["at_50_to_95"] == 1
    assert "Stray tracks: 0." in printed


def test_shares_choose_what_is_on_the_air(tmp_path):
    write_scenes(RECIPE.changed(scenes=6, shares={"DMR": 1, "Costas": 1}, other_share=0), tmp_path / "a")
    truths = [truth for _, found in read_annotated_recordings(tmp_path / "a").values() for truth in found]
    assert {truth.label for truth in truths if truth.system != "spur"} == {"4FSK", "Costas"}


def test_annotating_keeps_the_truth_and_adds_nothing_to_it(tmp_path):
    write_recording(path := tmp_path / "a.sigmf-meta", NOISE, 1e6, [QPSK], "")
    stray = Truth("OOK", 6000, 1000, -2e5, 1e4, 9.0, None, 1)
    for _ in range(2):
        annotate(path, [result_of(QPSK), result_of(stray)])
        assert (len(json.loads(path.read_text())["annotations"]), truths_in(path)) == (3, [QPSK])
    sigmf.validate.validate(json.loads(path.read_text()))

    edit(path, lambda document: document["annotations"][1].pop("core:uuid"))  # as some viewers do
    edit(path, lambda document: document["annotations"][2].update({"core:label": "2FSK"}))
    assert [truth.label for truth in truths_in(path)] == ["QPSK", "2FSK"]


@pytest.mark.parametrize("model", ["wideband", "frames"])
def test_a_models_own_annotations_are_refused_as_truth(model, tmp_path, modrec_command):
    write_sigmf(path := tmp_path / "a.sigmf-meta", NOISE, [])
    annotate(path, [result_of(QPSK)])
    failed = modrec_command("evaluate", model, tmp_path, tmp_path / "a.html", "--device", "cpu", ok=False)
    assert "once a person has edited them" in failed.stderr


def test_a_users_boxes_of_like_label_and_band_are_one_transmitter(tmp_path):
    boxes = [
        box(0, "GFSK", 90, 110),
        box(1000, "gfsk", 95, 112),
        box(2000, "GMSK", 88, 108),
        box(3000, "GFSK", 112, 132),
        box(4000, "OOK", 90, 110),
        box(5000, None, -50, -40),
        box(6000, None),
        box(7000, "noise"),
        box(8000, "Wi-Fi", -600, 600),
        box(9000, "DMR"),
    ]
    write_sigmf(path := tmp_path / "a.sigmf-meta", NOISE, boxes)
    truths = truths_in(path)
    assert [truth.transmitter for truth in truths] == [1, 1, 1, 2, 3, 4, 5, 6]
    assert [(truths[at].freq_offset_hz, truths[at].bandwidth_hz) for at in (0, -2, -1)] == [
        (1e5, 2e4),
        (0, 1e6),
        (0, math.inf),
    ]


def test_a_retune_ends_a_transmitter(tmp_path):
    write_sigmf(path := tmp_path / "a.sigmf-meta", NOISE, [box(0, "OOK", 90, 110), box(6000, "OOK", 190, 210)])
    edit(path, lambda document: document["captures"].append({"core:sample_start": 5000, "core:frequency": 100.1e6}))
    assert [(truth.transmitter, truth.freq_offset_hz) for truth in truths_in(path)] == [(1, 1e5), (2, 1e5)]


def test_a_recording_is_empty_only_where_that_is_stated(tmp_path, caplog):
    write_recording(tmp_path / "generated.sigmf-meta", NOISE, 1e6, [], "")
    write_sigmf(tmp_path / "quiet.sigmf-meta", NOISE, [box(0, "Noise")])
    write_sigmf(tmp_path / "unread.sigmf-meta", NOISE, [])
    (tmp_path / "._quiet.sigmf-meta").write_bytes(b"\0\5\26\7")
    found = {name: truths for name, (_, truths) in read_annotated_recordings(tmp_path).items()}
    assert found == {"generated.sigmf-meta": [], "quiet.sigmf-meta": []}
    assert "unread.sigmf-meta" in caplog.text


def test_a_bad_field_of_the_extension_is_named(tmp_path):
    write_recording(path := tmp_path / "a.sigmf-meta", NOISE, 1e6, [QPSK], "")
    edit(path, lambda document: document["annotations"][0].update({"modrec:snr_db": "high"}))
    with pytest.raises(ModrecError, match=r"a\.sigmf-meta: the annotation at sample 1000: modrec:snr_db: .*'high'"):
        read_annotated_recordings(tmp_path)


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("scenes = 1\n[shares]\nDRN = 1", "generate r.toml out", "there is no mode or system 'DRN'"),
        ("scenes = 1\nother_share = 0", "generate r.toml out", "every share is 0"),
        ("scenes = 1\nmost_samples = 100", "generate r.toml out", "most_samples"),
        ("scenes = 1\n[sound]\nspeech = 'a b'\nmusic = 'cd'", "generate r.toml out", "sound.speech"),
        ("scenes = 1", "generate r.toml out --frames 3", "give --scenes, not --frames"),
        ("scenes = 1", "generate r.toml out --scenes 100000000000", "out would take"),
        ("scenes = 1", "generate r.toml . --overwrite", "exists"),
        ("frames = 1", "generate r.toml out --scenes 3", "give --frames, not --scenes"),
        ("scenes = 1", "evaluate frames r.toml", "makes scenes for a wideband model"),
        ("frames = 1", "evaluate wideband r.toml", "needs a stream of samples"),
        ("", "evaluate wideband .", "holds no .sigmf-meta"),
        ("", "evaluate wideband none", "No such file"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(text, words, message, tmp_path, monkeypatch, modrec_command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.toml").write_text(text)
    (line,) = modrec_command(*words.split(), ok=False).stderr.splitlines()
    assert message in line
    assert [path.name for path in tmp_path.iterdir()] == ["r.toml"]


def test_the_command_makes_the_recipes_first_scenes(folder, tmp_path, modrec_command):
    text = (RECIPES / "datasets" / "air.toml").read_text().replace("1_048_576", "32_768")
    (tmp_path / "r.toml").write_text(text)
    assert "2 scenes with" in modrec_command("generate", tmp_path / "r.toml", tmp_path / "ä b", "--scenes", 2).stdout
    made = sorted((tmp_path / "ä b").iterdir())
    assert len(made) == 4 and all(path.read_bytes() == (folder / path.name).read_bytes() for path in made)


def test_the_shipped_model_is_scored_on_a_users_recording(tmp_path, modrec_command):
    samples = render([Emitter("QPSK", 100e3, 50e3, 25, [(20_000, 80_000)])], 120_000, 1e6, seed=1).samples
    edges = {"freq_lower_edge": 100.07e6, "freq_upper_edge": 100.13e6}
    write_sigmf(tmp_path / "a.sigmf-meta", samples, [(20_000, 80_000, {"label": "psk", **edges})])
    printed = modrec_command("evaluate", "wideband", tmp_path, tmp_path / "a.html", "--device", "cpu").stdout
    assert "Transmitters: 1. With a right row: 1. Stray tracks: 0." in printed
