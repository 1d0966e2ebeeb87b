"""The engine on a GPU, fed from host memory through the block's own queue. It needs no GNU Radio.

`peers.py --device cuda` adds the race against the peers.
"""

import argparse
from pathlib import Path

import numpy as np

import modrec
from modrec.datasets.generation import DatasetRecipe, generated
from modrec.evaluation.speed import busy_band, measure

DATASETS = Path(modrec.__file__).parent / "recipes" / "datasets"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    device, scene = parser.parse_args().device, busy_band(8)
    for name, rate_hz in (("wideband", 200e6), ("images", 1e9)):
        speed = measure(model := modrec.Model(name, device, pinned=0), scene, rate_hz, 10)
        print(f"{model}: {speed.achieved_hz / 1e6:.0f} MS/s")
    for name, dataset in (("frames", "rice"), ("images", "if")):
        recipe = DatasetRecipe.load(DATASETS / f"{dataset}.toml").changed(frames=100, seed=200)
        items = np.concatenate([chunk.items for chunk in generated(recipe)])
        on_cpu, there = (modrec.Model(name, own, pinned=0).decide(items).label for own in ("cpu", device))
        print(f"{name}: {np.mean(on_cpu == there):.2%} of {len(items):,} labels agree with the CPU's")
