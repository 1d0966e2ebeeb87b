"""RadioML 2016.10a and 10b: a pickled dictionary from (mode, SNR) to an array of N x 2 x L."""

import codecs
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from modrec.datasets.arrays import read_arrays
from modrec.datasets.frameset import FrameSet
from modrec.records.errors import ModrecError

_ALLOWED: dict[tuple[str, str], Any] = {
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
    ("numpy.core.multiarray", "scalar"): np.int64(0).__reduce__()[0],
    ("numpy.core.numeric", "_frombuffer"): np.empty(1).__reduce_ex__(5)[0],
    ("_codecs", "encode"): lambda text, _: codecs.encode(text, "latin-1"),  # how protocol 2 spells bytes
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (key := (module.replace("numpy._core", "numpy.core"), name)) not in _ALLOWED:
            raise ModrecError(f"the pickle asks for {module}.{name}; only arrays are allowed, so it was not run")
        return _ALLOWED[key]


def read_radioml(path: Path) -> FrameSet:
    with path.open("rb") as file:
        try:
            table = _ArrayUnpickler(file, encoding="latin-1").load()  # the originals come from Python 2
        except (pickle.UnpicklingError, EOFError, TypeError, AttributeError, LookupError) as error:
            raise ModrecError(f"it is not a whole pickle of arrays: {error}") from error
    if not (
        isinstance(table, dict)
        and table
        and all(isinstance(key, tuple) and len(key) == 2 and isinstance(table[key], np.ndarray) for key in table)
    ):
        raise ModrecError("it is not a dictionary from (mode, SNR) to frames, as RadioML 2016 is")
    keys = sorted(table)
    counts = [len(table[key]) for key in keys]
    label, snr = (np.repeat(column, counts) for column in zip(*keys, strict=True))
    return read_arrays({"frames": np.concatenate([table[key] for key in keys]), "label": label, "snr": snr}, str(path))
