"""A dataset writer for a flowgraph, which cannot know when it stops whether it will start again."""

import shutil
from pathlib import Path

import h5py

from modrec.datasets.writer import DatasetWriter
from modrec.records.marks import Chunk


class ResumableWriter(DatasetWriter):
    """Takes more frames after `finish` or `leave_partial`. The file is then partial again, until the next `finish`."""

    _is_published = False

    @property
    def is_open(self) -> bool:
        return bool(self._file)

    @property
    def exists(self) -> bool:
        """Whether its file is still where it was left."""
        return self._place.exists()

    @property
    def _place(self) -> Path:
        return self._path if self._is_published else self.partial

    def push(self, chunk: Chunk) -> None:
        if not self.is_open:
            self._reopen()
        super().push(chunk)

    def finish(self) -> None:
        super().finish()
        self._is_published = True

    def _reopen(self) -> None:
        self._place.replace(self.partial)
        self._is_published = False
        try:
            self._file = h5py.File(self.partial, "r+", rdcc_nbytes=0)
        except OSError:  # HDF5 locks a file that is being read, so leave that one to its reader
            Path(shutil.copy(self.partial, f"{self.partial}.copy")).replace(self.partial)
            self._file = h5py.File(self.partial, "r+", rdcc_nbytes=0)
        self._file.attrs["complete"] = False
        self._columns = {name: self._file[name] for name in self._columns}
