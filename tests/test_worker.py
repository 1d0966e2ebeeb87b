import threading

import numpy as np
import pytest

import modrec
from conftest import RATE_HZ
from modrec.frontend import wideband
from modrec.inference import worker as workers
from modrec.inference.worker import Worker
from modrec.signals.scenes import Emitter, render


class HeldEngine:
    """Takes no samples until it is released."""

    def __init__(self):
        self.release, self.calls = threading.Event(), []
        self.cancelled = threading.Event()

    def push(self, samples):
        self.release.wait()
        self.calls.append(("push", len(samples)))
        return []

    def skip(self, count):
        self.calls.append(("skip", count))
        return []

    def finish(self):
        return []


def test_dropped_samples_are_counted_reported_and_skipped_in_place(caplog):
    engine, errors = HeldEngine(), []
    worker = Worker(engine, print, errors.append, "drop", capacity=200)
    worker.start()
    for _ in range(5):
        worker.push(np.zeros(100, np.complex64))
    engine.release.set()
    worker.stop(completely=True)
    assert (engine.calls, worker.num_dropped, errors) == ([("push", 100), ("push", 100), ("skip", 300)], 300, [])
    assert "dropped 300 samples" in caplog.text


def test_after_a_failure_a_waiting_producer_is_never_stuck():
    engine, errors = HeldEngine(), []
    engine.push = lambda samples: 1 / 0
    worker = Worker(engine, print, errors.append, "wait", capacity=100)
    worker.start()
    for _ in range(50):
        worker.push(np.zeros(100, np.complex64))
    worker.stop()
    assert [type(error) for error in errors] == [ZeroDivisionError]


@pytest.mark.parametrize("rate_hz", [RATE_HZ, 1e6], ids=["one thread", "two threads"])
def test_with_drop_a_stop_cuts_short_the_search_and_counts_the_rest_as_dropped(model, monkeypatch, rate_hz):
    emitters = [Emitter("QPSK", offset * rate_hz, 0.02 * rate_hz, 20) for offset in (-0.3, -0.1, 0.1, 0.3)]
    samples = render(emitters, 1_000_000, rate_hz, 0).samples
    engine, results, errors = modrec.Engine(rate_hz, model=model), [], []
    measure, measured, is_searching = wideband.measure, [], threading.Event()

    def held_until_cancelled(*arguments):
        measured.append(arguments)
        is_searching.set()
        assert engine.cancelled.wait(60)
        return measure(*arguments)

    worker = Worker(engine, results.extend, errors.append, "drop")
    with monkeypatch.context() as patch:
        patch.setattr(wideband, "measure", held_until_cancelled)
        patch.setattr(workers, "GRACE_S", 0)
        worker.start()
        for _ in range(8):
            worker.push(samples)
        assert is_searching.wait(60)
        worker.stop()
    assert (len(measured), results, errors) == (1, [], [])
    assert (worker.num_processed, worker.num_dropped, engine.position) == (0, 8_000_000, 8_000_000)

    worker.start()
    worker.push(samples[:100_000])
    worker.stop(completely=True)
    assert [(result.label, result.sample_start) for result in results] == [("QPSK", 8_000_000)] * 4
    assert (worker.num_processed, worker.num_dropped) == (100_000, 8_000_000)


def test_a_cancelled_engine_still_reports_what_it_had_held_back(model):
    engine = modrec.Engine(RATE_HZ, model=model)
    assert engine.push(render([Emitter("NBFM", 50e3, 10e3, 25)], 500_000, RATE_HZ, 0).samples) == []
    engine.cancelled.set()
    results = engine.finish()
    assert {result.family for result in results} == {"fm"}
    assert results[-1].sample_stop == 500_000 - engine.num_unsearched < 500_000
