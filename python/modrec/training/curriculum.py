"""Weights for the samples of a batch: by a MentorNet (doi:10.3390/app9102171), or fixed by their SNR."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from modrec.datasets.examples import Examples
from modrec.datasets.frameset import FrameSet
from modrec.networks.classifier import Classifier
from modrec.networks.mentor import MentorNet
from modrec.records.errors import ModrecError
from modrec.training.loop import CPU, Plan, fit, outputs_of
from modrec.training.losses import ModeAndFamily

Weighting = Literal["none", "mentor", "snr"]
EASY_SNR_DB = 0.0
_HARD_WEIGHT = 0.25
_BURN_IN = 0.18
_PERCENTILE, _DECAY = 0.7, 0.5
_MOST_PROBES = 20_000


class MentorWeights(nn.Module):
    """During the burn-in every weight is 1. Then some samples are dropped at random: `dropout` has both shares."""

    moving: Tensor

    def __init__(self, mentor: MentorNet, dropout: tuple[float, float] = (0.5, 0.05)) -> None:
        super().__init__()
        self.mentor, self._dropout = mentor, dropout
        self.register_buffer("moving", torch.zeros(()))

    def forward(self, losses: Tensor, batch: Examples, progress: float) -> Tensor:
        percentile = losses.quantile(_PERCENTILE)
        self.moving = _DECAY * self.moving + (1 - _DECAY) * percentile if progress else percentile
        percent = torch.full_like(losses, min(int(100 * progress), 99))
        weights = self.mentor(losses, losses - self.moving, percent).sigmoid()
        own_draws = torch.Generator().manual_seed(int(progress * 2**31))  # which leave the student's alone
        kept = torch.rand(len(losses), generator=own_draws).to(losses.device) >= self._dropout[progress >= _BURN_IN]
        return kept * (weights if progress >= _BURN_IN else torch.ones_like(weights))


def snr_weights(losses: Tensor, batch: Examples, progress: float) -> Tensor:
    return torch.where(batch.snr_db < EASY_SNR_DB, _HARD_WEIGHT, 1.0)


class Weighted(nn.Module):
    """SPADE's step: weigh each sample by its loss as it is now, and descend with the weights held fixed."""

    def __init__(self, loss: ModeAndFamily, weigh: Callable[[Tensor, Examples, float], Tensor]) -> None:
        super().__init__()
        self.loss, self.weigh = loss, weigh

    def forward(self, logits: Tensor, batch: Examples, progress: float) -> Tensor:
        losses = self.loss.each(logits, batch.targets)
        with torch.no_grad():
            weights = self.weigh(losses.detach(), batch, progress)
        return (weights * losses).mean()


def fit_mentor(losses: Tensor, is_easy: Tensor, seed: int) -> MentorNet:
    """Learn to tell easy samples by their losses. The paper's aims ignore the epoch, so each is shown at several."""
    torch.manual_seed(seed)
    repeats = -(-_MOST_PROBES // len(losses))
    losses, is_easy, mentor = losses.repeat(repeats), is_easy.repeat(repeats), MentorNet()
    percent = torch.randint(100, losses.shape)
    inputs = {"loss": losses, "excess": losses - losses.quantile(_PERCENTILE), "percent": percent}
    fit(
        mentor,
        Examples(inputs, is_easy.long()),
        lambda logits, batch, _: functional.binary_cross_entropy_with_logits(logits, batch.targets.float()),
        Plan(seed=seed, epochs=5, learning_rate=0.02),
        quiet=True,
    )
    return mentor.requires_grad_(False)


def probed(
    student: Classifier,
    data: FrameSet,
    loss: ModeAndFamily,
    plan: Plan,
    device: torch.device = CPU,
    checkpoint: Path | None = None,
) -> tuple[Tensor, Tensor]:
    """Pre-train a copy of the student on most of `data`, and return its losses on the rest, with their SNRs."""
    order = torch.randperm(len(data), generator=torch.Generator().manual_seed(plan.seed))
    count = min(len(data) // 10, _MOST_PROBES)
    probes, rest = (data[part.sort()[0].numpy()] for part in (order[:count], order[count:]))
    student, examples = copy.deepcopy(student), probes.examples()
    plan = plan.model_copy(update={"epochs": max(round(_BURN_IN * plan.epochs), 1)})
    fit(student, rest, loss, plan, device, checkpoint=checkpoint)
    return loss.each(torch.from_numpy(outputs_of(student, examples)), examples.targets), examples.snr_db


def weighted_loss(
    weighting: Weighting,
    student: Classifier,
    data: FrameSet,
    plan: Plan,
    device: torch.device = CPU,
    checkpoint: Path | None = None,
    on_probes: Callable[[Tensor, Tensor, MentorNet], object] | None = None,
) -> nn.Module:
    """Return the loss to train `student` with. For a mentor that means a short training of a copy first."""
    loss = ModeAndFamily(data.labels)
    if weighting == "none":
        return loss
    if not ((data.snr_db < EASY_SNR_DB).any() and (data.snr_db >= EASY_SNR_DB).any()):
        raise ModrecError(
            f"weighting by {weighting} needs SNRs on both sides of {EASY_SNR_DB:g} dB, which {data.name} lacks"
        )
    if weighting == "snr":
        return Weighted(loss, snr_weights)
    losses, snr_db = probed(student, data, loss, plan, device, checkpoint)
    mentor = fit_mentor(losses, snr_db >= EASY_SNR_DB, plan.seed)
    if on_probes:
        on_probes(losses, snr_db, mentor)
    return Weighted(loss, MentorWeights(mentor)).to(device)
