"""Annotating again loses nothing that a person wrote, and always leaves metadata that can be read."""

import json
import os
from contextlib import contextmanager
from dataclasses import replace

import pytest
import sigmf as reference

from modrec import ModrecError, Result, Tuning
from modrec.io import annotating, sigmf
from modrec.io.annotating import Annotator
from modrec.io.opening import open_recording
from test_ordinary_files import CENTRE_HZ, RATE_HZ, SAMPLES, metadata, write_pair


def result_at(start, label="QPSK", count=1000, offset_hz=40e3, track=1):
    return Result(
        **{"label": label, "confidence": 0.9, "family": "psk", "family_confidence": 0.9, "track": track},
        **{"sample_start": start, "sample_count": count, "freq_offset_hz": offset_hz, "bandwidth_hz": 10e3},
        **{"snr_db": 20, "power_dbfs": -10, "symbol_rate_hz": None, "freq_hz": None, "time": None, "model": "a@1"},
    )


RESULTS = [result_at(0), result_at(0, "FM", offset_hz=-50e3, track=2), result_at(5000)]


def annotate(path, results=RESULTS, **options):
    (annotator := Annotator(path, open_recording(path, **options))).write(results)
    return json.loads(annotator.path.read_bytes())


@contextmanager
def edited(path):
    (meta,) = path.parent.glob("*.sigmf-meta")
    yield (document := json.loads(meta.read_bytes()))
    meta.write_text(json.dumps(document))


def labels(document):
    return sorted((mark["core:sample_start"], mark["core:label"]) for mark in document["annotations"])


@pytest.fixture
def raw(tmp_path):
    SAMPLES.tofile(path := tmp_path / "a.cf32")
    annotate(path, sample_rate_hz=RATE_HZ, center_freq_hz=CENTRE_HZ)
    return path


@pytest.fixture
def pair(tmp_path):
    write_pair(tmp_path, SAMPLES.tobytes(), metadata())
    annotate(path := tmp_path / "a.sigmf-meta")
    return path


@pytest.fixture(params=["raw", "pair"])
def path(request):
    return request.getfixturevalue(request.param)


def test_fields_that_a_person_added_stay(path):
    with edited(path) as document:
        document["global"] |= {"core:author": "Zoë \ud83d", "core:version": "1.0.0", "antenna:gain": 3}
        document["captures"][0] |= {"core:datetime": "2026-05-01T10:00:00Z", "mine:gain_db": 20}
        document["captures"].append({"core:sample_start": 20_000, "core:frequency": 868e6})
        document["annotations"].append({"core:sample_start": 5001, "core:sample_count": 999, "core:label": "mine"})
        document["notes"] = ["kept"]
    assert annotate(path) == document


@pytest.mark.parametrize(
    "edit",
    [
        {"core:label": "my gate"},
        {"core:label": "my gate", "core:generator": "IQEngine"},
        {"core:label": "my gate", "core:uuid": None},
        {"core:comment": "the neighbour's"},
        {"core:sample_count": 900},
        {"mine:checked": True},
    ],
)
def test_an_edited_annotation_stays_and_its_signal_gets_no_second_one(path, edit):
    with edited(path) as document:
        document["annotations"][-1] |= edit
    corrected = document["annotations"][-1]
    again = [result_at(0, "BPSK"), result_at(5010, "BPSK"), result_at(5000, "AM", offset_hz=-90e3, track=3)]
    after = annotate(path, again)
    assert corrected in after["annotations"]
    assert labels(after) == sorted([(0, "BPSK"), (5000, "AM"), (5000, corrected["core:label"])])
    assert annotate(path, again) == after


def test_saving_in_a_viewer_is_no_edit(path):
    with edited(path) as document:
        document["annotations"] = [
            {key: int(value) if isinstance(value, float) else value for key, value in sorted(mark.items())}
            for mark in document["annotations"]
        ]
    assert annotate(path, [])["annotations"] == []


def test_an_annotation_with_no_uuid_gives_way_only_to_the_same_label(path):
    with edited(path) as document:
        for mark in document["annotations"]:
            del mark["core:uuid"]
        document["annotations"][-1]["core:label"] = "8PSK"
    after = annotate(path, [replace(result, sample_start=result.sample_start + 7) for result in RESULTS])
    assert labels(after) == [(7, "FM"), (7, "QPSK"), (5000, "8PSK")]


