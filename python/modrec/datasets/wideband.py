"""Makes the wideband model's examples, in shards that are each whole or absent."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import h5py
import numpy as np
import torch

from modrec.datasets.examples import Examples
from modrec.datasets.labelling import label_of
from modrec.frontend.views import SHAPES
from modrec.frontend.wideband import WidebandFrontEnd
from modrec.io.outputs import whole
from modrec.records.labels import KNOWN_MODES, NOISE, UNKNOWN
from modrec.records.seconds import NOMINAL_RATE_HZ
from modrec.signals.captures import random_capture

LABELS = (*KNOWN_MODES, UNKNOWN, NOISE)
_MOST_EACH = 2  # examples of one label from one capture


def capture_examples(rng: np.random.Generator, label: str) -> Iterator[tuple[dict[str, np.ndarray], str]]:
    """Run the front end over one random capture, and yield the views and label of what it finds."""
    scene = random_capture(rng, label)
    front_end = WidebandFrontEnd(NOMINAL_RATE_HZ, torch.device("cpu"))
    windows = chain(front_end.intake.push(scene.samples), front_end.intake.finish())
    candidates = [candidate for window in windows for candidate in front_end.candidates(window)]
    candidates.sort(key=lambda candidate: -candidate.sighting.energy)
    taken: list[str] = []
    for candidate in candidates[:6]:
        # Nearly every capture has a plain noise floor, and a few of those are enough.
        if candidate.sighting.fills and label not in (NOISE, "OFDM", "OOK") and taken and rng.random() < 0.93:
            continue
        found = label_of(candidate, scene.truths)
        if found == NOISE and candidate.is_line_at_zero:
            found = "CW"  # which it is; the engine knows whose
        if found and taken.count(found) < _MOST_EACH:
            taken.append(found)
            yield candidate.views.arrays, found


def write_shard(path: Path, seed: Sequence[int], num_captures: int, shares: Mapping[str, float]) -> None:
    """Write the examples of `num_captures` captures. A label's share of them is 1 unless `shares` says otherwise."""
    torch.set_num_threads(1)
    weights = np.array([shares.get(label, 1.0) for label in LABELS])
    examples: list[tuple[dict[str, np.ndarray], str]] = []
    for number in range(num_captures):
        rng = np.random.default_rng([*seed, number])
        examples += capture_examples(rng, LABELS[rng.choice(len(LABELS), p=weights / weights.sum())])
    with whole(path, overwrite=True) as partial, h5py.File(partial, "w") as file:
        file.attrs.update(seed=seed, labels=LABELS)
        file["label"] = np.array([LABELS.index(label) for _, label in examples], np.int64)
        for name in SHAPES:
            file[name] = np.stack([views[name] for views, _ in examples]).astype(np.float16)


def read_shards(paths: Sequence[Path]) -> Examples:
    def column(name: str) -> torch.Tensor:
        parts = []
        for path in paths:
            with h5py.File(path) as file:
                parts.append(file[name][:])
        return torch.from_numpy(np.concatenate(parts))

    return Examples({name: column(name) for name in SHAPES}, column("label"))
