"""Every feature through every interface that offers it, on a small and a large input. Figures are seconds.

A command's time includes its start. Python's and the block's leave out imports and the loading of the model.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import bands
import modrec
from gnuradio import blocks, gr
from gnuradio import modrec as ours
from modrec.datasets.generation import DatasetRecipe, write_dataset
from modrec.evaluation.matching import dominant, results_of
from modrec.frontend.imager import Imager, ImagerSettings
from modrec.frontend.slicer import Slicer, SlicerSettings
from modrec.io.opening import open_recording
from modrec.records.marks import Chunk
from modrec.signals.channel import Channel, ChannelSettings
from modrec.signals.scenes import Emitter, render
from modrec.training.api import train

SEED, SIZES, STEP = 200, (1 << 18, 1 << 25), 1 << 17


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def python(*words):
    return timed(partial(subprocess.run, check=True, capture_output=True), [sys.executable, *map(str, words)])


def command(*words):
    return python("-m", "modrec", *words)


def flowgraph(*chain):
    graph = gr.top_block()
    graph.connect(*chain)
    return timed(graph.run)


def row(name, **seconds):
    print(f"{name:44}", *(f"{key} {value:7.3f} " for key, value in seconds.items()), flush=True)


def one_signal(size):
    return np.resize(render([Emitter("QPSK", 3e5, 1e5, 20)], min(size, 1 << 21), 2.4e6, SEED).samples, size)


def start_up(folder):
    one_signal(SIZES[0]).tofile(path := folder / "short_2400k.cf32")
    graph = f"g.connect(blocks.file_source(8, {str(path)!r}), c := modrec.modulation_classifier(2.4e6)); g.run()"
    ways = {
        "import torch": ("-c", "import torch"),
        "the command's --help": ("-m", "modrec", "--help"),
        "a short file, by Python": ("-c", f"import modrec; modrec.classify_file({str(path)!r})"),
        "a short file, by the block": ("-c", f"from gnuradio import blocks, gr, modrec; g = gr.top_block(); {graph}"),
        "a short file, by the command": ("-m", "modrec", "classify", path),
    }
    medians = np.median([[python(*words) for words in ways.values()] for _ in range(5)], 0)
    for name, seconds in zip(ways, medians, strict=True):
        row(name, process=seconds, ratio=seconds / medians[0])


def formats(folder):
    model = modrec.Model()
    for size in SIZES:
        pairs = (samples := one_signal(size)).view(np.float32) / np.abs(samples).max()
        (127.5 + 127 * pairs).round().astype(np.uint8).tofile(folder / "a_2400k.cu8")
        for name in ("a_2400k.cs16", "a.sigmf-data"):
            (32767 * pairs).astype("<i2").tofile(folder / name)
        about = {"global": {"core:datatype": "ci16_le", "core:sample_rate": 2.4e6, "core:version": "1.2.0"}}
        (folder / "a.sigmf-meta").write_text(json.dumps(about))
        pairs.tofile(folder / "a_2400k.cf32")
        soundfile.write(folder / "a.wav", pairs.reshape(-1, 2), 2_400_000, "PCM_24")
        for name in ("a_2400k.cu8", "a_2400k.cs16", "a_2400k.cf32", "a.sigmf-meta", "a.wav"):
            row(
                f"{name}, {size:,} samples",
                reading=timed(lambda path: deque(open_recording(path).read(), 0), folder / name),
                python=timed(partial(modrec.classify_file, model=model), folder / name),
                command=command("classify", folder / name),
            )


def stages(folder):
    """The commands reach these through `generate`; see `datasets`."""

    def pushed(samples, *chain):
        for first in range(0, len(samples), STEP):
            chunk = Chunk(first, samples[first : first + STEP])
            for stage in chain:
                chunk = stage.push(chunk)

    for size in SIZES:
        (samples := one_signal(size)).tofile(path := folder / "a.cf32")
        chains = {
            "slicing": ([Slicer(SlicerSettings())], [ours.frame_slicer()], 8 * 128),
            "slicing and imaging": (
                [Slicer(SlicerSettings(length=1024)), Imager(ImagerSettings())],
                [ours.frame_slicer(length=1024), ours.if_imager()],
                4 * 1024,
            ),
            "the channel": ([Channel(ChannelSettings())], [ours.fading_channel()], 8),
        }
        for name, (chain, its_blocks, item_bytes) in chains.items():
            row(
                f"{name}, {size:,} samples",
                python=timed(pushed, samples, *chain),
                block=flowgraph(blocks.file_source(8, str(path)), *its_blocks, blocks.null_sink(item_bytes)),
            )
        for kind, length in (("frames", 128), ("images", 1024)):
            chain = [ours.frame_slicer(length=length), *[ours.if_imager()] * (kind == "images")]
            row(
                f"naming {kind}, {size // length:,} of them",
                python=timed(partial(modrec.classify, model=modrec.Model(kind)), samples),
                block=flowgraph(blocks.file_source(8, str(path)), *chain, ours.modulation_classifier(input=kind)),
                command=command("classify", "--json", "--model", kind, path),
            )


def datasets(folder):
    (folder / "epoch.toml").write_text("epochs = 1")
    for size in SIZES:
        (recipe := folder / "data.toml").write_text(
            f"seed = {SEED}\nframes = {size // 512}\n[source]\nmodes = 'BPSK QPSK GFSK LFM'"
        )
        data, made = folder / f"{size}.h5", DatasetRecipe.load(recipe)
        ((source, channel),) = made.stages()
        chain = ours.modulated_source(**dict(source)), ours.fading_channel(**dict(channel)), ours.frame_slicer()
        row(
            f"making a dataset, {made.num_frames:,} frames",
            python=timed(write_dataset, made, data),
            block=flowgraph(*chain, ours.dataset_sink(str(folder / f"block-{size}.h5"), num_frames=made.num_frames)),
            command=command("generate", recipe, folder / f"command-{size}.h5"),
        )
        row(
            f"an epoch and a bundle, {made.num_frames:,} frames",
            python=timed(partial(train, folder / "epoch.toml", folder / f"python-{size}", data=data)),
            command=command("train", folder / "epoch.toml", folder / f"command-{size}", "--data", data),
        )


def teaching(folder):
    """`learner.py latency` times a running learner, and `monitor.py` the window."""
    for size in SIZES:
        os.environ["MODREC_HOME"] = str(folder / f"store-{size}")
        samples = render([Emitter("Costas", 3e5, 1e5, 20)], size, 2.4e6, SEED).samples
        samples.tofile(path := folder / "new_2400k.cf32")
        row(f"teaching, {size:,} samples", command=command("teach", "hopper", path))
    os.environ["MODREC_HOME"] = str(folder / "store")


def busy(folder):
    """Each band lasts 0.8 s at 20 MS/s, and is played five times, or fifty."""
    size, model, rate_hz = 1 << 24, modrec.Model(), bands.WIDE_RATE_HZ
    scenes = {
        "8 wide signals": partial(bands.eight_signals, SEED, size),
        "8 narrow carriers": partial(bands.carriers, SEED, 8, size),
        "64 narrow carriers": partial(bands.carriers, SEED, 64, size),
        "200 bursts a second": partial(bands.bursts, SEED, 200, size / rate_hz, rate_hz),
    }

    def played(samples, loops):
        engine = modrec.Engine(rate_hz, model=model)
        for _ in range(loops):
            engine.push(samples)
        engine.finish()

    for name, make in scenes.items():
        scene = make()
        results = modrec.classify(scene.samples, rate_hz, model=model)
        heard = [(truth.label, dominant(results_of(truth, results))) for truth in scene.truths]
        named = sum(bool(best) and best.label == label for label, best in heard)
        print(f"{name}: {sum(bool(best) for _, best in heard)} of {len(heard)} found, {named} named")
        np.tile(scene.samples, 5).tofile(path := folder / "band.cf32")
        row(
            f"  {5 * len(scene.samples):,} samples",
            python=timed(played, scene.samples, 5),
            block=flowgraph(blocks.file_source(8, str(path)), ours.modulation_classifier(rate_hz)),
            command=command("classify", "--rate", rate_hz, path),
        )
        row(f"  {50 * len(scene.samples):,} samples", python=timed(played, scene.samples, 50))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start_up, formats, stages, datasets, teaching, busy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=f"any of {', '.join(parts)}")
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["MODREC_HOME"] = str(Path(scratch, "store"))
            parts[name](Path(scratch))
