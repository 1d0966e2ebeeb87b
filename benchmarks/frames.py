"""Frames and images a second, by the shipped models, through each interface."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import modrec
from gnuradio import blocks, gr
from gnuradio import modrec as our_blocks
from modrec.datasets.generation import DatasetRecipe, generated

DATASETS = Path(modrec.__file__).parent / "recipes" / "datasets"


def library(kind, path, length):
    model, samples = modrec.Model(kind), np.fromfile(path, np.complex64)
    began = time.perf_counter()
    return len(modrec.classify(samples, model=model)), time.perf_counter() - began


def block(kind, path, length):
    graph, store = gr.top_block(), blocks.message_debug()
    chain = [blocks.file_source(8, str(path)), our_blocks.frame_slicer(length=length)]
    chain += [our_blocks.if_imager()] * (kind == "images") + [our_blocks.modulation_classifier(input=kind)]
    graph.connect(*chain)
    graph.msg_connect(chain[-1], "results", store, "store")
    began = time.perf_counter()
    graph.run()
    return store.num_messages(), time.perf_counter() - began


def command(kind, path, length):
    """Its start is included."""
    began, words = time.perf_counter(), ["classify", "--json", "--model", kind, path]
    lines = subprocess.run([sys.executable, "-m", "modrec", *words], check=True, capture_output=True).stdout
    return lines.count(b"\n"), time.perf_counter() - began


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=300, help="for each mode and SNR")
    frames = parser.parse_args().frames
    for kind, name in (("frames", "rice"), ("images", "if")):
        recipe = DatasetRecipe.load(DATASETS / f"{name}.toml").changed(frames=frames, imager=None)
        with tempfile.NamedTemporaryFile(suffix=".cf32") as file:
            for chunk in generated(recipe):
                chunk.items.tofile(file)
            file.flush()
            for interface in (library, block, command):
                count, seconds = interface(kind, file.name, recipe.length)
                assert count == recipe.num_frames
                print(f"{kind} through the {interface.__name__}: {count / seconds:,.0f} a second, over {count:,}")
