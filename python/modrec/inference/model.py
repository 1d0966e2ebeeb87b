"""A model that is ready to run."""

from pathlib import Path

import numpy as np

from modrec.frontend.inputs import network_inputs
from modrec.inference.decisions import Decider, Decisions
from modrec.inference.runtimes import choose_device, open_runtime
from modrec.models.bundle import Bundle
from modrec.records.forms import STREAM


class Model:
    """A bundle made ready to run on a device. Engines may share one, one after the other.

    Args:
        path: A bundle's folder, or a shipped model: `wideband` (the default), `frames` or `images`.
        device: `auto`, `cpu` or `cuda`.
    """

    def __init__(self, path: str | Path | None = None, device: str = "auto") -> None:
        self.device = choose_device(device)
        self.bundle = bundle = Bundle.open(path)
        manifest = bundle.manifest
        self.version, self.form = manifest.version, manifest.form
        self.runtime = open_runtime(bundle, self.device)
        self.decider = Decider(bundle.head(), manifest.labels, manifest.families, drops_noise=self.form == STREAM)

    def decide(self, items: np.ndarray) -> Decisions:
        """Name each of some frames or images."""
        inputs = network_inputs(items, self.form)
        is_silent = ~inputs[self.form.kind].reshape(len(items), -1).any(1)
        return self.decider.decide_many(self.runtime(inputs), is_silent)

    def __str__(self) -> str:
        return f"model {self.version} on {self.runtime}"
