"""The listener of `modrec capture`."""

from collections.abc import Iterator

import numpy as np

from modrec.inference.model import Model
from modrec.learner.listening import Listener
from modrec.records.radio import Gap, Item
from modrec.records.tuning import Tuning


class RadioListener(Listener):
    """A radio drops samples while a person types, and no capture may span such a gap."""

    def __init__(self, items: Iterator[Item], wideband: Model, may_narrow: bool, most_each: int) -> None:
        super().__init__(self._past_gaps(items), wideband, may_narrow, most_each)

    def _past_gaps(self, items: Iterator[Item]) -> Iterator[Tuning | np.ndarray]:
        for item in items:
            if isinstance(item, Gap):
                for result in self._engine.skip(item.num_samples):
                    self.cut(self.add_result(result, self._engine.tuning), 1)
            else:
                yield item
