"""Fifty lasting signals through the Modulation Classifier and through the Monitor, with its window open.

Run it on a display, or under xvfb-run.
"""

import argparse
import statistics
import threading
import time
from pathlib import Path

import numpy as np
from PyQt5.QtCore import QEventLoop, QTimer
from PyQt5.QtWidgets import QApplication

from gnuradio import blocks, gr, modrec
from modrec.signals.scenes import Emitter, render

RATE_HZ = 4e6
MODES = ("BPSK", "QPSK", "8PSK", "16QAM", "GFSK", "4FSK", "OFDM")


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def play(block, samples, seconds):
    """Return the rate in MS/s, the gaps between turns of the event loop, and the memory at each."""
    graph, loop, timer, turns = gr.top_block(), QEventLoop(), QTimer(), []
    graph.connect(blocks.vector_source_c(samples, True), blocks.head(8, int(seconds * RATE_HZ)), block)
    thread = threading.Thread(target=lambda: (graph.start(), graph.wait()))
    timer.timeout.connect(
        lambda: turns.append((time.perf_counter(), resident_mb())) or thread.is_alive() or loop.quit()
    )
    began = time.perf_counter()
    thread.start()
    timer.start(20)
    loop.exec_()
    times, memory = np.transpose(turns)
    return seconds * RATE_HZ / (time.perf_counter() - began) / 1e6, np.diff(times), memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=40, help="of signal in each run")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--picture", help="save the window here")
    arguments, application = parser.parse_args(), QApplication([])
    emitters = [Emitter(MODES[number % len(MODES)], 75e3 * (number - 24.5), 30e3, 22) for number in range(50)]
    samples, rates = render(emitters, 7 << 20, RATE_HZ, 0).samples, {"classifier": [], "monitor": []}
    for _ in range(arguments.runs):
        rates["classifier"].append(play(modrec.modulation_classifier(RATE_HZ), samples, arguments.seconds)[0])
        block = modrec.monitor(RATE_HZ, 100e6)
        block.widget.resize(1280, 720)
        block.widget.show()
        rate, gaps, memory = play(block, samples, arguments.seconds)
        rates["monitor"].append(rate)
        print(
            f"{block.widget.table.rowCount()} rows; the window answers within {1e3 * np.quantile(gaps, 0.99):.0f} ms "
            f"99 times in 100, and {1e3 * gaps.max():.0f} ms at worst; {memory[len(memory) // 2]:.0f} MB half way, "
            f"{memory[-2]:.0f} MB at the end"
        )
        if arguments.picture:
            block.widget.grab().save(arguments.picture)
        block.widget.finish()
        block.widget.hide()
    alone, watched = map(statistics.median, rates.values())
    print(f"classifier {alone:.1f} MS/s, monitor {watched:.1f}: it costs {1 - watched / alone:.0%}")
    application.quit()


if __name__ == "__main__":
    main()
