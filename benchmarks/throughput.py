"""Eight signals in one 20 MS/s stream: the classifier block against eight stock filters that do nothing else.

Usage: .venv/bin/python benchmarks/throughput.py [--seconds S] [--repeats N] [--device auto|cpu|cuda]
"""

import argparse
import resource
import statistics
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import bands
from gnuradio import blocks, filter, gr, modrec
from modrec.evaluation.matching import dominant, results_of
from modrec.flowgraphs.running import run_to_end

DECIMATION = 16
# The gentlest edge that keeps the widest signal clear of aliases, and a tenth of the output rate, as is usual.
TRANSITIONS_HZ = (350e3, 125e3)
LOOP = 1 << 24  # samples in the file that is played over and over


def looped(path, num_samples, buffer_items):
    chain = blocks.file_source(gr.sizeof_gr_complex, str(path), True), blocks.head(gr.sizeof_gr_complex, num_samples)
    for block in chain if buffer_items else ():
        block.set_min_output_buffer(0, buffer_items)
    return chain


def time_filters(source_chain, truths, taps):
    graph, (source, head) = gr.top_block(), source_chain
    graph.connect(source, head)
    for truth in truths:
        channel = filter.freq_xlating_fir_filter_ccf(DECIMATION, taps, truth.freq_offset_hz, bands.WIDE_RATE_HZ)
        graph.connect(head, channel, blocks.null_sink(gr.sizeof_gr_complex))
    began = time.perf_counter()
    graph.run()
    return time.perf_counter() - began


def time_classifier(path, num_samples, truths, device, buffer_items=0):
    classifier = modrec.modulation_classifier(bands.WIDE_RATE_HZ, device=device)
    began = time.perf_counter()
    results = run_to_end(classifier, *looped(path, num_samples, buffer_items))
    elapsed = time.perf_counter() - began
    named = [best for truth in truths if (best := dominant(results_of(truth, results))) and best.label == truth.label]
    covered = min((sum(r.sample_count for r in results if r.track == best.track) for best in named), default=0)
    tracks = len({result.track for result in results})
    print(f"  named {len(named)} of 8 in {tracks} tracks", end=", ")
    print(f"covering {covered / num_samples:.1%} of the stream; dropped {classifier.num_dropped}")
    return elapsed


def peak_memory_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def write_scene(path):
    scene = bands.eight_signals(0, LOOP)
    scene.samples.tofile(path)
    return scene.truths


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    num_samples = int(arguments.seconds * bands.WIDE_RATE_HZ)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "eight.cf32")
        with ProcessPoolExecutor(1) as pool:  # so that the generator's memory is not counted
            truths = pool.submit(write_scene, path).result()

        for length in (num_samples // 2, 5 * num_samples):
            with ProcessPoolExecutor(1) as pool:
                pool.submit(time_classifier, path, length, truths, arguments.device).result()
                print(
                    f"peak memory over {length / bands.WIDE_RATE_HZ:g} s: {pool.submit(peak_memory_mb).result():.0f} MB"
                )

        times = defaultdict(list)
        for _ in range(arguments.repeats):
            for buffers, items in (("default buffers", 0), ("enlarged buffers", 1 << 18)):
                times[buffers, "classifier block"].append(
                    time_classifier(path, num_samples, truths, arguments.device, items)
                )
                for transition_hz in TRANSITIONS_HZ:
                    taps = filter.firdes.low_pass(
                        1, bands.WIDE_RATE_HZ, bands.WIDE_RATE_HZ / DECIMATION / 2, transition_hz
                    )
                    elapsed = time_filters(looped(path, num_samples, items), truths, taps)
                    times[buffers, f"eight filters of {len(taps)} taps"].append(elapsed)
    for (buffers, name), seconds in times.items():
        low, middle, high = (num_samples / pick(seconds) / 1e6 for pick in (max, statistics.median, min))
        print(f"{buffers}, {name}: {middle:.0f} MS/s ({low:.0f} to {high:.0f})")


if __name__ == "__main__":
    main()
