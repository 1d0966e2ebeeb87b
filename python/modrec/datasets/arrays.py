"""A user's own arrays, in a `.npz` or an HDF5 file. RadioML 2018.01 is such a file."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from modrec.datasets.frameset import FrameSet
from modrec.records import marks
from modrec.records.errors import ModrecError
from modrec.records.forms import Form

# The names that each array may have, in any letter case.
_FRAMES = ("frames", "x", "iq", "data", "samples", "signals")
_LABELS = ("label", "labels", "y", "mods", "modulation")
_NAMES = ("label_names", "classes", "class_names")
_CONDITIONS = {
    marks.SNR: (marks.SNR, "snr", "snrs", "z"),
    marks.FULL_BAND_SNR: (marks.FULL_BAND_SNR,),
    marks.DOPPLER: (marks.DOPPLER, "doppler"),
}
# The order of the one-hot columns, which is not that of the classes.txt that comes with the file.
RADIOML_2018 = (
    *("OOK", "4ASK", "8ASK", "BPSK", "QPSK", "8PSK", "16PSK", "32PSK", "16APSK", "32APSK", "64APSK", "128APSK"),
    *("16QAM", "32QAM", "64QAM", "128QAM", "256QAM", "AM-SSB-WC", "AM-SSB-SC", "AM-DSB-WC", "AM-DSB-SC"),
    *("FM", "GMSK", "OQPSK"),
)


def _key(arrays: Mapping[str, Any], names: tuple[str, ...], needed_as: str = "") -> str | None:
    found = [key for key in arrays if key.lower() in names]
    if len(found) > 1:
        raise ModrecError(f"it has both {found[0]!r} and {found[1]!r}; keep one of them")
    if needed_as and not found:
        raise ModrecError(f"it has no {needed_as}: its arrays are {', '.join(arrays)}; name one {' or '.join(names)}")
    return found[0] if found else None


def _layout(frames: Any) -> tuple[int, Callable[[np.ndarray], np.ndarray]]:
    """Return the length of a frame, and what makes stored rows complex."""
    shape, kind = frames.shape, frames.dtype.kind
    if kind == "c" and len(shape) == 2:
        return shape[1], np.asarray
    if kind in "fi" and len(shape) == 3 and (shape[1] == 2) != (shape[2] == 2):
        axis = shape.index(2, 1)
        return shape[3 - axis], lambda rows: rows.take(0, axis) + np.complex64(1j) * rows.take(1, axis)
    raise ModrecError(
        f"its frames are {frames.dtype} of shape {shape}; they must be complex N x L, or float or signed N x 2 x L or "
        "N x L x 2"
    )


def _texts(values: np.ndarray) -> list[str]:
    if values.dtype.kind == "f" and np.all(values == np.rint(values)):
        values = values.astype(int)
    return [value.decode() if isinstance(value, bytes) else str(value) for value in values.tolist()]


def _labelled(stored: Any, names: list[str] | None) -> tuple[list[str], np.ndarray]:
    if len(stored.shape) == 2 and stored.shape[1] > 1:
        if stored.dtype.kind not in "biuf" or np.any(np.count_nonzero(stored[:65536], 1) != 1):
            raise ModrecError(f"its labels have shape {stored.shape} but are not one-hot")
        values = np.concatenate([stored[first : first + 65536].argmax(1) for first in range(0, len(stored), 65536)])
    else:
        values = np.ravel(stored[:])
    found, targets = np.unique(values, return_inverse=True)
    if names is None or found.dtype.kind not in "iuf":
        return _texts(found), targets
    if not set(found.tolist()) <= set(range(len(names))):
        raise ModrecError(f"its labels run from {found[0]} to {found[-1]}, but it names 0 to {len(names) - 1}")
    return [names[int(number)] for number in found], targets


def read_arrays(arrays: Mapping[str, Any], name: str) -> FrameSet:
    frames, stored = (arrays[_key(arrays, *what) or ""] for what in ((_FRAMES, "frames"), (_LABELS, "labels")))
    length, as_complex = _layout(frames)
    if not len(frames) or not stored.shape or len(stored) != len(frames):
        raise ModrecError(f"it has {len(frames)} frames, and labels of shape {stored.shape}")
    names = _texts(np.ravel(arrays[key][:])) if (key := _key(arrays, _NAMES)) else None
    if set(arrays) == {"X", "Y", "Z"} and stored.shape[1:] == (len(RADIOML_2018),) and frames.shape[1:] == (1024, 2):
        names = list(RADIOML_2018)
    labels, targets = _labelled(stored, names)
    conditions = {}
    for condition, keys in _CONDITIONS.items():
        if key := _key(arrays, keys):
            conditions[condition] = np.ravel(arrays[key][()]).astype(float)
            if len(conditions[condition]) != len(frames):
                raise ModrecError(f"it has {len(frames)} frames, but {key!r} has {len(conditions[condition])} values")
    form, rows = Form("frames", (length,)), np.arange(len(frames))
    return FrameSet(name, form, lambda first, stop: as_complex(frames[first:stop]), rows, labels, targets, conditions)
