"""Plays a dataset as a stream of frames with the truth marked."""

from collections.abc import Iterator

import numpy as np

from modrec.datasets.frameset import FrameSet
from modrec.records import marks
from modrec.records.marks import Chunk, Mark


def replayed(data: FrameSet, repeat: bool = False) -> Iterator[Chunk]:
    position = 0
    while position == 0 or repeat:
        for part in data.parts():
            found = []
            for key, values in {marks.LABEL: np.array(part.labels)[part.targets], **part.conditions}.items():
                same = (values[1:] == values[:-1]) | ((values[1:] != values[1:]) & (values[:-1] != values[:-1]))
                changes = [0, *(np.flatnonzero(~same) + 1).tolist()]
                found += [Mark(position + place, key, values[place].item()) for place in changes]
            yield Chunk(position, part.read(), sorted(found, key=lambda mark: mark.offset))
            position += len(part)
