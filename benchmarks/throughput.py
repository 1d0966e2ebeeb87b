"""Eight signals in one 20 MS/s stream: the classifier block against eight stock filters that do nothing else.

Usage: .venv/bin/python benchmarks/throughput.py [--seconds S] [--repeats N] [--device auto|cpu|cuda]
"""

import argparse
import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import bands
from gnuradio import blocks, filter, gr, modrec
from modrec.evaluation.matching import dominant, results_of
from modrec.flowgraphs.running import run_to_end

DECIMATION = 16
LOOP = 1 << 24  # samples in the file that is played over and over


def looped(path, num_samples):
    """Return a source with large buffers, so that neither side spends its time being scheduled."""
    chain = blocks.file_source(gr.sizeof_gr_complex, str(path), True), blocks.head(gr.sizeof_gr_complex, num_samples)
    for block in chain:
        block.set_min_output_buffer(0, 1 << 18)
    return chain


def time_filters(path, num_samples, truths):
    """The shortest filter that keeps the widest signal and rejects its aliases, so that the peer is at its fastest."""
    output_hz = bands.WIDE_RATE_HZ / DECIMATION
    taps = filter.firdes.low_pass(1, bands.WIDE_RATE_HZ, output_hz / 2, output_hz / 2)
    graph, (source, head) = gr.top_block(), looped(path, num_samples)
    graph.connect(source, head)
    for truth in truths:
        channel = filter.freq_xlating_fir_filter_ccf(DECIMATION, taps, truth.freq_offset_hz, bands.WIDE_RATE_HZ)
        graph.connect(head, channel, blocks.null_sink(gr.sizeof_gr_complex))
    began = time.perf_counter()
    graph.run()
    return time.perf_counter() - began


def time_classifier(path, num_samples, truths, device):
    classifier = modrec.modulation_classifier(bands.WIDE_RATE_HZ, device=device)
    began = time.perf_counter()
    results = run_to_end(classifier, *looped(path, num_samples))
    elapsed = time.perf_counter() - began
    named = [best for truth in truths if (best := dominant(results_of(truth, results))) and best.label == truth.label]
    covered = min((sum(r.sample_count for r in results if r.track == best.track) for best in named), default=0)
    tracks = len({result.track for result in results})
    print(
        f"  named {len(named)} of 8, in {tracks} tracks that cover {covered / num_samples:.1%} of the stream; dropped {classifier.num_dropped}"
    )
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

        filters, classifier = [], []
        for _ in range(arguments.repeats):
            filters.append(num_samples / time_filters(path, num_samples, truths) / 1e6)
            classifier.append(num_samples / time_classifier(path, num_samples, truths, arguments.device) / 1e6)
    for name, rates in (("eight stock filters", filters), ("classifier block", classifier)):
        print(f"{name}: {statistics.median(rates):.0f} MS/s ({min(rates):.0f} to {max(rates):.0f})")
    print(f"ratio: {statistics.median(classifier) / statistics.median(filters):.2f}")


if __name__ == "__main__":
    main()
