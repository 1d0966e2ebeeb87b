"""How long after a burst's last sample reaches the block its result leaves it, with a source paced like a radio.

By default that is at half the rate that `modrec bench` reports, among eight lasting signals.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import pmt

from gnuradio import gr, modrec
from modrec.blocks.messages import from_message
from modrec.evaluation.matching import results_of
from modrec.evaluation.speed import busy_band, sustained
from modrec.inference.model import Model
from modrec.signals.scenes import Emitter, render
from modrec.signals.shaping import log_uniform

LOOP_S, NUM_BURSTS = 2.0, 10
LASTING = ("QPSK", "GFSK", "16QAM", "4FSK", "BPSK", "OFDM", "8PSK", "2FSK")


class Radio(gr.sync_block):
    """Plays samples in a loop, each when its time has come, and notes when it handed them over."""

    def __init__(self, samples, rate_hz, total):
        super().__init__("radio", None, [np.complex64])
        self._samples, self._rate_hz, self._total, self.handed = samples, rate_hz, total, []

    def work(self, input_items, output_items):
        if (done := self.nitems_written(0)) >= self._total:
            return -1
        if not done:
            self._began = time.perf_counter()
        part = self._samples[done % len(self._samples) :][: min(len(output_items[0]), int(self._rate_hz / 200))]
        time.sleep(max(self._began + (done + len(part)) / self._rate_hz - time.perf_counter(), 0))
        output_items[0][: len(part)] = part
        self.handed.append((done + len(part), time.perf_counter()))
        return len(part)


class Clock(gr.basic_block):
    def __init__(self):
        super().__init__("clock", None, None)
        self.times = {}
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.handle)

    def handle(self, message):
        self.times[from_message(message)] = time.perf_counter()


def band(rate_hz, seed):
    """Return lasting signals below the centre, and above it bursts of 200 symbols at 1 to 100 kBd."""
    rng, size = np.random.default_rng(seed), int(LOOP_S * rate_hz)
    emitters = [Emitter(mode, rate_hz * (0.05 * n - 0.45), rate_hz * 0.015, 22) for n, mode in enumerate(LASTING)]
    for number in range(NUM_BURSTS):
        width_hz = log_uniform(rng, 1.3e3, min(130e3, rate_hz / 60))
        length = int(260 / width_hz * rate_hz)
        span = int(rng.integers(size // 20, size - length)), length
        emitters.append(Emitter(LASTING[number % 5], rate_hz * (0.03 + 0.042 * number), width_hz, 20, [span]))
    return render(emitters, size, rate_hz, seed)


def delays(rate_hz, seed, loops):
    scene = band(rate_hz, seed)
    size, graph, clock = len(scene.samples), gr.top_block(), Clock()
    radio, classifier = Radio(scene.samples, rate_hz, (loops + 1) * size), modrec.modulation_classifier(rate_hz)
    graph.connect(radio, classifier)
    graph.msg_connect(classifier, "results", clock, "in")
    graph.run()
    counts, times = np.transpose(radio.handed)
    for loop in range(loops):  # the last is left out, since the end of the stream hurries it
        for truth in scene.truths[len(LASTING) :]:
            truth = replace(truth, sample_start=truth.sample_start + loop * size)
            heard = max((clock.times[own] for own in results_of(truth, list(clock.times))), default=np.inf)
            yield heard - times[np.searchsorted(counts, truth.sample_stop)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rates", type=float, nargs="+", default=[0, 2.4e6], help="0 is half the highest")
    parser.add_argument("--scenes", type=int, default=2)
    arguments = parser.parse_args()
    for rate_hz in arguments.rates:
        rate_hz = rate_hz or round(sustained(Model(pinned=0), busy_band(8), 3, id) / 2, -6)
        ms = 1e3 * np.array([own for seed in range(200, 200 + arguments.scenes) for own in delays(rate_hz, seed, 3)])
        found = ms[np.isfinite(ms)]
        print(
            f"{rate_hz / 1e6:g} MS/s: {len(found)} of {len(ms)} bursts found, {np.mean(ms <= 100):.0%} within 100 ms; "
            f"median {np.median(found):.0f} ms, 99th percentile {np.quantile(found, 0.99):.0f} ms"
        )
