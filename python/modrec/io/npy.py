"""NumPy's `.npy`. The array is mapped only to learn its layout, and nothing is ever unpickled."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from modrec.io.formats import SampleFormat
from modrec.io.recording import Extent, Recording
from modrec.records.errors import ModrecError

MAGIC = b"\x93NUMPY"
_TYPES = ("c8", "c16", "f2", "f4", "f8", "i1", "i2", "i4", "u1", "u2", "u4")


def open_npy(path: Path) -> Recording:
    """Open a row of complex or real samples, or I and Q as two columns or two rows."""
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        raise ModrecError(f"it is not a whole NumPy array of numbers: {str(error).splitlines()[0]}") from error
    dtype, shape = array.dtype, [length for length in array.shape if length != 1]
    if dtype.str[1:] not in _TYPES:
        raise ModrecError(f"the array holds {dtype}; save it as complex64, as floats, or as integers of up to 32 bits")
    has_pairs = dtype.kind != "c" and len(shape) == 2 and 2 in shape
    if len(shape) > 1 and not has_pairs:
        raise ModrecError(
            f"the array has the shape {array.shape}; save one row of samples, or I and Q as two real rows or columns"
        )
    kind, bits = ("f", 4 * dtype.itemsize) if dtype.kind == "c" else (dtype.kind, 8 * dtype.itemsize)
    sample_format = SampleFormat(dtype.kind == "c" or has_pairs, kind, bits, dtype.str[0] == ">")
    is_planar = has_pairs and shape[-1 if array.flags.c_contiguous else 0] != 2
    return Recording(path, sample_format, [Extent(array.offset, array.nbytes)], is_planar=is_planar)
