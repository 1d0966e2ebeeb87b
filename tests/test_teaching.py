"""What is learnt, with no learner running: the commands do its work in their own process."""

import json
import shutil

import numpy as np
import pytest
import sigmf

import modrec
from conftest import labels_in, signal, write_sigmf
from modrec.learner import trials
from modrec.learner.capture import About, Capture
from modrec.learner.consolidation import Consolidation
from modrec.learner.office import Office
from modrec.learner.outbox import Outbox
from modrec.learner.wire import Request
from modrec.models import bundle, store
from modrec.models.store import Store
from modrec.signals.scenes import Emitter, render
from modrec.signals.shaping import gaussian_noise

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def teach(tmp_path, modrec_command):
    def teach(label, recordings, *words, ok=True):
        paths = [tmp_path / f"{len(list(tmp_path.iterdir())) + number}.cf32" for number in range(len(recordings))]
        for samples, path in zip(recordings, paths, strict=True):
            samples.astype(np.complex64).tofile(path)
        return modrec_command("teach", label, *paths, "--rate", "1M", *words, ok=ok)

    return teach


def captures(mode, count=3):
    return [signal(mode, seed) for seed in range(count)]


def fresh(mode):
    return labels_in(*(signal(mode, seed) for seed in range(100, 106)))


def remote(seed, unit, offset_hz=-2e5):
    """Return a burst of pulse-width keying whose short pulse lasts `unit` samples."""
    rng = np.random.default_rng(seed)
    chips = np.concatenate([[1, bit, bit, 0] for bit in rng.integers(2, size=60)])
    burst = np.pad(np.repeat(chips, unit), 20_000)
    return burst * np.exp(2j * np.pi * offset_hz / 1e6 * np.arange(len(burst))) + 0.2 * gaussian_noise(rng, len(burst))


def test_a_taught_mode_is_named_and_the_old_ones_still_are(teach, modrec_command):
    label = '../ä "$(x)" [b]周波数'
    assert fresh("DTMF").count("unknown") >= 4
    said = teach(label, captures("DTMF")).stdout
    assert said.count(": took ") == 3
    assert f"{label} is live as a mode" in said
    assert fresh("DTMF").count(label) >= 5
    assert fresh("QPSK") + fresh("4FSK") == ["QPSK"] * 6 + ["4FSK"] * 6
    assert labels_in(signal("DTMF", 100), pinned=0) != [label]
    assert label in modrec_command("models", "list").stdout
    assert not any("ä" in path.name for path in Store.open().path.rglob("*"))
    sigmf.fromfile(next(Store.open().path.glob("wideband/captures/*/*-meta"))).validate()


def test_a_signal_that_the_model_names_becomes_a_system_told_by_its_timing(teach):
    assert "a system that uses OOK" in teach("gate", [remote(0, 100)]).stdout
    teach("bell", [remote(1, 160)])
    assert labels_in(remote(2, 102, 3e5), remote(3, 157), remote(4, 400), signal("BPSK", 0)) == [
        "gate",
        "bell",
        "OOK",
        "BPSK",
    ]
    assert {result.family for result in modrec.classify(remote(2, 100), 1e6)} == {"ask"}
    assert modrec.Model(device="cpu").bundle.manifest.labels == modrec.Model(pinned=0).bundle.manifest.labels


def kinds():
    return modrec.Model(device="cpu").bundle.manifest.lessons.kinds


@pytest.mark.parametrize("seeds", [(0, 0, 0), (0, 1, 0)], ids=["one file", "two files"])
def test_the_last_lesson_decides_the_kind_and_what_is_said_is_true(teach, modrec_command, seeds):
    def says(seed, *words):
        return teach("keypad", [signal("DTMF", seed)], *words).stdout

    for seed, kind in zip(seeds, ("system", "mode", "system"), strict=True):
        assert f"live as a {kind}" in says(seed, "--as", kind)
        assert kinds() == {"keypad": kind}
    version = modrec.Model(device="cpu").version
    assert f"The model is {version}." in says(0, "--as", "system")
    modrec_command("models", "rollback")
    teach("gate", [remote(0, 100)])
    assert kinds() == {"keypad": "mode", "gate": "system"}
    assert "live as a system" in says(0, "--as", "system")
    assert kinds() == {"keypad": "system", "gate": "system"}


