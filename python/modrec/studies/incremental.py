"""The first paper's study: every method through every stage, for every seed."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field, model_validator

from modrec.datasets.generation import DatasetRecipe
from modrec.records.errors import ModrecError
from modrec.records.labels import canonical
from modrec.records.settings import Several
from modrec.studies.jobs import Job, dataset, run_jobs, spread
from modrec.studies.recipe import StudyRecipe
from modrec.studies.stages import StudyMethod, run_stages

_SHARES = {"training": 0.7, "validation": 0.3, "test": 0.3}  # the test set comes on top of the paper's frames
_LEAST_BATCH = 64


class IncrementalStudy(StudyRecipe):
    name = "incremental"

    network: str
    stages: tuple[Several[str], ...] = Field(min_length=2)

    @model_validator(mode="after")
    def _each_mode_once(self) -> Self:
        modes = [canonical(mode) for stage in self.stages for mode in stage]
        if len(set(modes)) < len(modes):
            raise ValueError("stages: a mode stands in more than one place")
        return self

    def check(self, name: str) -> None:
        try:
            self.job(name, 0)
        except ModrecError as error:
            raise ModrecError(f"method {name}: {error}") from error

    def job(self, name: str, seed: int) -> Job:
        """The memory shrinks with the scale. So does the batch, or too few steps would be left to learn in."""
        method = StudyMethod.of(**{"network": self.network} | self.keys_of(name) | {"seed": seed})
        batch_size = min(method.batch_size, max(round(method.batch_size * self.scale), _LEAST_BATCH))
        method = method.changed(memory=round(method.memory * self.scale), batch_size=batch_size)
        source = self.dataset.source | {"modes": [mode for stage in self.stages for mode in stage]}
        sets = {
            key: self.sized(share, seed, number, source=source) for number, (key, share) in enumerate(_SHARES.items())
        }
        return _stages_of, (method, [len(stage) for stage in self.stages], sets)


def _stages_of(
    method: StudyMethod, sizes: list[int], sets: dict[str, DatasetRecipe], folder: Path, device: torch.device
) -> list[dict[str, Any]]:
    examples = {key: dataset(recipe, folder).examples() for key, recipe in sets.items()}
    return run_stages(method, sets["training"].form, sizes, examples.pop("training"), examples, folder, device)


def _figures(stages: list[dict[str, Any]]) -> dict[str, Any]:
    """Return one run's figures. A mode's forgetting is its best accuracy in an earlier stage less its present one."""
    by_mode = [np.array(stage["test"]["by_mode"]) for stage in stages]
    counts = [len(accuracies) for accuracies in by_mode]
    table = np.array([np.pad(row, (0, counts[-1] - len(row))) for row in by_mode])
    later = list(enumerate(counts[:-1], 1))  # each later stage, with its number of old modes
    return {
        "accuracy": [row.mean() for row in by_mode],
        "validation_accuracy": [np.mean(stage["validation"]["by_mode"]) for stage in stages],
        "old_accuracy": [by_mode[stage][:old].mean() for stage, old in later],
        "new_accuracy": [by_mode[stage][old:].mean() for stage, old in later],
        "forgetting": [(table[:stage, :old].max(0) - table[stage, :old]).mean() for stage, old in later],
        "final_by_mode": by_mode[-1],
        "final_by_snr": stages[-1]["test"]["by_snr"],
        "epoch_seconds": [stage["epoch_seconds"] for stage in stages],
        "seconds": sum(stage["seconds"] for stage in stages),
        "memory_bytes": max(stage["memory_bytes"] for stage in stages),
    }


def run_study(study: IncrementalStudy, folder: Path, device: torch.device, num_workers: int | None) -> dict[str, Any]:
    jobs = {(name, seed): study.job(name, seed) for seed in study.seeds for name in study.methods}
    results = run_jobs(jobs, folder, device, num_workers)
    methods: dict[str, dict[str, Any]] = {}
    for name in study.methods:
        runs = [_figures(results[name, seed]) for seed in study.seeds]
        methods[name] = {key: spread([run[key] for run in runs]) for key in runs[0]}
        methods[name]["final_by_seed"] = [round(float(run["accuracy"][-1]), 5) for run in runs]
    return {
        "accuracy": {name: figures["accuracy"]["mean"][-1] for name, figures in methods.items()},
        "scale": study.scale,
        "seeds": study.seeds,
        "device": str(device),
        "stages": study.stages,
        "snr_db": sorted(study.dataset.stages()[0][1].snr_db),
        "methods": methods,
    }
