"""Examples from simulated bands, in files that are each whole or absent, so that generating can be resumed."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

import h5py
import numpy as np
import torch
from filelock import FileLock
from numpy.random import Generator

from modrec.datasets.examples import Examples
from modrec.io.outputs import whole
from modrec.records.errors import ModrecError

log = logging.getLogger(__name__)

TARGETS = "targets"
Maker = Callable[[Generator], Iterable[dict[str, np.ndarray]]]  # the examples of one scene: inputs, and `TARGETS`
# Takes a name, a seed, the number of shards, the scenes in each, and a picklable maker. Its result waits for the files.
Generate = Callable[[str, Sequence[int], int, int, Maker], Callable[[], list[Path]]]


def write_shard(path: Path, seed: Sequence[int], num_scenes: int, make: Maker) -> None:
    torch.set_num_threads(1)
    examples = [example for number in range(num_scenes) for example in make(np.random.default_rng([*seed, number]))]
    with whole(path, overwrite=True) as partial, h5py.File(partial, "w", track_order=True) as file:
        for name in examples[0] if examples else ():
            file[name] = np.stack([example[name] for example in examples])


def _write_missing(path: Path, seed: Sequence[int], num_scenes: int, make: Maker) -> Path:
    with FileLock(path.with_suffix(".lock")):  # under torchrun, each process asks for every shard
        if not path.exists():
            write_shard(path, seed, num_scenes, make)
    return path


@contextmanager
def generating(folder: Path) -> Iterator[Generate]:
    """Shards are written on every core, in the order in which they are asked for, while the caller goes on."""
    pool = ProcessPoolExecutor(mp_context=get_context("spawn"))

    def generate(name: str, seed: Sequence[int], count: int, each: int, make: Maker) -> Callable[[], list[Path]]:
        jobs = [
            pool.submit(_write_missing, folder / f"{name}-{number:04}.h5", (*seed, number), each, make)
            for number in range(count)
        ]

        def wait() -> list[Path]:
            for done, job in enumerate(jobs, 1):
                if not job.done():
                    job.result()
                    log.info("%s: shard %d of %d", name, done, count)
            return [job.result() for job in jobs]

        return wait

    try:
        yield generate
    finally:
        pool.shutdown(cancel_futures=True)


def read_shards(paths: Sequence[Path], device: torch.device | None = None) -> Examples:
    columns: dict[str, list[torch.Tensor]] = {}
    for path in paths:
        with h5py.File(path) as file:
            for name in file:
                columns.setdefault(name, []).append(torch.as_tensor(file[name][:], device=device))
    if not columns:
        raise ModrecError(
            f"there are no examples in {paths[0]} or the shards beside it; "
            "raise captures_per_shard, or train the detector for longer"
        )
    joined = {name: torch.cat(columns.pop(name)) for name in list(columns)}
    targets = joined.pop(TARGETS)
    return Examples(joined, targets)
