"""The short checks of what a station that runs for weeks needs. benchmarks/endurance.py is the long one."""

import threading
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

import modrec
from conftest import RATE_HZ
from modrec.inference.worker import Worker
from modrec.signals.scenes import Emitter, render

FAR = 5 << 32


@pytest.mark.parametrize("name", ["wideband", "frames"])
def test_positions_and_times_are_right_past_32_bits_in_results_and_messages(scene, name):
    messages = pytest.importorskip("modrec.blocks.messages")
    model, start, samples = modrec.Model(name, "cpu"), datetime(2026, 1, 1, tzinfo=UTC), scene.samples[:45_000]
    engine = modrec.Engine(RATE_HZ, start_time=start, model=model)
    results = engine.skip(FAR) + engine.push(samples) + engine.finish()
    assert [own.sample_start - FAR for own in results] == [
        own.sample_start for own in modrec.classify(samples, RATE_HZ, model=model)
    ]
    assert datetime.fromisoformat(results[0].time) == start + timedelta(seconds=FAR / RATE_HZ)
    assert messages.from_message(messages.to_message(results[-1])) == results[-1]


def test_after_each_of_two_hundred_restarts_results_arrive_and_no_thread_or_handle_is_left(scene):
    gr = pytest.importorskip("gnuradio.gr")
    from gnuradio import modrec as our_blocks
    from live_blocks import Feeder, Listener

    graph, classifier = gr.top_block(), our_blocks.modulation_classifier(RATE_HZ, device="cpu")
    feeder, listener = Feeder(), Listener()
    graph.connect(feeder, classifier)
    graph.msg_connect(classifier, "results", listener, "results")
    held = []
    for number in range(200):
        graph.start()
        feeder.send(scene.samples[:20_000], retune_hz=1e8 + number)  # the retune brings out the result
        result = listener.next()
        assert (result.label, result.sample_start) == ("QPSK", 20_001 * number)
        graph.stop()
        graph.wait()
        held.append([len(list(Path("/proc/self", kind).iterdir())) for kind in ("task", "fd")])
    assert classifier.error is None
    assert classifier.num_processed == classifier.num_samples
    assert np.all(np.min(held[-20:], 0) <= np.max(held[:20], 0))  # a thread that was joined may still be on its way out


def test_overload_takes_as_much_from_each_signal_and_then_recovers(model):
    emitters = [Emitter("QPSK", -70e3, 40e3, 30), Emitter("BPSK", 10e3, 8e3, 15), Emitter("4FSK", 60e3, 15e3, 20)]
    chunks = np.split(render(emitters, 600_000, RATE_HZ, 2).samples, 12)
    engine, results, errors, idle = modrec.Engine(RATE_HZ, model=model), [], [], threading.Semaphore(0)
    worker = Worker(engine, results.extend, errors.append, "drop", capacity=150_000)
    for samples in chunks[:8]:  # the engine has not yet started, so five of these find the queue full
        worker.push(samples)
    engine.retune = lambda *_: idle.release() or []
    worker.start()
    for samples in chunks[8:]:
        worker.retune(modrec.Tuning())
        idle.acquire()
        worker.push(samples)
    worker.stop(completely=True)
    covered = Counter()
    for result in results:
        covered[result.label] += result.sample_count
    assert (worker.num_dropped, worker.num_processed, engine.position, errors) == (250_000, 350_000, 600_000, [])
    assert covered == pytest.approx(dict.fromkeys(("QPSK", "BPSK", "4FSK"), 350_000), rel=0.01)
    assert {result.label for result in results if result.sample_stop > 599_000} == set(covered)
