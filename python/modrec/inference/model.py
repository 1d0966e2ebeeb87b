"""A model that is ready to run."""

from pathlib import Path

from modrec.inference.decisions import Decider
from modrec.inference.runtimes import choose_device, describe, open_runtime
from modrec.models.bundle import Bundle


class Model:
    """A bundle made ready to run on a device. Engines may share one, one after the other.

    Args:
        path: A bundle's folder; by default the shipped model.
        device: `auto`, `cpu` or `cuda`.
    """

    def __init__(self, path: str | Path | None = None, device: str = "auto") -> None:
        self.device = choose_device(device)
        bundle = Bundle.open(path)
        self.version = bundle.manifest.version
        self.runtime = open_runtime(bundle, self.device)
        self.decider = Decider(bundle)

    def __str__(self) -> str:
        return f"model {self.version} on {describe(self.device)}"
