"""Weights for the samples of a batch: by a MentorNet (doi:10.3390/app9102171), or fixed by their SNR."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from modrec.datasets.examples import Examples, Supply
from modrec.datasets.frameset import POOL_BYTES, FrameSet
from modrec.io.outputs import whole
from modrec.networks.classifier import Classifier
from modrec.networks.mentor import MentorNet
from modrec.records.errors import ModrecError
from modrec.training.loop import CPU, Plan, fit, outputs_of
from modrec.training.losses import ModeAndFamily

Weighting = Literal["none", "mentor", "paper-mentor", "snr"]
EASY_SNR_DB, CLEAN_SNR_DB = 0.0, 10.0
_HARD_WEIGHT = 0.25
_BURN_IN = 0.18
_PERCENTILE, _DECAY = 0.7, 0.5
_LEVEL_DECAY = 0.9
_MOST_PROBES = 20_000

Weigh = Callable[[Tensor, Examples, float], Tensor]  # of the losses, their batch, and the share of training done


class StudentPlan(Plan):
    """The plan of a network for frames or images. docs/training.md explains each key."""

    patience: PositiveInt | None = None
    cuda_graph: bool = False
    weighting: Weighting = "none"
    pretraining_epochs: PositiveFloat | None = None


def held_on(data: FrameSet, device: torch.device) -> Supply:
    """A dataset that is held in memory anyway is held in the GPU's."""
    fits = device.type == "cuda" and len(data) * data.frame_bytes <= POOL_BYTES
    return next(data.pools()).kept_on(device) if fits else data


def _by_label(weights: Tensor, targets: Tensor, counted: Tensor, num_labels: int) -> Tensor:
    """Return two rows: the sum of the counted examples' weights, and their number."""
    return weights.new_zeros(2, num_labels).index_add_(1, targets, torch.stack([weights * counted, counted.float()]))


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
        own_draws = torch.Generator(losses.device).manual_seed(int(progress * 2**31))  # they leave the student's alone
        kept = torch.rand(len(losses), generator=own_draws, device=losses.device) >= self._dropout[progress >= _BURN_IN]
        return kept * (weights if progress >= _BURN_IN else torch.ones_like(weights))


class Levelled(nn.Module):
    """Divides each weight by the moving mean weight of its label's easy examples, and limits it to 1.

    A mentor sees only losses. It takes a mode that the student has yet to learn for noise, and so keeps it unlearnt.
    """

    moving: Tensor

    def __init__(self, weigh: Weigh, num_labels: int) -> None:
        super().__init__()
        self.weigh = weigh
        self.register_buffer("moving", torch.zeros(2, num_labels))

    def forward(self, losses: Tensor, batch: Examples, progress: float) -> Tensor:
        weights = self.weigh(losses, batch, progress)
        latest = _by_label(weights, batch.targets, batch.snr_db >= EASY_SNR_DB, self.moving.shape[1])
        self.moving = torch.where(latest[1] > 0, _LEVEL_DECAY * self.moving + latest, self.moving)
        sums, counts = self.moving
        return (weights / torch.where(sums > 0, sums / counts, 1.0)[batch.targets]).clamp(max=1)


def snr_weights(losses: Tensor, batch: Examples, progress: float) -> Tensor:
    return torch.where(batch.snr_db < EASY_SNR_DB, _HARD_WEIGHT, 1.0)


class Weighted(nn.Module):
    """SPADE's step: weigh each sample by its loss as it is now, and descend with the weights held fixed."""

    def __init__(self, loss: ModeAndFamily, weigh: Weigh) -> None:
        super().__init__()
        self.loss, self.weigh = loss, weigh
        self._clean: Tensor | float = 0.0

    def clean_weights(self) -> list[float]:
        """Return the mean weight of each label's clean examples since the last call, or 0 where there were none."""
        (sums, counts), self._clean = torch.as_tensor(self._clean), 0.0
        return (sums / counts.clamp(min=1)).tolist()

    def forward(self, logits: Tensor, batch: Examples, progress: float) -> Tensor:
        losses = self.loss.each(logits, batch.targets)
        with torch.no_grad():
            weights = self.weigh(losses.detach(), batch, progress)
            self._clean += _by_label(weights, batch.targets, batch.snr_db >= CLEAN_SNR_DB, logits.shape[1])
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
    plan: StudentPlan,
    device: torch.device = CPU,
    checkpoint: Path | None = None,
) -> tuple[Tensor, Tensor]:
    """Pre-train a copy of the student on most of `data`, and return its losses on the rest, with their SNRs."""
    order = torch.randperm(len(data), generator=torch.Generator().manual_seed(plan.seed))
    count = min(len(data) // 10, _MOST_PROBES)
    probes, rest = (data[part.sort()[0].numpy()] for part in (order[:count], order[count:]))
    student, examples = copy.deepcopy(student), probes.examples()
    num_epochs = (plan.pretraining_epochs or _BURN_IN * plan.epochs) * len(data) / len(rest)  # as many steps as on all
    held = held_on(rest, device)
    fit(student, held, loss, plan, device, checkpoint=checkpoint, num_epochs=num_epochs, cuda_graph=plan.cuda_graph)
    return loss.each(torch.from_numpy(outputs_of(student, examples)), examples.targets), examples.snr_db


def weighted_loss(
    student: Classifier,
    data: FrameSet,
    plan: StudentPlan,
    device: torch.device = CPU,
    checkpoint: Path | None = None,
    *,
    probes_path: Path | None = None,
    on_probes: Callable[[Tensor, Tensor, MentorNet], object] | None = None,
) -> nn.Module:
    """Return the loss to train `student` with. For a mentor that means a training of a copy first.

    Args:
        probes_path: Keeps that copy's losses, so that several mentors can share one pre-training.
    """
    loss, weighting = ModeAndFamily(data.labels), plan.weighting
    if weighting == "none":
        return loss
    if not ((data.snr_db < EASY_SNR_DB).any() and (data.snr_db >= EASY_SNR_DB).any()):
        raise ModrecError(
            f"weighting by {weighting} needs SNRs on both sides of {EASY_SNR_DB:g} dB, which {data.name} lacks"
        )
    if weighting == "snr":
        return Weighted(loss, snr_weights)
    if probes_path and probes_path.exists():
        losses, snr_db = torch.load(probes_path, weights_only=True)
    else:
        losses, snr_db = probed(student, data, loss, plan, device, checkpoint)
        if probes_path:
            with whole(probes_path, overwrite=True) as partial:
                torch.save((losses, snr_db), partial)
    mentor = fit_mentor(losses, snr_db >= EASY_SNR_DB, plan.seed)
    if on_probes:
        on_probes(losses, snr_db, mentor)
    weigh = MentorWeights(mentor)
    return Weighted(loss, Levelled(weigh, len(data.labels)) if weighting == "mentor" else weigh).to(device)