def test_a_raw_file_remembers_its_tuning_until_another_is_stated(raw):
    assert open_recording(raw).tuning == Tuning(RATE_HZ, CENTRE_HZ)
    with edited(raw) as document:
        document["captures"][0]["core:datetime"] = "2026-05-01T10:00:00Z"
        document["annotations"][-1]["core:label"] = "my gate"
    bands = [mark.band for mark in open_recording(f"{raw}.sigmf-meta").annotations]
    doubled = [replace(item, freq_offset_hz=2 * item.freq_offset_hz, bandwidth_hz=20e3) for item in RESULTS]
    after = annotate(raw, doubled, sample_rate_hz=2 * RATE_HZ, center_freq_hz=868e6)
    assert after["captures"] == [document["captures"][0] | {"core:frequency": 868e6}]
    assert after["global"] == document["global"] | {"core:sample_rate": 2 * RATE_HZ}
    assert labels(after) == labels(document)
    assert [mark.band for mark in open_recording(f"{raw}.sigmf-meta").annotations] == bands


def test_options_leave_sigmfs_own_tuning_and_the_boxes_agree_with_it(pair):
    before = json.loads(pair.read_bytes())
    doubled = [replace(item, freq_offset_hz=2 * item.freq_offset_hz, bandwidth_hz=20e3) for item in RESULTS]
    assert annotate(pair, doubled, sample_rate_hz=2 * RATE_HZ, center_freq_hz=868e6) == before


@pytest.mark.parametrize(
    ("part", "edit"), [("global", {"core:datatype": "rf32_le"}), ("captures", {"core:header_bytes": 64})]
)
def test_a_sidecar_that_lays_the_samples_out_otherwise_is_left_alone(raw, part, edit):
    with edited(raw) as document:
        (document[part] if part == "global" else document[part][0]).update(edit)
    with pytest.raises(ModrecError, match="annotate that file"):
        annotate(raw)
    assert annotate(raw.with_name("a.cf32.sigmf-meta")) == document


def test_a_stated_format_corrects_the_sidecar(raw):
    assert annotate(raw, sample_format="rf32")["global"]["core:datatype"] == "rf32_le"


def test_numbers_written_as_strings_and_nulls_are_annotated_and_stay_as_they_are(path):
    with edited(path) as document:
        document["global"] |= {"core:offset": "100", "core:sample_rate": "250000", "core:num_channels": None}
        document["captures"][0] |= {"core:sample_start": "100", "core:frequency": "433.92e6"}
        document["annotations"] = [{"core:sample_start": "3000", "core:label": 7}]
    after = annotate(path)
    assert (after["global"], after["captures"]) == (document["global"], document["captures"])
    assert [mark["core:sample_start"] for mark in after["annotations"]] == [100, 100, "3000", 5100]
    assert after["annotations"][-1]["core:freq_lower_edge"] == CENTRE_HZ + 35e3
    with edited(path) as document:
        document["annotations"] = document["captures"] = None
    assert len(annotate(path)["annotations"]) == 3


def test_a_name_that_is_not_utf8_is_annotated(tmp_path):
    SAMPLES.tofile(path := tmp_path / os.fsdecode(b"cl\xe9.cf32"))
    assert annotate(path) == annotate(path)


def frames(count):
    """Frames of 16 samples, QPSK and then FM, of which every fifth is wrong."""
    names = ["8PSK" if index % 5 == 0 else "QPSK" if index < count // 2 else "FM" for index in range(count)]
    return [result_at(16 * index, name, 16) for index, name in enumerate(names)]


@pytest.mark.parametrize(
    ("module", "limit", "value"), [(annotating, "MOST_ANNOTATIONS", 300), (sigmf, "MOST_METADATA_BYTES", 150_000)]
)
def test_too_many_results_are_joined_into_metadata_that_can_be_read(pair, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    document = annotate(pair, frames(2048))
    marks = open_recording(pair).annotations
    assert [(mark.label, mark.sample_start, mark.sample_count) for mark in marks] == [
        ("QPSK" if index < 128 else "FM", 128 * index, 128) for index in range(256)
    ]
    assert document["annotations"][0]["core:comment"].endswith("in 6 of 8 results")
    reference.SigMFFile(document).validate()


def test_metadata_that_cannot_fit_is_not_written(pair, monkeypatch):
    before = pair.read_bytes()
    monkeypatch.setattr(sigmf, "MOST_METADATA_BYTES", 5000)
    with pytest.raises(ModrecError, match="would pass the limit"):
        annotate(pair, [result_at(start, track=start) for start in range(100)])
    assert pair.read_bytes() == before