def test_a_repeated_lesson_tells_what_holds_now(teach, modrec_command):
    assert "live as a mode" in teach("keypad", captures("DTMF", 1)).stdout
    teach("keypad", [signal("DTMF", 1)], "--as", "system")
    assert "live as a system" in teach("keypad", captures("DTMF", 1)).stdout
    modrec_command("models", "forget", "keypad")
    modrec_command("models", "rollback")
    assert "live as a system" in teach("keypad", captures("DTMF", 1)).stdout
    assert kinds() == {"keypad": "system"}


@pytest.mark.parametrize("asked", [("system", "mode", "system"), ("mode", "system", "mode")])
def test_the_last_lesson_decides_through_the_outbox_and_an_export(asked, tmp_path, monkeypatch, modrec_command):
    office, outbox = Office(Store.open()), Outbox(Store.open())
    for time, kind in enumerate(asked, 1):
        outbox.put(Capture(About(label="keypad", kind=kind, time=time), signal("DTMF", 0)), Request(op="capture"))
    outbox.flush(office.answer)
    office.teacher("wideband").absorb()
    assert kinds() == {"keypad": asked[-1]}
    modrec_command("models", "export", tmp_path / "out")
    monkeypatch.setenv("MODREC_HOME", str(tmp_path / "other"))
    assert f"live as a {asked[-1]}" in modrec_command("models", "import", tmp_path / "out", "--device", "cpu").stdout
    assert kinds() == {"keypad": asked[-1]}


def test_a_mode_that_waits_for_the_network_is_overtaken_by_a_lesson_that_makes_it_a_system(monkeypatch):
    monkeypatch.setattr(trials, "_LEAST_NAMED", 2)  # which no mode meets
    teacher = Office(Store.open()).teacher("wideband")
    mode, system = (Capture(About(label="twin", kind=kind), signal("QPSK", 0)) for kind in ("mode", "system"))
    teacher.ledger.add(mode)
    teacher.absorb()
    assert teacher.ledger.outcome(mode.id).state == "waiting"
    teacher.ledger.add(system)
    teacher.absorb()
    assert all("live as a system" in teacher.ledger.outcome(own.id).text for own in (mode, system))
    assert (kinds(), teacher.to_consolidate()) == ({"twin": "system"}, {})


def test_it_takes_the_strongest_signal_unless_told_where(teach, tmp_path, modrec_command):
    emitters = [Emitter("QPSK", -2e5, 6e4, 25), Emitter("DTMF", 2.5e5, 4e4, 15), Emitter("CW", 1e4, 1e5, 45)]
    band = render(emitters, 300_000, 1e6, 0).samples
    assert "took QPSK at -200 kHz" in teach("link", [band]).stdout
    assert "kHz" in teach("keypad", [band], "--freq", "250k", "--as", "mode").stdout
    assert {own.label for own in modrec.classify(band, 1e6)} == {"link", "keypad", "CW"}
    modrec_command("models", "forget", "keypad")
    write_sigmf(tmp_path / "marked", band, [(0, 300_000, {"freq_lower_edge": 100.22e6, "freq_upper_edge": 100.28e6})])
    assert " at 100.2" in modrec_command("teach", "dial", tmp_path / "marked.sigmf-meta").stdout


def test_noise_is_refused_and_a_taught_label_never_fires_on_the_empty_band(teach):
    def receiver(samples):
        return np.convolve(samples, [0.5, 0.3j, 0.2]) + 0.004 + 0.002 * np.exp(0.9j * np.arange(len(samples) + 2))

    empties = [receiver(0.01 * gaussian_noise(np.random.default_rng(seed), 400_000)) for seed in range(12)]
    assert "noise is not learnt" in teach("room", empties[:1], ok=False).stderr
    teach("keypad", [receiver(samples) for samples in captures("DTMF")])
    assert labels_in(*(receiver(signal("DTMF", seed)) for seed in range(100, 106))).count("keypad") >= 4
    assert not any(result.label == "keypad" for samples in empties for result in modrec.classify(samples, 1e6))


