"""Runs a study's jobs on every core, and keeps each result, so that a second run does only what is missing."""

import hashlib
import json
import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock

from modrec.datasets.frameset import FrameSet
from modrec.datasets.generation import DatasetRecipe, write_dataset
from modrec.datasets.opening import open_dataset
from modrec.io.outputs import whole

log = logging.getLogger(__name__)

Job = tuple[Callable[..., Any], tuple[Any, ...]]  # a function of those arguments, the folder and the device
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_MOST_WORKERS = 8


def digest(*values: Any) -> str:
    text = json.dumps(values, sort_keys=True, default=lambda value: value.model_dump(mode="json"))
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@contextmanager
def stopwatch(device: torch.device) -> Iterator[Callable[[], float]]:
    """Yield a function that tells, afterwards, how long the block took: on a CPU, in its one thread's time."""
    clock = time.perf_counter if device.type == "cuda" else time.process_time
    marks = [clock()]
    yield lambda: marks[1] - marks[0]
    if device.type == "cuda":
        torch.cuda.synchronize()
    marks.append(clock())


def dataset(recipe: DatasetRecipe, folder: Path) -> FrameSet:
    """Open a recipe's dataset, which the first job to need it generates."""
    path = folder / f"data-{digest(recipe)}.h5"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            write_dataset(recipe, path)
    return open_dataset(path)


def spread(values: Any) -> dict[str, Any]:
    """Return the mean and the standard deviation along the first axis, which runs over seeds."""
    array = np.array(values, float)
    deviation = array.std(0, ddof=1) if len(array) > 1 else np.zeros_like(array[0])
    return {"mean": array.mean(0).round(5).tolist(), "sd": deviation.round(5).tolist()}


def _run(job: Job, path: Path, device: torch.device) -> None:
    result = job[0](*job[1], path.parent, device)
    with whole(path, overwrite=True) as partial:
        partial.write_text(json.dumps(result))


def run_jobs(jobs: Mapping[Any, Job], folder: Path, device: torch.device, num_workers: int | None) -> dict[Any, Any]:
    """Return each job's result under its key."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {key: folder / f"result-{digest(job[0].__name__, job[1])}.json" for key, job in jobs.items()}
    missing = {path: key for key, path in paths.items() if not path.exists()}
    num_workers = num_workers or (1 if device.type == "cuda" else min(os.cpu_count() or 1, _MOST_WORKERS))
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))  # the workers read these as they start
    with ProcessPoolExecutor(num_workers, get_context("spawn")) as pool:
        try:
            running = {pool.submit(_run, jobs[key], path, device): key for path, key in missing.items()}
            for done, future in enumerate(as_completed(running), 1):
                future.result()
                log.info("%d of %d: %s, seed %d", done, len(missing), *running[future])
        finally:
            pool.shutdown(cancel_futures=True)
    return {key: json.loads(path.read_text()) for key, path in paths.items()}
