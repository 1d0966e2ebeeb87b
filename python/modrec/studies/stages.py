"""Takes one method through every stage, and scores it after each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from filelock import FileLock
from pydantic import NonNegativeFloat

from modrec.datasets.examples import Examples
from modrec.datasets.packing import bytes_each
from modrec.io.outputs import whole
from modrec.networks.classifier import Classifier
from modrec.networks.registry import build_network
from modrec.records.forms import Form
from modrec.studies.baselines import correct_bias, held_out_for_bias, nearest_mean
from modrec.studies.jobs import digest, stopwatch
from modrec.training.exemplars import remembered
from modrec.training.incremental import Method, learn_stage
from modrec.training.loop import outputs_of


class StudyMethod(Method):
    """`memory_share` multiplies the memory, and `all_data` keeps every frame. `initial` has the keys of stage 0."""

    network: str = "compact"
    decision: Literal["ports", "nearest_mean"] = "ports"
    memory_share: NonNegativeFloat = 1.0
    all_data: bool = False
    initial: dict[str, Any] = {}

    @property
    def initial_plan(self) -> Method:
        shared = {key: getattr(self, key) for key in ("seed", "batch_size", "augment", "bfloat16")}
        return Method.of(**shared | self.initial)


def _initial(
    method: StudyMethod, form: Form, first: Examples, folder: Path, device: torch.device
) -> tuple[Classifier, float]:
    """Train the initial model, or load it from a method that began alike. Also return the seconds that it took."""
    plan = method.initial_plan
    torch.manual_seed(method.seed)
    model = Classifier(build_network(method.network, form, {}), int(first.targets.max()) + 1, plan.corrected)
    path = folder / f"initial-{digest(method.network, plan, first.inputs[form.kind][:64].tolist(), len(first))}.pt"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            with stopwatch(device) as seconds:
                learn_stage(model, None, first, plan, device, is_initial=True)
            with whole(path) as partial:
                torch.save({"model": model.state_dict(), "seconds": seconds()}, partial)
    saved = torch.load(path, device, weights_only=True)
    model.to(device).load_state_dict(saved["model"])
    return model.eval(), saved["seconds"]


def _answers(model: Classifier, method: StudyMethod, memory: Examples | None, scored: Examples) -> np.ndarray:
    if method.decision == "ports" or memory is None:
        return outputs_of(model, scored).argmax(1)
    embeddings, exemplars = (outputs_of(model.network, part) for part in (scored, memory))
    return nearest_mean(embeddings, exemplars, memory.targets.numpy())


def run_stages(
    method: StudyMethod,
    form: Form,
    sizes: Sequence[int],
    training: Examples,
    scored: dict[str, Examples],
    folder: Path,
    device: torch.device,
) -> list[dict[str, Any]]:
    """Return each stage's figures. `sizes` counts the modes that each adds, and targets number them in that order."""
    stages: list[dict[str, Any]] = []
    memory: Examples | None = None
    for first, stop in zip(np.cumsum([0, *sizes]).tolist(), np.cumsum(sizes).tolist(), strict=False):
        new = training[(training.targets >= first) & (training.targets < stop)]
        if not first:
            model, seconds = _initial(method, form, new, folder, device)
        else:
            with stopwatch(device) as elapsed:
                if method.loss == "bic" and memory:
                    rest_of_old, rest_of_new, held = held_out_for_bias(memory, new, method.seed)
                    learn_stage(model, rest_of_old, rest_of_new, method, device)
                    correct_bias(model, held)
                else:
                    learn_stage(model, memory, new, method, device)
            seconds = elapsed()
        if method.all_data:
            memory = training[training.targets < stop]
        else:
            size = round(method.memory * method.memory_share)
            memory = remembered(memory, new, size, method.bits, method.selection, model.network, method.seed)

        epochs = method.epochs if first else method.initial_plan.epochs
        stage: dict[str, Any] = {"seconds": seconds, "epoch_seconds": seconds / epochs}
        stage["memory_bytes"] = len(memory) * bytes_each(memory, method.bits) if memory else 0
        for name, examples in scored.items():
            examples = examples[examples.targets < stop]
            targets, snr_db = examples.targets.numpy(), examples.snr_db.numpy()
            right = _answers(model, method, memory, examples) == targets
            stage[name] = {
                "by_mode": [float(right[targets == label].mean()) for label in range(stop)],
                "by_snr": [float(right[snr_db == level].mean()) for level in np.unique(snr_db)],
            }
        stages.append(stage)
    return stages
