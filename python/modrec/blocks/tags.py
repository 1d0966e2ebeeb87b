"""Stream tags to marks and back. Tags with keys that are not ours keep their PMT values."""

import json
from typing import Any

import numpy as np
import pmt

from modrec.records import marks
from modrec.records.errors import ModrecError
from modrec.records.marks import Chunk, Mark

_TYPES: dict[str, type] = {
    marks.LABEL: str,
    **dict.fromkeys((marks.OCCUPANCY, marks.SNR, marks.FULL_BAND_SNR, marks.DOPPLER), float),
    **dict.fromkeys((marks.SAMPLE_START, marks.HOP, marks.RX_TIME_SAMPLE), int),
}
_JSON = (*marks.SETTINGS, marks.TRANSMISSION)  # these travel as bytes, since a symbol is never freed


def _mark(tag: Any, shift: int) -> Mark:
    key, value = pmt.write_string(tag.key), tag.value
    try:
        if key in _JSON:
            value = json.loads(bytes(pmt.u8vector_elements(value)))
        elif key in _TYPES:
            value = _TYPES[key](pmt.to_python(value))
    except (TypeError, ValueError, RuntimeError) as error:
        raise ModrecError(f"the {key} tag at item {tag.offset} holds {tag.value}: {error}") from error
    return Mark(tag.offset + shift, key, value)


def arrived(block: Any, items: np.ndarray, start: int, only_retunes: bool = False) -> Chunk:
    """Return a block's input, not copied, as a chunk that begins at `start`."""
    shift = start - block.nitems_read(0)
    tags = block.get_tags_in_window(0, 0, len(items))
    found = [_mark(tag, shift) for tag in tags if not only_retunes or pmt.write_string(tag.key) in marks.RETUNES]
    return Chunk(start, items, sorted(found, key=lambda mark: mark.offset))


def add_tag(block: Any, mark: Mark, shift: int) -> None:
    value = mark.value
    if mark.key in _JSON:
        value = pmt.to_pmt(np.frombuffer(json.dumps(value).encode(), np.uint8))
    elif mark.key in _TYPES:
        value = pmt.to_pmt(_TYPES[mark.key](value))
    block.add_item_tag(0, mark.offset + shift, pmt.intern(mark.key), value)
