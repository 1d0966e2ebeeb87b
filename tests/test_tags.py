"""What the blocks make of a radio's clock, and of tags that are malformed."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

pytest.importorskip("gnuradio.gr")

import pmt

from conftest import RATE_HZ, tag
from gnuradio import blocks, gr, modrec
from modrec.datasets.opening import open_dataset
from modrec.flowgraphs.running import run_to_end
from modrec.records import marks
from modrec.records.tuning import HostAnchor, Tuning


def rx_time(seconds, fraction=0.0):
    return pmt.make_tuple(pmt.from_uint64(seconds), pmt.from_double(fraction))


def text(value):
    return pmt.to_pmt(np.frombuffer(value, np.uint8))


NONSENSE = [pmt.PMT_T, pmt.PMT_NIL, pmt.from_complex(1j), pmt.to_pmt({"a": 1}), text(b"\xff{"), pmt.to_pmt((1, 2, 3))]
MALFORMED = {
    "rx_rate": [pmt.intern("fast"), pmt.from_double(0), pmt.from_double(np.nan)],
    "rx_freq": [pmt.intern("high"), pmt.from_double(np.inf)],
    "rx_time": [pmt.from_double(5), rx_time(1 << 63), rx_time(1 << 36), rx_time(0, np.nan)],
    "label": [pmt.intern("")],
    "occupancy": [pmt.from_double(-1), pmt.from_double(np.nan)],
    "hop": [pmt.from_long(0), pmt.from_double(np.inf)],
    "sample_start": [pmt.from_long(-1), pmt.from_uint64(1 << 63)],
    "rx_time_sample": [pmt.from_double(0.5)],
    "transmission": [text(b'{"label": "BPSK"}'), text(b"[1]")],
    **{key: [pmt.intern("much")] for key in marks.CONDITIONS[1:]},
    **{key: [text(b"3")] for key in marks.SETTINGS},
}


def malformed_tags():
    return [tag(1 + place, key, value) for key, own in MALFORMED.items() for place, value in enumerate(own + NONSENSE)]


@pytest.mark.parametrize("overload", ["wait", "drop"])
def test_a_time_that_counts_from_zero_is_dated_by_the_host_and_keeps_its_spacing(scene, overload):
    tags = [tag(0, "rx_time", rx_time(3)), tag(25_000, "rx_time", rx_time(63, 0.5))]
    tags.append(tag(25_000, "rx_freq", pmt.from_double(1e8)))
    classifier = modrec.modulation_classifier(RATE_HZ, device="cpu", overload=overload)
    before = datetime.now(UTC)
    results = run_to_end(classifier, blocks.vector_source_c(scene.samples[:45_000], tags=tags))
    first, second = (datetime.fromisoformat(result.time) for result in results)
    assert before <= first <= datetime.now(UTC)
    assert second - first == timedelta(seconds=60.5)


def test_a_count_that_is_set_back_is_dated_again_and_a_real_date_is_kept():
    anchor, before = HostAnchor(), datetime.now(UTC)
    for seconds in (86_400, 0):
        assert before <= anchor.absolute(Tuning(time=datetime.fromtimestamp(seconds, UTC))).time <= datetime.now(UTC)
    dated = Tuning(time=datetime(2015, 1, 1, tzinfo=UTC))
    assert anchor.absolute(dated) == dated


def test_malformed_tags_change_no_result_and_each_key_is_logged_once(scene, expected, caplog):
    source = blocks.vector_source_c(scene.samples, tags=malformed_tags())
    assert run_to_end(modrec.modulation_classifier(RATE_HZ, device="cpu"), source) == expected
    assert [caplog.text.count(f"ignores the {key} tag at item 1,") for key in marks.RETUNES] == [1, 1, 1]
    assert len(caplog.records) == 3


@pytest.mark.parametrize(
    ("name", "keys", "length"),
    [
        ("fading_channel", {"snr_over": "band", "bandwidth_hz": 1e5}, 1),
        ("frame_slicer", {}, 1),
        ("if_imager", {}, 1024),
    ],
)
def test_malformed_tags_change_nothing_that_a_stage_sends(scene, name, keys, length):
    def sent(tags):
        graph, stage = gr.top_block(), getattr(modrec, name)(**keys)
        sink = blocks.vector_sink_b(stage.out_sig().port_types(1)[0].itemsize)
        graph.connect(blocks.vector_source_c(scene.samples[:20_480], vlen=length, tags=tags), stage, sink)
        graph.run()
        assert stage.error is None
        return sink.data(), [(found.offset, str(found.key)) for found in sink.tags()]

    clean = sent([])
    assert clean[0]
    assert sent(malformed_tags()) == clean


def test_malformed_tags_change_nothing_for_the_blocks_that_take_frames(scene, tmp_path):
    tags = [tag(0, "label", pmt.intern("QPSK")), *malformed_tags()]
    graph, source = gr.top_block(), blocks.vector_source_c(scene.samples[: 20 * 128], vlen=128, tags=tags)
    classifier, store = modrec.modulation_classifier(input="frames", device="cpu"), blocks.message_debug()
    sinks = classifier, modrec.scorer(), modrec.dataset_sink(str(tmp_path / "a.h5"))
    for sink in sinks:
        graph.connect(source, sink)
    graph.msg_connect(classifier, "results", sinks[1], "results")
    graph.msg_connect(classifier, "results", store, "store")
    graph.run()
    assert [sink.error for sink in sinks] == [None] * 3
    assert [pmt.to_python(store.get_message(number))["sample_start"] for number in range(20)] == [*range(0, 2560, 128)]
    written = open_dataset(tmp_path / "a.h5")
    assert (written.labels, len(written)) == (["QPSK"], 20)


def test_malformed_tags_do_not_end_a_capture_sink(scene, learner):
    learner()
    graph, sink = gr.top_block(), modrec.capture_sink()
    graph.connect(blocks.vector_source_c(scene.samples[:1000], tags=malformed_tags()), sink)
    graph.run()
    assert (sink.error, sink.nitems_read(0)) == (None, 1000)
