"""Examples as a network takes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import torch
from torch import Tensor


@dataclass(frozen=True)
class Examples:
    """Each tensor has one row for each example. `inputs` are in the order of the network's arguments."""

    inputs: dict[str, Tensor]
    targets: Tensor
    snr_db: Tensor = field(default_factory=lambda: torch.empty(0))  # NaN where unknown

    def __post_init__(self) -> None:
        if len(self.snr_db) != len(self.targets):
            object.__setattr__(self, "snr_db", torch.full((len(self),), torch.nan, device=self.targets.device))

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, which: Tensor | slice) -> "Examples":
        inputs = {name: values[which] for name, values in self.inputs.items()}
        return Examples(inputs, self.targets[which], self.snr_db[which])

    def on(self, device: torch.device) -> "Examples":
        """Return them on a device, in single precision."""
        inputs = {name: values.to(device).float() for name, values in self.inputs.items()}
        return Examples(inputs, self.targets.to(device), self.snr_db.to(device))

    def kept_on(self, device: torch.device) -> "Examples":
        """Return them on a device, each tensor with the type that it has."""
        inputs = {name: values.to(device) for name, values in self.inputs.items()}
        return Examples(inputs, self.targets.to(device), self.snr_db.to(device))

    def relabelled(self, new_targets: Sequence[int]) -> "Examples":
        return replace(self, targets=torch.tensor(new_targets, device=self.targets.device)[self.targets])

    def pools(self) -> Iterator["Examples"]:
        yield self

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        inputs = {name: torch.cat([part.inputs[name] for part in parts]) for name in parts[0].inputs}
        return Examples(inputs, *(torch.cat([getattr(part, key) for part in parts]) for key in ("targets", "snr_db")))


class Supply(Protocol):
    """Examples that come a memoryful at a time. One pass over `pools` gives each of them once."""

    def __len__(self) -> int: ...

    def pools(self) -> Iterator[Examples]: ...
