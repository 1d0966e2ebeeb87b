"""An unthrottled flowgraph, with retunes, teaching, rollbacks, and a learner that is killed and started again.

One classifier waits and so sets the pace. Another drops what it cannot take. Nothing is retuned until 2^32 samples
have gone by, so that one stretch of the stream counts past that. It reads /proc, and so needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np
import pmt

from gnuradio import blocks, gr, modrec
from modrec.blocks.messages import from_message
from modrec.evaluation.speed import busy_band
from modrec.signals.scenes import Emitter, render

RATE_HZ = 20e6
MODES = ("Costas", "FMCW", "16FSK")


class Tally(gr.basic_block):
    def __init__(self):
        super().__init__("tally", None, None)
        self.num_results, self.furthest, self.num_out_of_order, self.versions, self._stops = 0, 0, 0, set(), {}
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.handle)

    def handle(self, message):
        result = from_message(message)
        self.num_out_of_order += result.sample_start < self._stops.pop(result.track, 0)
        self._stops = dict([*self._stops.items(), (result.track, result.sample_stop)][-200:])
        self.num_results, self.furthest = self.num_results + 1, max(self.furthest, result.sample_stop)
        self.versions.add(result.model)


def resources(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmRSS"].split()[0]) >> 10, int(status["Threads"]), len(list(Path(f"/proc/{pid}/fd").iterdir()))


def started_learner():
    learner = subprocess.Popen([sys.executable, "-m", "modrec", "learner"], stdout=subprocess.PIPE)
    with learner.stdout:
        learner.stdout.readline()
    return learner


def command(*words):
    return subprocess.run([sys.executable, "-m", "modrec", *map(str, words)], stdout=subprocess.DEVNULL).returncode


def lesson(folder, number):
    rng, mode, path = np.random.default_rng(number), MODES[number % len(MODES)], folder / "lesson_1000k.cf32"
    emitter = Emitter(mode, rng.uniform(-2e5, 2e5), rng.uniform(4e4, 1.2e5), 20)
    render([emitter], 150_000, 1e6, number).samples.tofile(path)
    return command("teach", mode, path, "--as", "mode")


def run(folder, minutes):
    busy_band(8).samples.tofile(folder / "band.cf32")
    graph, source = gr.top_block(), blocks.file_source(gr.sizeof_gr_complex, str(folder / "band.cf32"), True)
    classifiers = {own: modrec.modulation_classifier(RATE_HZ, 100e6, overload=own) for own in ("wait", "drop")}
    tallies = {own: Tally() for own in classifiers}
    for own, classifier in classifiers.items():
        graph.connect(source, classifier)
        graph.msg_connect(classifier, "results", tallies[own], "in")
    learner, events, seen = started_learner(), Counter(), []
    began = time.monotonic()
    graph.start()
    try:
        for step in count(1):
            time.sleep(max(began + 10 * step - time.monotonic(), 0))
            if time.monotonic() - began > 60 * minutes:
                break
            seen.append((time.monotonic() - began, *resources(os.getpid()), *resources(learner.pid)))
            if tallies["wait"].furthest > 1 << 32:
                events["retunes"] += 1
                for classifier in classifiers.values():
                    classifier.set_center_freq_hz(100e6 + 1e6 * step)
            if step % 18 == 3:
                events["lessons" if not lesson(folder, step // 18) else "lessons refused"] += 1
            elif step % 36 == 12:
                events["rollbacks" if not command("models", "rollback") else "rollbacks refused"] += 1
            elif step % 54 == 25:
                learner.kill()
                learner.wait()
                learner = started_learner()
                events["kills"] += 1
        num_sent = source.nitems_written(0)
    finally:
        graph.stop()
        graph.wait()
        learner.terminate()
        learner.wait()

    print(f"{minutes:g} minutes, over {num_sent:,} samples;", ", ".join(f"{n} {name}" for name, n in events.items()))
    for own, classifier in classifiers.items():
        tally, taken = tallies[own], classifier.num_samples
        print(
            f"{own}: took {taken:,}, of which {classifier.num_processed:,} processed and {classifier.num_dropped:,} "
            f"dropped, leaving {taken - classifier.num_processed - classifier.num_dropped}; {tally.num_results:,} "
            f"results up to sample {tally.furthest:,}, {tally.num_out_of_order} out of order, by "
            f"{len(tally.versions)} versions; error {classifier.error}"
        )
    print("minute: the flowgraph's MB, threads and handles; the learner's (median and most)")
    for part in np.array_split(np.array(seen), 6):
        print(f"{part[-1, 0] / 60:4.0f}:", *(f"{np.median(own):.0f}/{own.max():.0f}" for own in part.T[1:]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MODREC_HOME"] = str(Path(scratch, "store"))
        run(Path(scratch), parser.parse_args().minutes)