def test_a_contradiction_is_questioned_and_force_relabels(teach):
    teach("first", captures("DTMF"))
    for recordings in (captures("DTMF", 1), [signal("DTMF", 50)]):
        assert "taught before as first" in teach("second", recordings, ok=False).stderr
    assert fresh("DTMF").count("first") >= 5
    teach("second", captures("DTMF"), "--force")
    assert fresh("DTMF").count("second") >= 5


def test_lessons_add_up_and_can_be_undone(teach, modrec_command):
    def state():
        lessons = modrec.Model(device="cpu").bundle.manifest.lessons
        return lessons and (list(lessons.kinds), len(lessons.captures))

    teach("keypad", captures("DTMF", 2))
    teach("keypad", captures("DTMF", 3))
    assert state() == (["keypad"], 3)
    modrec_command("models", "forget", "keypad")
    assert (state(), "keypad" in fresh("DTMF")) == (([], 0), False)
    modrec_command("models", "rollback")
    assert state() == (["keypad"], 3)
    modrec_command("models", "rollback")
    teach("gate", [remote(0, 100)])
    assert state() == (["keypad", "gate"], 3)
    modrec_command("models", "rollback")
    modrec_command("models", "rollback")
    assert state() is None
    assert "nothing to roll back" in modrec_command("models", "rollback", ok=False).stderr
    assert "was not taught" in modrec_command("models", "forget", "QPSK", ok=False).stderr


def test_an_export_serves_as_a_model_and_teaches_another_store(teach, tmp_path, modrec_command, monkeypatch):
    teach("keypad", captures("DTMF"))
    modrec_command("models", "export", tmp_path / "out")
    assert "exists" in modrec_command("models", "export", tmp_path / "out", ok=False).stderr
    monkeypatch.setenv("MODREC_HOME", str(tmp_path / "other"))
    assert labels_in(signal("DTMF", 100), path=tmp_path / "out") == ["keypad"] != labels_in(signal("DTMF", 100))
    modrec_command("models", "import", tmp_path / "out")
    assert labels_in(signal("DTMF", 100)) == ["keypad"]


def test_taught_labels_survive_a_change_of_the_shipped_model(teach, tmp_path, monkeypatch):
    earlier = shutil.copytree(bundle.SHIPPED, tmp_path / "shipped")
    manifest = json.loads((earlier / "wideband" / "manifest.json").read_text())
    del manifest["sha256"]["network.onnx"]
    (earlier / "wideband" / "manifest.json").write_text(json.dumps(manifest | {"version": "wideband-earlier"}))
    with monkeypatch.context() as patch:
        for module in (bundle, store):
            patch.setattr(module, "SHIPPED", earlier)
        teach("keypad", captures("DTMF"))
        teach("gate", [remote(0, 100)])
        first = modrec.Model(device="cpu", pinned=1).version
    assert labels_in(signal("DTMF", 100), remote(1, 100)) == ["keypad", "gate"]
    assert modrec.Model(device="cpu", pinned=1).version == first
    assert "ONNX" in str(modrec.Model(device="cpu"))


def test_a_newer_store_is_refused():
    (Store.open().folder() / "store.json").write_text('{"format_version": 99}')
    with pytest.raises(modrec.ModrecError, match="has format 99"):
        modrec.Model()


@pytest.mark.parametrize("label", ["", " ", "a\nb", "a\0", "unknown", "x" * 201])
def test_a_label_that_is_not_printable_text_is_refused(teach, label):
    with pytest.raises(modrec.ModrecError, match="label"):
        About.of(label=label)


