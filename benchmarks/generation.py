"""Times the first paper's dataset, made by `modrec generate` and by stock GNU Radio blocks, turn and turn about.

The stock flowgraph runs all 13 modes side by side, so that it has every core, and writes raw frames with no labels.
"""

import argparse
import itertools
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from gnuradio import analog, blocks, channels, digital, filter, gr
from modrec.datasets.generation import DatasetRecipe, generated, write_dataset
from modrec.signals.keyed import CONSTELLATIONS

RECIPE = Path(__file__).parents[1] / "recipes" / "datasets" / "rice.toml"


def stock_modulator(mode, sps):
    """Return a chain of stock blocks, the first of them a source."""
    pulse = filter.firdes.root_raised_cosine(sps, sps, 1, 0.35, 8 * sps + 1)
    if mode in CONSTELLATIONS:
        points = CONSTELLATIONS[mode] / np.sqrt(np.mean(np.abs(CONSTELLATIONS[mode]) ** 2))
        symbols = analog.random_uniform_source_b(0, len(points), 1), digital.chunks_to_symbols_bc(points.tolist())
        return [*symbols, filter.interp_fir_filter_ccf(sps, pulse)]
    if mode == "2FSK":
        return [analog.random_uniform_source_b(0, 2, 1), analog.cpfsk_bc(0.5, 1, sps)]
    if mode == "GFSK":
        return [analog.random_uniform_source_b(0, 256, 1), digital.gfsk_mod(sps, math.pi / 2 / sps, 0.35)]
    if mode == "Barker":
        chips = [1, 1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1, 1] + [0] * 6
        return [blocks.vector_source_c(chips, True), filter.interp_fir_filter_ccf(sps, pulse)]
    if mode == "LFM":
        sweep = analog.sig_source_f(1, analog.GR_SAW_WAVE, 1 / (32 * sps), 1, -0.5)
        return [sweep, analog.frequency_modulator_fc(2 * math.pi / sps)]
    audio = [analog.noise_source_f(analog.GR_GAUSSIAN, 1, 1), filter.interp_fir_filter_fff(sps, pulse)]
    last = {"SSB": filter.hilbert_fc(33), "DSB": blocks.float_to_complex(), "WBFM": analog.frequency_modulator_fc(0.4)}
    return [*audio, last[mode]]


def stock(recipe, folder):
    ((source, channel),) = recipe.stages()
    graph, steps, alive = gr.top_block(), [], []
    for number, mode in enumerate(source.modes):
        fading = channel.num_sinusoids, channel.doppler_hz[0], True, channel.k_factor, [0], [1], 1
        model = channels.dynamic_channel_model(channel.sample_rate_hz, 0, 0, 0, 0, *fading, 1, number + 1)
        head = blocks.head(gr.sizeof_gr_complex, source.dwell)
        sink = blocks.file_sink(gr.sizeof_gr_complex, str(folder / f"{mode}.cf32") if folder else os.devnull)
        alive.append([*stock_modulator(mode, int(source.samples_per_symbol)), model, head, sink])
        graph.connect(*alive[-1])
        steps.append((model, head))
    for snr_db in channel.snr_db:
        for model, head in steps:
            model.set_noise_amp(10 ** (-snr_db / 20))
            head.reset()
        graph.run()
    for chain in alive:
        chain[-1].close()


def library(recipe, folder):
    if folder:
        write_dataset(recipe, folder / "rice.h5")
    else:
        assert sum(len(chunk.items) for chunk in generated(recipe)) == recipe.num_frames


def bare_write(recipe, folder):
    """The same bytes with no work at all, which nothing can beat."""
    with (folder / "zeros").open("wb") as file:
        for _ in range(recipe.num_frames // 1000):
            file.write(bytes(1000 * recipe.length * 8))


def command(recipe, folder):
    subprocess.run(
        [Path(sys.executable).with_name("modrec"), "generate", RECIPE, folder / "rice.h5"],
        check=True,
        capture_output=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--folder", help="where to write; by default the system's temporary folder")
    arguments, recipe = parser.parse_args(), DatasetRecipe.load(RECIPE)
    for writes, makers in ((True, (stock, library, command, bare_write)), (False, (stock, library))):
        seconds = {make: [] for make in makers}
        for _, make in itertools.product(range(arguments.runs), makers):
            with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
                began = time.perf_counter()
                make(recipe, Path(folder) if writes else None)
                seconds[make].append(time.perf_counter() - began)
                written = sum(path.stat().st_size for path in Path(folder).iterdir())
                assert written >= writes * recipe.num_frames * recipe.length * 8
        print("To files:" if writes else "With nothing written:")
        for make, times in seconds.items():
            median, ratio = statistics.median(times), statistics.median(seconds[stock]) / statistics.median(times)
            print(f"  {make.__name__:10} {median:5.2f} s ({min(times):.2f} to {max(times):.2f}), {ratio:.1f} x")


if __name__ == "__main__":
    main()
