"""Nothing is lost when a flowgraph is locked, stopped or started again, or when one of its branches ends first."""

import json
import threading

import numpy as np
import pytest

pytest.importorskip("gnuradio.gr")

import pmt

from conftest import RATE_HZ
from gnuradio import blocks, gr, modrec, pdu
from live_blocks import PATIENCE_S, Feeder, Listener, wait_until
from modrec import Engine
from modrec.blocks.base import Guarded
from modrec.datasets.opening import open_dataset
from modrec.frontend import wideband
from modrec.inference import worker


def relock(graph):
    graph.lock()
    graph.unlock()


def stop_and_start(graph):
    graph.stop()
    graph.wait()
    graph.start()


restarts = pytest.mark.parametrize("restart", [relock, stop_and_start])


@pytest.fixture
def graph():
    yield (graph := gr.top_block())
    graph.stop()
    graph.wait()


def classifier(**options):
    return modrec.modulation_classifier(RATE_HZ, device="cpu", **options)


def logged(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@restarts
@pytest.mark.parametrize("overload", ["wait", "drop"])
def test_results_and_routed_signals_go_on_and_the_stream_still_ends(graph, scene, tmp_path, restart, overload):
    feeder, block, listener = Feeder(), classifier(route="all", overload=overload), Listener()
    log = modrec.result_log(str(tmp_path / "log.jsonl"), str(tmp_path / "signals"))
    graph.connect(feeder, block)
    graph.msg_connect(block, "results", listener, "results")
    for port in ("results", "signals"):
        graph.msg_connect(block, port, log, port)
    graph.start()
    for number in range(1, 4):
        feeder.send(scene.samples[:20_000], retune_hz=1e8 + number)
        assert listener.next().label == "QPSK"
        wait_until(lambda wanted=number: len(list(tmp_path.glob("signals/*-meta"))) == wanted)
        restart(graph)
    feeder.send(scene.samples[:20_000])
    feeder.end()
    graph.wait()
    assert [row["sample_start"] for row in logged(tmp_path / "log.jsonl")] == [0, 20_001, 40_002, 60_003]
    assert len(list(tmp_path.glob("signals/*-meta"))) == 4


def test_the_log_gets_the_results_that_a_stop_brings_out(graph, scene, tmp_path):
    feeder, block = Feeder(), classifier()
    graph.connect(feeder, block)
    graph.msg_connect(block, "results", modrec.result_log(str(tmp_path / "log.jsonl"), ""), "results")
    graph.start()
    feeder.send(scene.samples[:20_000])
    wait_until(lambda: block.num_samples == 20_000)
    graph.stop()
    graph.wait()
    assert [row["label"] for row in logged(tmp_path / "log.jsonl")] == ["QPSK"]


@pytest.mark.parametrize("has_ended", [False, True], ids=["while it runs", "after the stream has ended"])
def test_with_drop_a_stop_does_not_wait_for_the_backlog(graph, scene, monkeypatch, has_ended):
    feeder, block, measure, measured = Feeder(), classifier(overload="drop"), wideband.measure, []

    def held_until_cancelled(*arguments):
        measured.append(arguments)
        assert block._engine.cancelled.wait(PATIENCE_S)
        return measure(*arguments)

    monkeypatch.setattr(wideband, "measure", held_until_cancelled)
    monkeypatch.setattr(worker, "GRACE_S", 0)
    graph.connect(feeder, block)
    graph.msg_connect(block, "results", Listener(), "results")
    graph.start()
    feeder.send(scene.samples)
    if has_ended:
        feeder.end()
    wait_until(lambda: measured and block.num_samples == len(scene.samples))
    wait_until(lambda: block._sink.detail().done() == has_ended)
    graph.stop()
    graph.wait()
    assert (len(measured), block.num_processed, block.num_dropped, block.error) == (1, 0, len(scene.samples), None)


def test_blocks_that_two_classifiers_feed_end_with_the_last_in_every_run(graph, scene, tmp_path):
    feeders, own = (Feeder(), Feeder()), blocks.message_debug()
    log, shared = modrec.result_log(str(tmp_path / "log.jsonl"), ""), blocks.message_debug()
    for feeder in feeders:
        graph.connect(feeder, block := classifier())
        graph.msg_connect(block, "results", log, "results")
        graph.msg_connect(block, "results", shared, "store")
    graph.msg_connect(block, "results", own, "store")
    for run in (1, 2):
        graph.start()
        for feeder in reversed(feeders):
            feeder.send(scene.samples[:20_000])
            feeder.end()
            wait_until(own.finished)
        graph.wait()
        assert (own.num_messages(), shared.num_messages()) == (run, 2 * run)
        assert len(logged(tmp_path / "log.jsonl")) == 2 * run


def test_a_log_outlasts_another_kind_of_sender(graph, scene, tmp_path):
    feeder, block, log = Feeder(), classifier(), modrec.result_log(str(tmp_path / "log.jsonl"), "")
    graph.connect(feeder, block)
    graph.connect(blocks.vector_source_c([]), other := pdu.tagged_stream_to_pdu(gr.types.complex_t, "length"))
    graph.msg_connect(block, "results", log, "results")
    graph.msg_connect(other, "pdus", log, "signals")
    graph.start()
    wait_until(log.finished)
    feeder.send(scene.samples[:20_000])
    feeder.end()
    graph.wait()
    assert len(logged(tmp_path / "log.jsonl")) == 1


@restarts
@pytest.mark.parametrize("num_frames", [0, 9])
def test_a_dataset_sink_goes_on_in_the_same_file(graph, tmp_path, restart, num_frames):
    feeder, sink = Feeder(), modrec.dataset_sink(str(tmp_path / "a.h5"), num_frames=num_frames, label="mine")
    graph.connect(feeder, blocks.stream_to_vector(8, 128), sink)
    graph.start()
    restart(graph)
    for part in np.split(np.arange(9 * 128), 3):
        feeder.send(part)
        wait_until(lambda: sink.nitems_read(0) == 3 or sink.detail().done())
        restart(graph)
    feeder.end()
    graph.wait()
    assert (sink.error, [path.name for path in tmp_path.iterdir()]) == (None, ["a.h5"])
    assert open_dataset(tmp_path / "a.h5").read().real.ravel().tolist() == list(range(9 * 128))


def test_a_dataset_that_is_being_read_goes_on_and_one_that_was_moved_is_left_alone(graph, tmp_path):
    source, path = blocks.vector_source_c(np.ones(256), vlen=128), tmp_path / "a.h5"
    graph.connect(source, sink := modrec.dataset_sink(str(path), label="mine"))
    graph.run()
    being_read = open_dataset(path)
    source.rewind()
    graph.run()
    assert (len(being_read.read()), len(open_dataset(path))) == (2, 4)
    moved = path.rename(tmp_path / "b.h5")
    source.rewind()
    graph.run()
    assert (len(open_dataset(moved)), len(open_dataset(path)), sink.error) == (4, 2, None)


@restarts
def test_a_scorer_keeps_truth_and_results_together_though_buffers_are_lost(graph, tmp_path, restart):
    source = modrec.modulated_source(modes="BPSK LFM 2FSK", dwell=300 * 128, redraw=128)
    channel, slicer = modrec.fading_channel(fading="none", snr_db=25), modrec.frame_slicer()
    block = classifier(input="frames")
    scorer = modrec.scorer(report=str(tmp_path / "r.html"), every=200, print_accuracy=False)
    block._sink.worker._capacity = 128  # so that the classifier lags the scorer, and little is left to do at a stop
    slicer.set_max_noutput_items(100)
    block._sink.set_max_noutput_items(100)
    graph.connect(source, channel, slicer, block)
    graph.connect(slicer, scorer)
    graph.msg_connect(block, "results", scorer, "results")
    graph.msg_connect(scorer, "accuracy", told := blocks.message_debug(), "store")
    graph.start()
    wait_until(lambda: told.num_messages() >= 2)
    restart(graph)
    wanted = told.num_messages() + 10
    wait_until(lambda: told.num_messages() >= wanted)
    graph.stop()
    graph.wait()
    accuracy = json.loads((tmp_path / "r.json").read_text())["accuracy"]
    assert scorer.error is None
    assert accuracy["count"] == block.num_samples // 128
    assert accuracy["value"] > 0.98


@restarts
def test_after_a_restart_the_source_tells_its_label_and_place_again(graph, restart):
    class Reader(Guarded, gr.sync_block):
        """Takes one sample, and so holds the source at one buffer."""

        def start(self):
            self.tags, self.has_read = {}, threading.Event()
            return True

        def work(self, input_items, output_items):
            self.tags |= {str(tag.key): tag.value for tag in self.get_tags_in_window(0, 0, 1)}
            self.has_read.set()
            threading.Event().wait(0.01)  # the scheduler would spin
            return 0 if self.nitems_read(0) else 1

    block, reader = classifier(), Reader(name="reader", in_sig=[np.complex64], out_sig=None)
    graph.connect(source := modrec.modulated_source(modes="QPSK", dwell=1 << 30, redraw=1 << 16), block)
    graph.connect(source, reader)
    graph.msg_connect(block, "results", listener := Listener(), "results")
    graph.start()
    assert reader.has_read.wait(PATIENCE_S)
    restart(graph)
    assert reader.has_read.wait(PATIENCE_S)
    assert str(reader.tags["label"]) == "QPSK"
    resumed_at = pmt.to_long(reader.tags["resumed_at"])
    while (result := listener.next()).sample_stop <= resumed_at:
        pass
    assert result.sample_start == resumed_at > 0


@restarts
def test_a_capture_sink_captures_after_a_restart(graph, scene, learner, restart):
    learner()
    feeder, sink, status = Feeder(), modrec.capture_sink(duration_s=0.02), blocks.message_debug()
    graph.connect(feeder, sink)
    graph.msg_connect(sink, "status", status, "store")
    graph.start()
    restart(graph)
    sink.set_trigger(True)
    feeder.send(scene.samples[:20_000])
    wait_until(lambda: status.num_messages() >= 2)
    first, second = (bytes(pmt.to_python(status.get_message(number))[1]).decode() for number in (0, 1))
    assert first.startswith("Capturing")
    assert "lost" not in second
    assert sink.error is None


def test_every_routed_sample_passes_the_stock_pdu_to_tagged_stream_block_as_it_comes(graph, scene, model):
    engine, routed = Engine(RATE_HZ, model=model), []
    engine.route("all", routed.append)
    engine.push(scene.samples)
    engine.finish()
    assert max(len(own.samples) for own in routed) > 50_000

    block, stream = classifier(route="all"), pdu.pdu_to_tagged_stream(gr.types.complex_t, "length")
    block._publisher._most_queued = 3  # as with a long file and a slow reader
    graph.connect(blocks.vector_source_c(scene.samples), block)
    graph.msg_connect((block, "signals"), (stream, "pdus"))
    graph.connect(stream, slow := blocks.copy(8), sink := blocks.vector_sink_c())
    slow.set_max_noutput_items(64)
    graph.run()
    assert np.array_equal(sink.data(), np.concatenate([own.samples for own in routed]).astype(np.complex64))
    places = {tag.offset: pmt.to_double(tag.value) for tag in sink.tags() if str(tag.key) == "first_sample"}
    wanted = np.concatenate([own.first_sample + own.decimation * np.arange(len(own.samples)) for own in routed])
    assert list(places.values()) == pytest.approx(wanted[list(places)])


def test_the_log_joins_the_parts_that_two_classifiers_send(graph, scene, tmp_path):
    log, source = modrec.result_log("", str(tmp_path)), blocks.vector_source_c(scene.samples[:45_000])
    for _ in range(2):
        graph.connect(source, block := classifier(route="all"))
        graph.msg_connect(block, "signals", log, "signals")
    graph.run()
    first, second = (np.fromfile(path, np.complex64) for path in tmp_path.glob("*-data"))
    assert len(first) > 2 * 4096
    assert np.array_equal(first, second)
