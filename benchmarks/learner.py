"""The learner as a process.

latency: from the last of five captures to a running engine's first right answer.
speed: the classifier's rate while the learner adapts the network, against its rate alone.
kills: SIGKILL at random moments, with a check of the store after each.
"""

import argparse
import itertools
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np

import modrec
from bands import WIDE_RATE_HZ, eight_signals
from modrec.learner.capture import About, Capture
from modrec.learner.client import Address, Away
from modrec.learner.ledger import Ledger
from modrec.learner.server import serve
from modrec.learner.wire import Request
from modrec.signals.scenes import Emitter, render
from teaching import transmission


def lesson(mode, seed):
    return [
        Capture(About(label=mode, sample_rate_hz=1e6, kind="mode"), transmission(mode, seed, case, (6000, 20000)))
        for case in range(5)
    ]


def send(address, captures):
    for capture in captures:
        address.call(Request(op="capture", about=capture.about, more=capture is not captures[-1]), capture.data)


@contextmanager
def running_learner():
    with tempfile.TemporaryDirectory() as os.environ["MODREC_HOME"]:
        process = subprocess.Popen(
            [sys.executable, "-m", "modrec", "learner"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        process.stdout.readline()
        try:
            yield Address.of()
        finally:
            process.terminate()
            process.wait()


def latency(arguments):
    """The engine hears the mode all along, at the pace of a 1 MS/s radio."""
    seconds = []
    for seed in range(arguments.runs):
        air, captures = render([Emitter("16FSK", 1e5, 1e5, 15)], 16_000_000, 1e6, seed).samples, lesson("16FSK", seed)
        with running_learner() as address:
            engine, began, sent = modrec.Engine(1e6), time.perf_counter(), None
            for number, chunk in enumerate(air.reshape(-1, 20_000)):
                time.sleep(max(began + 0.02 * number - time.perf_counter(), 0))
                if number == 170 + 9 * seed:
                    sent = time.perf_counter()
                    threading.Thread(target=send, args=(address, captures)).start()
                if any(result.label == "16FSK" for result in engine.push(chunk)):
                    seconds.append(time.perf_counter() - sent)
                    break
    print(
        f"{len(seconds)} of {arguments.runs} runs answered, after", ", ".join(f"{value:.1f}" for value in seconds), "s"
    )


def speed(arguments):
    samples = eight_signals(0, 20_000_000).samples

    def rate():
        engine, began = modrec.Engine(WIDE_RATE_HZ), time.perf_counter()
        for _ in range(8):
            engine.push(samples)
        return 8 * len(samples) / (time.perf_counter() - began) / 1e6

    with running_learner() as address:
        rate()
        alone = statistics.median(rate() for _ in range(arguments.runs))
        send(address, lesson("16FSK", 0))
        while address.call(Request(op="status"))[0]["text"] != "adapting the network":
            time.sleep(0.2)
        beside = statistics.median(rate() for _ in range(arguments.runs))
        assert address.call(Request(op="status"))[0]["text"] == "adapting the network"
    print(f"{alone:.1f} MS/s alone, {beside:.1f} beside a consolidation: {beside / alone:.0%}")


def kills(arguments):
    """Each store takes ten kills. The learner is forked, which spares its start-up."""
    rng, base, counts = np.random.default_rng(0), transmission("DTMF", 0, 0, (3000, 3001)), itertools.count()
    num_acknowledged = num_versions = 0
    for _ in range(arguments.kills // 10):
        with tempfile.TemporaryDirectory() as os.environ["MODREC_HOME"]:
            address, acknowledged = Address.of(), set()
            for _ in range(10):
                ready, writer = os.pipe()
                if not (child := os.fork()):
                    serve(address.store, on_ready=lambda _, writer=writer: os.write(writer, b"!"))
                    os._exit(1)
                os.read(ready, 1)
                (timer := threading.Timer(rng.uniform(0, 2.5), os.kill, (child, signal.SIGKILL))).start()
                with suppress(Away):
                    for _ in range(rng.integers(2)):
                        capture = Capture(About(label="keypad"), np.roll(base, next(counts)))
                        acknowledged.add(
                            address.call(Request(op="capture", about=capture.about), capture.data, 0.3)[0]["id"]
                        )
                timer.join()
                os.waitpid(child, 0)
                model = modrec.Model(device="cpu")
                model.bundle.files()  # which checks every one
                ledger = Ledger(model.line)
                assert all(Capture.load(ledger.folder(own)).id == own for own in acknowledged)
                assert acknowledged <= set(ledger.active())
            num_acknowledged += len(acknowledged)
            num_versions += len(model.line.numbers())
    print(
        f"{arguments.kills} kills: all {num_acknowledged} acknowledged captures whole, through {num_versions} versions"
    )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (latency, speed, kills)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--kills", type=int, default=200)
    arguments = parser.parse_args()
    studies[arguments.study](arguments)
