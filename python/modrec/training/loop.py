"""The one training loop. It saves after every epoch, and a resumed run ends where an unbroken one would."""

import logging
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR, LRScheduler, MultiStepLR, OneCycleLR

from modrec.datasets.examples import Examples, Supply
from modrec.inference.runtimes import gpu_errors
from modrec.io.outputs import whole
from modrec.records.errors import ModrecError
from modrec.records.settings import Settings
from modrec.training import processes
from modrec.training.gradients import Gradients, ReplayedGradients
from modrec.training.validation import Validation

log = logging.getLogger(__name__)

Loss = Callable[[Tensor, Examples, float], Tensor]  # of the outputs, their batch, and the share of training done
Augment = Callable[[Examples], Examples]
CPU = torch.device("cpu")


class Plan(Settings):
    """docs/training.md explains each key."""

    seed: NonNegativeInt = 0
    epochs: PositiveInt = 10
    batch_size: int = Field(default=256, ge=2)
    learning_rate: PositiveFloat = 5e-3
    weight_decay: NonNegativeFloat = 0.02
    schedule: Literal["one_cycle", "constant", "steps"] = "one_cycle"
    balanced: bool = False
    bfloat16: bool = False


@cache
def _has_bfloat16(device: torch.device) -> bool:
    """Where it is only emulated, it is many times slower than single precision."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return any(has for name, has in torch.cpu.get_capabilities().items() if name.endswith("bf16"))


def _schedule(optimiser: torch.optim.Optimizer, plan: Plan, steps: int) -> LRScheduler:
    if plan.schedule == "one_cycle":
        return OneCycleLR(optimiser, plan.learning_rate, max(steps, 20), pct_start=0.15)
    if plan.schedule == "steps":
        return MultiStepLR(optimiser, [int(0.7 * steps), int(0.9 * steps)], 0.2)
    return LambdaLR(optimiser, lambda _: 1.0)


def _batches(data: Supply, size: int, balanced: bool) -> Iterator[Examples]:
    """Yield this process's share of each batch. Every process must hold the same seed."""
    order = torch.Generator().manual_seed(int(torch.randint(1 << 62, ())))
    for pool in data.pools():
        if balanced:
            targets = pool.targets.cpu()
            indices = torch.multinomial(1 / targets.bincount()[targets], len(pool), True, generator=order)
        else:
            indices = torch.randperm(len(pool), generator=order)
        for batch in indices[: len(pool) // size * size].to(pool.targets.device).view(-1, size):
            yield pool[batch[processes.rank() :: processes.count()]]


def _loss_of(loss: Loss, batch: Examples, progress: float, outputs: Tensor) -> Tensor:
    return loss(outputs, batch, progress)


@gpu_errors()
def fit(
    model: nn.Module,
    data: Supply,
    loss: Loss,
    plan: Plan,
    device: torch.device = CPU,
    *,
    augment: Augment | None = None,
    before_epoch: Callable[[int], object] = int,
    checkpoint: Path | None = None,
    on_progress: Callable[[float], object] = float,
    quiet: bool = False,
    validation: Validation | None = None,
    num_epochs: float | None = None,
    cuda_graph: bool = False,
) -> None:
    """Train `model` in place, and leave it on `device`, ready to evaluate.

    Args:
        before_epoch: Is given each epoch's number from 0, with all of the model set to train. It may freeze a part.
        validation: Scores each epoch, and may end the training early. The model is left with its best epoch's weights.
        num_epochs: In place of the plan's. It may hold a fraction, which is rounded to steps.
        cuda_graph: On a GPU, replay the model's work from a graph. Nothing may then be frozen.
    """
    for module in model.to(device).modules():
        if isinstance(module, nn.Conv2d):
            module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(model.parameters(), plan.learning_rate, weight_decay=plan.weight_decay, fused=True)
    size = min(plan.batch_size, len(data))
    if size < 2 * processes.count():
        raise ModrecError(f"a batch of {size} is too small for {processes.count()} processes; each needs 2 examples")
    steps = max(round((num_epochs or plan.epochs) * (len(data) // size)), 1)
    epochs = -(-steps // (len(data) // size))
    kind = ReplayedGradients if cuda_graph and device.type == "cuda" else Gradients
    gradients = kind(model, plan.bfloat16 and _has_bfloat16(device))
    schedule = _schedule(optimiser, plan, steps)
    stateful: dict[str, Any] = {"model": model, "optimiser": optimiser, "schedule": schedule}
    stateful |= {"loss": loss} if isinstance(loss, nn.Module) else {}
    stateful |= {"validation": validation} if validation else {}
    resumes = checkpoint and processes.rank() == 0 and checkpoint.exists()
    saved: dict[str, Any] = processes.from_first(
        torch.load(checkpoint, CPU, weights_only=True) if checkpoint and resumes else {}
    )
    first_epoch = saved.pop("epochs", 0)
    for name, state in saved.items():
        stateful[name].load_state_dict(state)
    if first_epoch:
        log.info("resuming after epoch %d", first_epoch)

    for epoch in range(first_epoch, epochs):
        if validation and validation.has_stalled:
            break
        torch.manual_seed(plan.seed * 1000 + epoch)
        model.train().requires_grad_(True)
        before_epoch(epoch)
        losses = []
        for batch in islice(_batches(data, size, plan.balanced), steps - schedule.last_epoch):
            batch = augment(batch.on(device)) if augment else batch.on(device)
            own_loss = partial(_loss_of, loss, batch, schedule.last_epoch / steps)
            losses.append(gradients(list(batch.inputs.values()), own_loss))
            processes.average([parameter.grad for parameter in model.parameters() if parameter.grad is not None])
            optimiser.step()
            schedule.step()
            on_progress(schedule.last_epoch / steps)
        mean = torch.stack(losses).mean()
        processes.average([mean, *(buffer for buffer in model.buffers() if buffer.is_floating_point())])
        if not mean.isfinite():
            raise ModrecError(f"the loss is {mean.item()} in epoch {epoch + 1}; lower learning_rate")
        scored = f", validation accuracy {validation.after_epoch(model):.2%}" if validation else ""
        if checkpoint and processes.rank() == 0:
            with whole(checkpoint, overwrite=True) as path:
                torch.save({"epochs": epoch + 1} | {name: item.state_dict() for name, item in stateful.items()}, path)
        if processes.rank() == 0 and not quiet:
            log.info("epoch %d of %d: loss %.4f%s", epoch + 1, epochs, mean, scored)
    if validation:
        model.load_state_dict(validation.best_weights)
        if processes.rank() == 0 and not quiet:
            log.info("keeping epoch %d, the best on validation data", validation.best_epoch)
    model.eval().requires_grad_(True).zero_grad()


@torch.no_grad()
def outputs_of(module: nn.Module, examples: Examples, batch_size: int = 256) -> np.ndarray:
    """Run a module over examples, on its own device."""
    device = next(module.eval().parameters()).device
    parts = (examples[first : first + batch_size].on(device) for first in range(0, len(examples), batch_size))
    return torch.cat([module(*part.inputs.values()).cpu() for part in parts]).numpy()
