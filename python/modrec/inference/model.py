"""A model that is ready to run, and that takes up what it is taught."""

import logging
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from modrec.frontend.inputs import network_inputs
from modrec.inference.decisions import Decider, Decisions
from modrec.inference.runtimes import Runtime, open_runtime, run_on
from modrec.models.bundle import Bundle
from modrec.models.store import Store
from modrec.models.systems import Systems
from modrec.records.errors import ModrecError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loaded:
    """One version of a model."""

    bundle: Bundle
    runtime: Runtime
    decider: Decider
    systems: Systems | None

    @classmethod
    def of(cls, bundle: Bundle, device: torch.device, before: "Loaded | None" = None) -> "Loaded":
        """The runtime of the version `before` serves again if the network is the same."""
        same = before and before.bundle.network_digest == bundle.network_digest
        runtime = before.runtime if before and same else open_runtime(bundle, device)
        return cls(bundle, runtime, Decider(bundle.head(), bundle.manifest), bundle.systems())

    @property
    def version(self) -> str:
        return self.bundle.manifest.version

    def decide(self, items: np.ndarray) -> Decisions:
        """Name each of some frames or images."""
        form = self.bundle.manifest.form
        inputs = network_inputs(items, form)
        return self.decider.decide_many(self.runtime(inputs), ~inputs[form.kind].reshape(len(items), -1).any(1))


class Model:
    """A bundle made ready to run on a device. Engines may share one, one after the other.

    Args:
        path: A bundle's folder, or a shipped model: `wideband` (the default), `frames` or `images`.
        device: `cpu`, `cuda`, or `auto` for a GPU if it can run a batch, and otherwise the CPU.
        pinned: A version to keep to, where 0 is the model as it came. By default it follows what the store is taught.
        learner: Follow the versions that come from this remote learner instead.
    """

    def __init__(
        self, path: str | Path | None = None, device: str = "auto", pinned: int | None = None, learner: str = ""
    ) -> None:
        base = Bundle.open(path)
        self.form, self._is_pinned = base.manifest.form, pinned is not None
        self.line = Store.open().line(base, learner)
        if pinned is None and not learner and self.line.needs_rebuilding():
            _rebuild(base)
        self._trouble = ""
        self._number = self.line.current() if pinned is None else pinned
        bundle = self.line.copy_of(pinned) if learner and pinned else self.line.bundle(self._number)
        self.device, self.loaded = run_on(device, lambda chosen: (chosen, Loaded.of(bundle, chosen)))

    def refresh(self) -> None:
        """Take up the current version. One that cannot be read is reported once, and the last one goes on."""
        try:
            if not self._is_pinned and (number := self.line.current()) != self._number:
                self._number = number
                self.loaded = Loaded.of(self.line.bundle(number), self.device, self.loaded)
        except (ModrecError, OSError) as error:
            if str(error) != self._trouble:
                log.error("keeping model %s: %s", self.version, error)
            self._trouble = str(error)

    @property
    def bundle(self) -> Bundle:
        return self.loaded.bundle

    @property
    def version(self) -> str:
        return self.loaded.version

    def decide(self, items: np.ndarray) -> Decisions:
        return self.loaded.decide(items)

    def __str__(self) -> str:
        return f"model {self.version} on {self.loaded.runtime}"


def _rebuild(base: Bundle) -> None:
    """Only the store's writer may do it, so it is left to the command, which finds the learner or becomes it."""
    log.warning("the shipped model has changed; teaching it the stored captures")
    command = [sys.executable, "-m", "modrec", "models", "rebuild", "--model", str(base.path)]
    if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL).returncode:
        raise ModrecError("the stored captures could not be taught to the new model; they are kept")