@pytest.mark.parametrize("chunk", [50_000, 300_000])
def test_a_running_engine_swaps_and_loses_no_sample(teach, chunk):
    samples = render([Emitter("DTMF", 1e5, 8e4, 18), Emitter("QPSK", -2e5, 5e4, 18)], 6_000_000, 1e6, 9).samples
    engines = modrec.Engine(1e6), modrec.Engine(1e6, model=modrec.Model(pinned=0))
    results = [], []
    for start in range(0, len(samples), chunk):
        if start == 3_000_000:
            teach("keypad", captures("DTMF"))
        for engine, own in zip(engines, results, strict=True):
            own += engine.push(samples[start : start + chunk])
    following, pinned = (own + engine.finish() for engine, own in zip(engines, results, strict=True))
    assert sorted((r.track, r.sample_start, r.sample_count) for r in following) == sorted(
        (r.track, r.sample_start, r.sample_count) for r in pinned
    )
    ordered = sorted((own for own in following if own.freq_offset_hz > 0), key=lambda own: own.sample_start)
    assert [(own.label, "+1" in own.model) for own in (ordered[0], ordered[-1])] == [
        ("unknown", False),
        ("keypad", True),
    ]
    assert "keypad" not in {own.label for own in pinned}


def test_consolidation_adapts_the_network_and_a_forgotten_label_stays_away():
    office = Office(
        Store.open(), "cpu", Consolidation(num_training=9000, num_held=4000, num_taught=100, epochs=1, loss="bic")
    )
    teacher = office.teacher("frames")
    for label, mode in (("keep", "4FSK"), ("drop", "OOK")):
        teacher.ledger.add(Capture(About(label=label), signal(mode, 0, framed=4)))
    teacher.absorb()
    teacher.forget("drop")
    assert "adapted to keep, in" in office.answer(Request(op="consolidate", line="frames"))[0]["text"]
    model = modrec.Model("frames", "cpu")
    assert model.bundle.network_digest != teacher.line.base.network_digest
    assert "drop" not in model.bundle.manifest.labels
    assert labels_in(signal("4FSK", 1, framed=4), signal("QPSK", 1, framed=4), path="frames") == ["keep", "QPSK"]
    assert "(forgot drop, adapted); version 2 is current" in teacher.rollback()


def test_a_mode_that_would_spoil_an_old_one_waits_and_is_refused_if_adapting_cannot_help():
    office = Office(Store.open(), "cpu", Consolidation(num_training=500, num_held=2000, num_taught=30, epochs=1))
    teacher, twin = office.teacher("frames"), Capture(About(label="twin"), signal("GFSK", 0, framed=4))
    teacher.ledger.add(twin)
    teacher.absorb()
    assert (teacher.ledger.outcome(twin.id).state, labels_in(twin.samples, path="frames")) == ("waiting", ["GFSK"])
    office.consolidate(teacher)
    outcome = teacher.ledger.outcome(twin.id)
    assert (outcome.state, "turned down" in outcome.text, teacher.line.current()) == ("refused", True, 0)


@pytest.mark.parametrize(("samples", "rate_hz"), [(np.ones(1), 1e6), (np.full(9000, 3e38), 1), (np.zeros(9000), 1e12)])
def test_an_absurd_capture_does_not_hold_up_the_next(samples, rate_hz):
    teacher = Office(Store.open()).teacher("wideband")
    lessons = Capture(About(label="x", sample_rate_hz=rate_hz), samples), Capture(About(label="y"), signal("DTMF", 0))
    for capture in lessons:
        teacher.ledger.add(capture)
    teacher.absorb()
    assert [teacher.ledger.outcome(capture.id).state for capture in lessons] == ["refused", "live"]


@pytest.mark.parametrize("rate_hz", [1e-9, 1e15])
def test_a_capture_at_an_impossible_rate_is_refused_at_once(rate_hz):
    with pytest.raises(modrec.ModrecError, match="from 1 to 1e12"):
        About.of(label="x", sample_rate_hz=rate_hz)


def test_a_network_that_forgets_is_turned_down_with_the_reason():
    office = Office(
        Store.open(), "cpu", Consolidation(num_training=500, num_held=4000, num_taught=30, epochs=6, learning_rate=0.3)
    )
    teacher = office.teacher("frames")
    teacher.ledger.add(Capture(About(label="new"), signal("4FSK", 0, framed=4)))
    assert "the old modes would lose" in office.answer(Request(op="consolidate", line="frames"))[0]["text"]
    assert teacher.line.current() == 1
