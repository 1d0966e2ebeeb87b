"""Stores frames and images in few bits. They have unit power, so no scale need be kept."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from modrec.datasets.examples import Examples

Bits = Literal[2, 3, 4, 6, 8, 32]  # for each of I and Q


def _levels(values: Tensor, bits: int) -> Tensor:
    """Spread each example from its negative to its positive peak over the whole numbers from 0."""
    flat, top = values.flatten(1), 2**bits - 1
    peak = flat.abs().amax(1, keepdim=True) + 1e-12
    if bits < 8:
        peak = torch.minimum(peak, (0.6 + 0.47 * bits) * flat.square().mean(1, keepdim=True).sqrt() + 1e-12)
    return ((flat / peak + 1) * top / 2).round().clamp(0, top)


def _values(levels: Tensor, bits: int, shape: tuple[int, ...]) -> Tensor:
    centred = levels - (2**bits - 1) / 2
    return (centred / (centred.square().mean(1, keepdim=True) * shape[0]).sqrt()).view(-1, *shape)


def coarsened(examples: Examples, bits: int) -> Examples:
    """Return what would come back from `pack`."""
    if bits == 32:
        return examples
    inputs = {name: _values(_levels(own, bits), bits, own.shape[1:]) for name, own in examples.inputs.items()}
    return replace(examples, inputs=inputs)


def bytes_each(examples: Examples, bits: int) -> int:
    return sum(math.ceil(math.prod(values.shape[1:]) * bits / 8) for values in examples.inputs.values())


def pack(examples: Examples, bits: int) -> dict[str, np.ndarray]:
    packed: dict[str, np.ndarray] = {
        "targets": examples.targets.numpy().astype(np.int16),
        "bits": np.array([bits], np.uint8),
    }
    for name, values in examples.inputs.items():
        if bits == 32:
            packed[name] = values.float().numpy()
        else:
            digits = np.unpackbits(_levels(values, bits).byte().numpy()[..., None], 2, bits, "little")
            packed[name] = np.packbits(digits.reshape(len(values), -1), 1)
    return packed


def unpack(packed: Mapping[str, np.ndarray], shapes: Mapping[str, tuple[int, ...]]) -> Examples:
    inputs, bits = {}, int(packed["bits"][0])
    for name, shape in shapes.items():
        if bits == 32:
            inputs[name] = torch.tensor(packed[name])
        else:
            digits = np.unpackbits(packed[name], 1, math.prod(shape) * bits).reshape(-1, math.prod(shape), bits)
            inputs[name] = _values(torch.from_numpy(np.packbits(digits, 2, "little")[..., 0]).float(), bits, shape)
    return Examples(inputs, torch.from_numpy(packed["targets"].astype(np.int64)))
