import threading

import numpy as np

from modrec.inference.worker import Worker


class HeldEngine:
    """Takes no samples until it is released."""

    def __init__(self):
        self.release, self.calls = threading.Event(), []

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
    worker.stop()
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
