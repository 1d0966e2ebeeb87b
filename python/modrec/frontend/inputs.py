"""Frames and images as a network takes them: at unit power, so that no model depends on gain."""

from collections.abc import Sequence

import numpy as np

from modrec.frontend import views
from modrec.frontend.slicer import frame_power, scaled_down
from modrec.records.forms import Form


def input_shapes(form: Form) -> dict[str, tuple[int, ...]]:
    """Return the name and shape of each of the network's arguments, without the batch axis."""
    if form.kind == "stream":
        return dict(views.SHAPES)
    return {form.kind: (2, *form.shape) if form.kind == "frames" else (1, *form.shape)}


def stacked(examples: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.stack([example[name] for example in examples]) for name in views.SHAPES}


def as_signal(items: np.ndarray, form: Form) -> np.ndarray:
    """Return one row of samples for each frame or image. An image's mean grey is not part of its signal."""
    rows: np.ndarray = np.asarray(items, form.dtype).reshape(len(items), form.size)
    return rows - rows.mean(1, keepdims=True) if form.kind == "images" else rows


def network_inputs(items: np.ndarray, form: Form) -> dict[str, np.ndarray]:
    rows = as_signal(items, form)
    rows = scaled_down(rows, np.sqrt(frame_power(rows)))
    if form.kind == "images":
        return {form.kind: rows.reshape(-1, 1, *form.shape)}
    return {form.kind: np.stack([rows.real, rows.imag], 1)}
