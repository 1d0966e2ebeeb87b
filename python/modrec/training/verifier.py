"""Trains the verifier on what the detector finds in simulated bands, and on what the classifier says of that."""

import logging

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from modrec.datasets.examples import Examples
from modrec.features.context import NUM_FEATURES, verifier_inputs
from modrec.models.export import export
from modrec.networks.verifier import verifier_network
from modrec.training.loop import Plan, fit

log = logging.getLogger(__name__)

_PLAN = Plan(epochs=20, batch_size=512, learning_rate=6e-3, weight_decay=0.1)


def _loss(logits: Tensor, batch: Examples, _: float) -> Tensor:
    roles, weights = batch.targets.T
    return (weights * functional.cross_entropy(logits, roles.long(), reduction="none")).sum() / weights.sum()


def fit_verifier(searched: Examples, kinds: np.ndarray, seed: int, device: torch.device) -> bytes:
    """Return its export. It learns each example twice: as it is before the classifier has run, and after."""
    placed, measured = (searched.inputs[name].cpu().numpy() for name in ("placed", "measured"))
    features = torch.from_numpy(np.concatenate([verifier_inputs(placed, measured, kinds), verifier_inputs(placed)]))
    targets = torch.stack([searched.inputs["role"].float(), searched.inputs["weight"]], 1).repeat(2, 1)
    examples = Examples({"features": features.to(device)}, targets.to(device))
    torch.manual_seed(seed)
    network = verifier_network(NUM_FEATURES)
    log.info("training the verifier on %d detections, on %s", len(searched), device)
    fit(network, examples, _loss, _PLAN.changed(seed=seed), device)
    exported = export(network.cpu(), {"features": features[:16]})
    assert exported
    return exported
