"""Opens a dataset of any kind."""

import zipfile
from pathlib import Path

import h5py
import numpy as np

from modrec.datasets.annotated import read_annotated
from modrec.datasets.arrays import read_arrays
from modrec.datasets.frameset import FrameSet
from modrec.datasets.hdf5 import read_dataset
from modrec.datasets.radioml import read_radioml
from modrec.datasets.writer import FORMAT_KEY
from modrec.frontend.imager import ImagerSettings
from modrec.records.errors import ModrecError
from modrec.records.forms import Form

_PICKLES = (".pkl", ".dat", ".pickle")
_USUAL_FORM = Form("frames", (128,))


def open_dataset(path: str | Path, form: Form = _USUAL_FORM, carrier: float = ImagerSettings().carrier) -> FrameSet:
    """Open our HDF5, a user's arrays, RadioML, or a folder of SigMF. Only the last is cut to `form` and `carrier`."""
    path = Path(path)
    try:
        path.stat()
        if path.is_dir():
            return read_annotated(path, form, carrier)
        if h5py.is_hdf5(path):
            file = h5py.File(path)
            if FORMAT_KEY in file.attrs:
                return read_dataset(file, str(path))
            return read_arrays({key: item for key, item in file.items() if isinstance(item, h5py.Dataset)}, str(path))
        if path.suffix.lower() == ".npz":
            return _read_npz(path)
        if path.suffix.lower() in _PICKLES:
            return read_radioml(path)
        raise ModrecError("it is not HDF5, .npz, a RadioML pickle or a folder of SigMF recordings")
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise ModrecError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _read_npz(path: Path) -> FrameSet:
    if not zipfile.is_zipfile(path):
        raise ModrecError("it is not a whole .npz file")
    with np.load(path) as arrays:
        try:
            return read_arrays(arrays, str(path))
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise ModrecError("it holds Python objects, which are never unpickled; save labels.astype(str)") from error
