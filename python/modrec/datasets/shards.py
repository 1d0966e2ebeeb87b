"""Examples from simulated bands, in files that are each whole or absent, so that generating can be resumed."""

import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import h5py
import numpy as np
import torch
from numpy.random import Generator

from modrec.datasets.examples import Examples
from modrec.io.outputs import whole
from modrec.records.errors import ModrecError

log = logging.getLogger(__name__)

TARGETS = "targets"
Maker = Callable[[Generator], Iterable[dict[str, np.ndarray]]]  # the examples of one scene: inputs, and `TARGETS`


def write_shard(path: Path, seed: Sequence[int], num_scenes: int, make: Maker) -> None:
    torch.set_num_threads(1)
    examples = [example for number in range(num_scenes) for example in make(np.random.default_rng([*seed, number]))]
    with whole(path, overwrite=True) as partial, h5py.File(partial, "w", track_order=True) as file:
        for name in examples[0] if examples else ():
            file[name] = np.stack([example[name] for example in examples])


def generate_shards(stem: Path, seed: Sequence[int], count: int, scenes_each: int, make: Maker) -> list[Path]:
    """Write those of `count` shards that are missing, on every core. `make` must be picklable."""
    paths = [stem.with_name(f"{stem.name}-{number:04}.h5") for number in range(count)]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        jobs = [
            pool.submit(write_shard, path, (*seed, number), scenes_each, make)
            for number, path in enumerate(paths)
            if not path.exists()
        ]
        try:
            for done, job in enumerate(jobs, 1):
                job.result()
                log.info("%s: shard %d of %d", stem.name, done, len(jobs))
        finally:
            pool.shutdown(cancel_futures=True)
    return paths


def read_shards(paths: Sequence[Path]) -> Examples:
    def column(name: str) -> torch.Tensor:
        parts = []
        for path in paths:
            with h5py.File(path) as file:
                parts += [file[name][:]] if name in file else []
        return torch.from_numpy(np.concatenate(parts))

    for path in paths:
        with h5py.File(path) as file:
            if columns := {name: column(name) for name in file}:
                break
    else:
        raise ModrecError(
            f"there are no examples in {paths[0]} or the shards beside it; "
            "raise captures_per_shard, or train the detector for longer"
        )
    targets = columns.pop(TARGETS)
    return Examples(columns, targets)
