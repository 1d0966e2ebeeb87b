"""Stream tags to marks and back. A radio's tags, and those with keys that are not ours, keep their PMT values."""

import json
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import numpy as np
import pmt
from pydantic import Field, TypeAdapter, ValidationError

from modrec.records import marks
from modrec.records.marks import Chunk, Mark
from modrec.records.truth import Truth
from modrec.records.tuning import Tuning

_EPOCH = datetime.fromtimestamp(0, UTC)
_OF_A_STREAM = (*marks.RETUNES, marks.RESUMED_AT)
_POSITION = TypeAdapter[int](Annotated[int, Field(ge=0, lt=1 << 62)])
_LEVEL = TypeAdapter(float)
_SCALARS: dict[str, tuple[type, TypeAdapter[Any]]] = {
    marks.LABEL: (str, TypeAdapter(Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)])),
    marks.OCCUPANCY: (float, TypeAdapter(Annotated[float, Field(gt=0, allow_inf_nan=False)])),
    marks.HOP: (int, TypeAdapter(Annotated[int, Field(ge=1, lt=1 << 40)])),
    **dict.fromkeys((marks.SNR, marks.FULL_BAND_SNR, marks.DOPPLER), (float, _LEVEL)),
    **dict.fromkeys((marks.SAMPLE_START, marks.RX_TIME_SAMPLE, marks.RESUMED_AT), (int, _POSITION)),
}
_JSON: dict[str, TypeAdapter[Any]] = {  # these travel as bytes, since a symbol is never freed
    marks.TRANSMISSION: TypeAdapter(Truth),
    **dict.fromkeys(marks.SETTINGS, TypeAdapter(dict)),
}


def _plain(value: Any) -> Any:
    if pmt.is_bool(value):  # Python would take it for 0 or 1
        raise TypeError("it must not be true or false")
    return pmt.to_python(value)


def tuning_of(mark: Mark) -> Tuning | None:
    """Return what an `rx_rate`, `rx_freq` or `rx_time` tag says, or None for any other."""
    if mark.key == marks.RX_RATE:
        return Tuning(sample_rate_hz=float(_plain(mark.value)))
    if mark.key == marks.RX_FREQ:
        return Tuning(center_freq_hz=float(_plain(mark.value)))
    if mark.key == marks.RX_TIME:
        seconds, fraction = _plain(mark.value)
        return Tuning(time=_EPOCH + timedelta(seconds=seconds) + timedelta(seconds=fraction))
    return None


def _checked(mark: Mark) -> Mark:
    if mark.key in _JSON:
        value = json.loads(bytes(pmt.u8vector_elements(mark.value)))
        _JSON[mark.key].validate_python(value)
        return mark._replace(value=value)
    if mark.key in _SCALARS:
        return mark._replace(value=_SCALARS[mark.key][1].validate_python(_plain(mark.value)))
    tuning_of(mark)
    return mark


def arrived(block: Any, items: np.ndarray, start: int, only_retunes: bool = False) -> Chunk:
    """Return a block's input, not copied, as a chunk that begins at `start`. Malformed tags are left out."""
    shift, found = start - block.nitems_read(0), []
    for tag in block.get_tags_in_window(0, 0, len(items)):
        key = pmt.write_string(tag.key)
        try:
            if key in _OF_A_STREAM or not only_retunes:
                found.append(_checked(Mark(tag.offset + shift, key, tag.value)))
        except (TypeError, ValueError, OverflowError, RuntimeError) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            block.ignore(key, f"the {key} tag at item {tag.offset}, which holds {tag.value!s:.80}: {cause}")
    return Chunk(start, items, sorted(found, key=lambda mark: mark.offset))


def add_tag(block: Any, mark: Mark, shift: int) -> None:
    value = mark.value
    if mark.key in _JSON:
        value = pmt.to_pmt(np.frombuffer(json.dumps(value).encode(), np.uint8))
    elif mark.key in _SCALARS:
        value = pmt.to_pmt(_SCALARS[mark.key][0](value))
    block.add_item_tag(0, mark.offset + shift, pmt.intern(mark.key), value)
