"""The training loop. It saves after every epoch, and a resumed run ends where an unbroken one would."""

import logging
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from modrec.datasets.wideband import LABELS, Examples
from modrec.frontend.views import SIGNED_LEVELS, TWO_SIDED_LINES
from modrec.networks.compact import Compact
from modrec.records.labels import FAMILY_OF
from modrec.training.recipe import Recipe

log = logging.getLogger(__name__)


def augment(views: dict[str, Tensor]) -> dict[str, Tensor]:
    """Mirror half of a shuffled batch in frequency, and cut the views over time to a random half or so."""
    half = len(views["wave"]) // 2
    views["wave"][:half, 1] *= -1
    views["slow"][:half, 1] *= -1
    for name, rows in (("lines", list(TWO_SIDED_LINES)), ("levels", list(SIGNED_LEVELS))):
        views[name][:half, rows] = views[name][:half, rows].flip(-1)
    for name, length in (("wave", 648), ("slow", 448)):
        first = int(torch.randint(views[name].shape[-1] - length + 1, ()))
        views[name] = views[name][..., first : first + length]
    return views


def _loss(logits: Tensor, targets: Tensor, membership: Tensor) -> Tensor:
    """Cross-entropy of the mode plus that of the family, so that a mistake across families costs double."""
    families = (logits.softmax(1) @ membership + 1e-6).log()
    mode_loss = nn.functional.cross_entropy(logits, targets, label_smoothing=0.02)
    return mode_loss + 0.5 * nn.functional.nll_loss(families, membership.argmax(1)[targets])


def train(recipe: Recipe, examples: Examples, checkpoint: Path, device: torch.device) -> Compact:
    torch.manual_seed(recipe.seed)
    network, classifier = Compact(), nn.Linear(Compact.embedding_size, len(LABELS))
    both = nn.ModuleList([network, classifier]).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(both.parameters(), weight_decay=recipe.weight_decay, fused=True)
    steps = len(examples) // recipe.batch_size
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, recipe.epochs * steps, pct_start=0.15
    )
    stateful = {"model": both, "optimiser": optimiser, "schedule": schedule}
    if checkpoint.exists():
        for name, state in torch.load(checkpoint, map_location=device, weights_only=True).items():
            stateful[name].load_state_dict(state)

    families = np.unique([FAMILY_OF.get(label, label) for label in LABELS], return_inverse=True)[1]
    membership = nn.functional.one_hot(torch.from_numpy(families)).float().to(device)
    for epoch in range(schedule.last_epoch // steps, recipe.epochs):
        torch.manual_seed(recipe.seed * 1000 + epoch)
        total = torch.zeros((), device=device)
        for indices in torch.randperm(len(examples))[: steps * recipe.batch_size].view(steps, -1):
            views = augment({name: view.to(device) for name, view in examples.batch(indices).items()})
            with torch.autocast(device.type, torch.bfloat16, enabled=recipe.bfloat16):
                logits = classifier(network(**views))
            loss = _loss(logits.float(), examples.labels[indices].to(device), membership)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.detach()
        partial = checkpoint.with_suffix(".partial")
        torch.save({name: item.state_dict() for name, item in stateful.items()}, partial)
        partial.replace(checkpoint)
        log.info("epoch %d of %d: loss %.4f", epoch + 1, recipe.epochs, total / steps)
    return network.cpu().eval()
