"""Networks by name: ours, and those that other packages register. Nothing is ever imported by path."""

from collections.abc import Callable, Mapping
from importlib.metadata import entry_points
from typing import Any

import torch
from torch import nn

from modrec.frontend.inputs import input_shapes
from modrec.networks.baselines import Cldnn, CnnLstm, Inception, PlainResNet
from modrec.networks.compact import Compact
from modrec.networks.compact_frames import CompactFrames
from modrec.networks.compact_images import CompactImages
from modrec.networks.four_flow import FourFlow
from modrec.networks.resnet import ResNet
from modrec.records.errors import ModrecError
from modrec.records.forms import Form

ENTRY_POINTS = "modrec.networks"
EMBEDDING_SIZE = Compact.embedding_size


def _compact(shape: tuple[int, ...], **options: Any) -> nn.Module:
    return (CompactFrames if len(shape) == 2 else CompactImages)(shape, **options)


_OURS: dict[str, Callable[..., nn.Module]] = {
    "compact": _compact,
    "four-flow": FourFlow,
    "resnet": ResNet,
    "inception": Inception,
    "cnn-lstm": CnnLstm,
    "cldnn": Cldnn,
    "plain-resnet": PlainResNet,
}


def _factory(name: str) -> Callable[..., nn.Module]:
    if name in _OURS:
        return _OURS[name]
    registered = entry_points(group=ENTRY_POINTS)
    if name not in registered.names:
        raise ModrecError(
            f"no network is registered as {name!r}; there are {', '.join([*_OURS, *sorted(registered.names)])}. "
            "Install the package that provides it"
        )
    return registered[name].load()


def build_network(name: str, form: Form, options: Mapping[str, Any]) -> nn.Module:
    """Return an untrained network whose embedding has `EMBEDDING_SIZE` numbers of about unit variance."""
    if form.kind == "stream":
        return Compact()
    shape, factory = input_shapes(form)[form.kind], _factory(name)
    try:
        body = factory(shape, **options)
        with torch.no_grad():
            size = body.eval()(torch.ones(2, *shape))[0].numel()
    except (TypeError, ValueError, RuntimeError) as error:
        raise ModrecError(f"the network {name!r} cannot be built for {form}: {error}") from error
    return nn.Sequential(body, nn.Flatten(), nn.Linear(size, EMBEDDING_SIZE), nn.BatchNorm1d(EMBEDDING_SIZE)).train()
