"""Whatever bytes come, the answer is a result or a `ModrecError`. Hypothesis is seeded, and keeps no database."""

import json
import shutil
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import modrec
from modrec.io.annotating import Annotator
from modrec.io.formats import SampleFormat
from modrec.io.names import format_in, tuning_in
from modrec.io.opening import open_recording
from modrec.learner import wire
from modrec.models.bundle import MANIFEST, SHIPPED, Bundle
from modrec.records.units import parse_hertz
from test_containers import sdriq, write_meta_sink
from test_keeping_metadata import result_at
from test_ordinary_files import AUXI, SAMPLES, chunk, metadata, wav

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.sampled_from(["..", "/", "\0"])
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def places_in(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places_in(value[key])


@st.composite
def altered(draw, text):
    """JSON with one or two values replaced."""
    document = json.loads(text)
    for _ in range(draw(st.integers(1, 2))):
        places = list(places_in(document))
        holder, key = places[draw(st.integers(0, len(places) - 1))]
        holder[key] = draw(VALUES)
    return json.dumps(document).encode()


@st.composite
def damaged(draw, data):
    """Bytes with a few of them changed, and perhaps cut short."""
    data = bytearray(data)
    for place, value in draw(st.lists(st.tuples(st.integers(0, len(data) - 1), st.integers(0, 255)), max_size=4)):
        data[place] = value
    return bytes(data[: draw(st.just(len(data)) | st.integers(0, len(data)))])


def assert_read_whole_or_refused(path):
    with suppress(modrec.ModrecError):
        recording = open_recording(path)
        assert sum(len(item) for item in recording.read() if isinstance(item, np.ndarray)) == recording.num_samples


@seeded
@given(
    damaged(wav(16, AUXI[:44].replace(b"\xa4", b"\x24") + chunk(b"ds64", bytes(16)) + chunk(b"data", bytes(range(40)))))
)
def test_a_damaged_wav(folder, data):
    (folder / "a.wav").write_bytes(data)
    assert_read_whole_or_refused(folder / "a.wav")


@pytest.fixture(scope="module")
def sound_files(folder):
    np.save(folder / "planar.npy", np.ones((2, 20), "f4"))
    (folder / "a.sdriq").write_bytes(sdriq(bytes(40)))
    (folder / "a.C8").write_bytes(bytes(40))
    (folder / "a.TXT").write_text("center_frequency=433920000\nsample_rate=500000\n")
    for name in ("inline", "detached"):
        write_meta_sink(folder / name, SAMPLES[:10], [(3, "rx_freq", 1e8)], name == "detached", segment=6)
    return {name: (folder / name).read_bytes() for name in ("planar.npy", "a.sdriq", "a.TXT", "inline", "detached.hdr")}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", ["planar.npy", "a.sdriq", "a.TXT", "inline", "detached.hdr"])
@seeded
@given(st.data())
def test_a_damaged_header(folder, sound_files, name, data):
    (folder / name).write_bytes(data.draw(damaged(sound_files[name])))
    assert_read_whole_or_refused(folder / name)


CAPTURES = {"header_bytes": 2, "datetime": "2026-01-02T03:04:05Z"}, {"sample_start": 9}
ANNOTATION = '{"core:sample_start": 1, "core:sample_count": 2, "core:freq_lower_edge": 1, "core:freq_upper_edge": 2}'
META = metadata(captures=CAPTURES, offset=0, trailing_bytes=1, dataset="a.sigmf-data").replace("[]", f"[{ANNOTATION}]")


@seeded
@given(altered(META) | damaged(META.encode()))
def test_altered_sigmf_metadata(folder, text):
    (folder / "a.sigmf-meta").write_bytes(text)
    (folder / "a.sigmf-data").write_bytes(bytes(200))
    assert_read_whole_or_refused(folder / "a.sigmf-meta")
    with suppress(modrec.ModrecError):
        Annotator(folder / "a.sigmf-meta", open_recording(folder / "a.sigmf-meta")).write([result_at(0)])
        assert "QPSK" in (folder / "a.sigmf-meta").read_text()


@seeded
@given(
    st.lists(
        st.sampled_from(
            ["gqrx_", "20261399_", "030405Z", "0", "1.5", "9" * 20, "M", "k", "Hz", "sps", "_", "-", ".cu8", "_fc", "é"]
        ),
        min_size=1,
        max_size=9,
    )
)
def test_any_name_or_typed_rate(folder, parts):
    with suppress(modrec.ModrecError):
        assert format_in(path := folder / "".join(parts)) in (None, "cu8", "cf32")
        assert (tuning_in(path).sample_rate_hz or 1) >= 1
        assert parse_hertz(path.name) >= 0 or path.name.startswith("-")


@seeded
@given(st.sampled_from(["cu8", "ci8", "ri16_be", "cu16", "ci32", "ru32_be"]), st.binary(min_size=8, max_size=8))
def test_integers_decode_within_full_scale(name, data):
    assert np.abs(SampleFormat.parse(name).decode(data).view(np.float32)).max() <= 1


@pytest.fixture(scope="module")
def bundle_folder(folder):
    return shutil.copytree(SHIPPED / "frames", folder / "model")


FRAMES_MANIFEST = json.loads((SHIPPED / "frames" / MANIFEST).read_text()) | {"recipe": {}}


@seeded
@given(altered(json.dumps(FRAMES_MANIFEST)))
@example(json.dumps(FRAMES_MANIFEST | {"shape": []}).encode())
@example(json.dumps(FRAMES_MANIFEST | {"shape": [2]}).encode())
@example(json.dumps(FRAMES_MANIFEST | {"labels": ["a", "b"]}).encode())
def test_an_altered_manifest(bundle_folder, text):
    (bundle_folder / MANIFEST).write_bytes(text)
    with suppress(modrec.ModrecError):
        results = modrec.classify(SAMPLES[:256], model=modrec.Model(bundle_folder, "cpu"))
        assert {result.label for result in results} <= {*Bundle.open(bundle_folder).manifest.labels, "unknown"}


REQUEST = {"wire": 1, "op": "capture", "line": "frames", "more": False, "ids": ["0" * 24]}
ABOUT = {"label": "a", "sample_rate_hz": 1e6, "center_freq_hz": 1e8, "band": [-0.1, 0.1], "real": False, "time": 0}


@seeded
@given(altered(json.dumps(REQUEST | {"ids": [], "about": ABOUT})) | damaged(json.dumps(REQUEST).encode()), st.binary())
def test_any_message_on_the_wire(header, data):
    with suppress(modrec.ModrecError):
        request, rest = wire.parse([header, data])
        assert (wire.parse([request.model_dump_json().encode()])[0], rest) == (request, data)


@pytest.mark.parametrize(("name", "rate_hz"), [("wideband", 20e3), ("frames", None), ("images", None)])
@pytest.mark.parametrize("is_real", [False, True])
def test_chunking_never_changes_a_result(name, rate_hz, is_real):
    model, samples = modrec.Model(name, "cpu"), SAMPLES.real if is_real else SAMPLES
    whole = modrec.classify(samples, rate_hz, model=model)

    @settings(seeded, max_examples=8)
    @given(st.lists(st.integers(0, len(samples)), max_size=12))
    def check(cuts):
        engine, edges = modrec.Engine(rate_hz, model=model), pairwise([0, *sorted(cuts), len(samples)])
        results = [own for start, stop in edges for own in engine.push(samples[start:stop])] + engine.finish()
        assert [own.as_dict() for own in results] == [pytest.approx(own.as_dict(), abs=0.011) for own in whole]

    assert whole
    check()
