"""Teaching while a flowgraph runs, with the app as a process and a learner of its own."""

import os
import queue
import signal as signals
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

pytest.importorskip("gnuradio.gr")

import pmt

from conftest import APP, labels_in, signal
from gnuradio import blocks, gr, modrec, zeromq
from modrec.blocks.base import Guarded
from modrec.blocks.messages import from_message
from modrec.learner.client import Address
from modrec.learner.keys import make_key
from modrec.models.store import Store

pytestmark = pytest.mark.usefixtures("home")


class Listener(Guarded, gr.basic_block):
    def __init__(self):
        super().__init__(name="listener", in_sig=None, out_sig=None)
        self.labels = queue.SimpleQueue()
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.handle)

    def handle(self, message):
        self.labels.put(from_message(message).label)

    def next(self, count):
        return [self.labels.get(timeout=120) for _ in range(count)]

    def until(self, label):
        while self.labels.get(timeout=120) != label:
            pass


@contextmanager
def on_the_air(samples, rate_hz, chain, classifier, *sinks):
    graph, listener = gr.top_block(), Listener()
    source = blocks.vector_source_c(samples, True), blocks.throttle(8, rate_hz)
    graph.connect(*source, *chain, classifier)
    graph.msg_connect(classifier, "results", listener, "in")
    for sink in sinks:
        graph.connect(source[1], sink)
    graph.start()
    try:
        yield listener
    finally:
        graph.stop()
        graph.wait()
    assert not any(getattr(block, "error", None) for block in (classifier, *sinks))


def app(*words, **options):
    return subprocess.run([sys.executable, APP, *map(str, words)], capture_output=True, text=True, **options)


@pytest.mark.parametrize("kind", ["stream", "frames", "images"])
def test_the_app_teaches_a_running_flowgraph_from_its_own_stream(learner, kind):
    samples, chain = {
        "stream": lambda: (signal("DTMF", 0), []),
        "frames": lambda: (signal("4FSK", 0, framed=4), [modrec.frame_slicer(hop=2048)]),
        "images": lambda: (signal("LFM", 0, framed=64), [modrec.frame_slicer(length=1024), modrec.if_imager()]),
    }[kind]()
    learner()
    publisher = zeromq.pub_sink(8, 1, "tcp://127.0.0.1:0")
    with on_the_air(
        samples, 250e3, chain, modrec.modulation_classifier(250e3, input=kind, device="cpu"), publisher
    ) as heard:
        assert "new one" not in heard.next(1)
        model = [] if kind == "stream" else ["--model", kind]
        run = app(
            "--zmq",
            publisher.last_endpoint(),
            "--rate",
            "250k",
            "--listen",
            4,
            "--pick",
            1,
            "--label",
            "new one",
            "--wait",
            0,
            *model,
        )
        assert "new one is live" in run.stdout, run.stderr
        heard.until("new one")
        assert np.mean(np.equal(heard.next(2 if kind == "stream" else 100), "new one", dtype=object)) > 0.8


def test_a_remote_capture_sink_teaches_by_message_and_its_classifier_follows(learner, tmp_path, monkeypatch):
    make_key(Store.open(), tmp_path / "key")
    remote = {"learner": learner("--listen", "tcp://127.0.0.1:*").endpoint, "key": str(tmp_path / "key")}
    monkeypatch.setenv("MODREC_HOME", str(tmp_path / "receiver"))
    sink = modrec.capture_sink(sample_rate_hz=250e3, center_freq_hz=1e8, **remote)
    with on_the_air(
        signal("DTMF", 0), 250e3, [], modrec.modulation_classifier(250e3, device="cpu", **remote), sink
    ) as heard:
        for message in (
            pmt.PMT_T,
            pmt.to_pmt({"duration_s": -1.0, "trigger": True}),
            pmt.cons(pmt.intern("label"), pmt.intern("Tastenfeld ä")),
        ):
            sink.to_basic_block()._post(pmt.intern("control"), message)
        sink.to_basic_block()._post(
            pmt.intern("control"), pmt.to_pmt({"low_hz": 99.89e6, "high_hz": 100.11e6, "trigger": True})
        )
        heard.until("Tastenfeld ä")
    assert len(list(tmp_path.glob("store/wideband/captures/*"))) == 1


def test_the_app_asks_lists_and_shows_and_can_teach_a_burst_that_has_ended(learner, tmp_path):
    learner()
    np.concatenate([signal("DTMF", 0), signal("noise", 0, framed=4) / 30]).tofile(tmp_path / "a.cf32")
    run = app("--file", tmp_path / "a.cf32", "--rate", "1M", input="99\n1\nunknown\nkeypad\n")
    assert all(
        words in run.stdout for words in ("none of the signals", "spectrum", "cannot be taught", "keypad is live")
    )
    assert labels_in(signal("DTMF", 100)) == ["keypad"]


def test_ctrl_c_loses_nothing(learner, modrec_command):
    learner()
    command = [sys.executable, APP, "--simulate", "--listen", "2", "--pick", "@434.04M"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        said = b""
        while b"called" not in said:
            said += os.read(process.stdout.fileno(), 4096) or pytest.fail(process.stderr.read().decode())
        process.send_signal(signals.SIGINT)
        assert b"are kept in" in process.stderr.read()
    kept = list(Address.of().store.path.glob("unlabelled/*/*-meta"))
    assert "hopper is live" in modrec_command("teach", "hopper", *kept).stdout
