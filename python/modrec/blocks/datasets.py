"""The Dataset Sink and Dataset Source blocks."""

import logging
from pathlib import Path

import numpy as np

from gnuradio import gr
from modrec.blocks.base import WORK_DONE, Guarded, has_ended
from modrec.blocks.streams import Source, signature
from modrec.blocks.tags import arrived
from modrec.datasets.opening import open_dataset
from modrec.datasets.replay import replayed
from modrec.datasets.resumable import ResumableWriter
from modrec.io.outputs import refuse_existing
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM, Form, Kind

log = logging.getLogger(__name__)


def _form(kind: Kind, length: int, height: int, width: int) -> Form:
    if (form := Form.of(kind, length, height, width)) == STREAM:
        raise ModrecError("a dataset holds frames or images; put a Frame Slicer before it")
    return form


class dataset_sink(Guarded, gr.sync_block):
    """Writes frames or images, and their tags, to HDF5. After a restart it adds to the same file.

    Args:
        num_frames: The flowgraph ends after this many. With 0, the dataset is finished when the flowgraph stops.
        label: For frames that no tag labels.
    """

    def __init__(
        self,
        path: str = "dataset.h5",
        input: Kind = "frames",
        length: int = 128,
        height: int = 32,
        width: int = 32,
        num_frames: int = 0,
        label: str = "",
        overwrite: bool = False,
    ) -> None:
        self._form, self._path = _form(input, length, height, width), Path(path).expanduser()
        if num_frames < 0:
            raise ModrecError(f"num_frames is {num_frames}; it must be 0 or more")
        refuse_existing(self._path, overwrite)
        super().__init__(name="modrec_dataset_sink", in_sig=[signature(self._form)], out_sig=None)
        self._label, self._num_frames, self._overwrite = label, int(num_frames), overwrite
        self._writer: ResumableWriter | None = None

    def start(self) -> bool:
        if not (self._writer and self._writer.exists):
            self._writer = ResumableWriter(self._path, self._form, self._label, self._num_frames, self._overwrite)
        return True

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        assert self._writer
        if not self._writer.is_full:
            self._writer.push(arrived(self, input_items[0].copy(), self._writer.num_frames))
        return WORK_DONE if self._writer.is_full else len(input_items[0])

    def stop(self) -> bool:
        if not (writer := self._writer) or not writer.is_open:
            return True
        if writer.num_frames and (self.error or writer.num_frames < self._num_frames):
            writer.leave_partial()
            log.warning(
                "%s is not finished; its first %d frames are in %s", self._path, writer.num_frames, writer.partial
            )
        elif writer.num_frames or has_ended(self):
            writer.finish()
        else:
            writer.discard()
            log.warning("no frame has arrived so far, so %s is not written", self._path)
        return True


class dataset_source(Source):
    """Plays any dataset that `modrec train` takes, and tags the truth."""

    def __init__(
        self,
        path: str = "dataset.h5",
        output: Kind = "frames",
        length: int = 128,
        height: int = 32,
        width: int = 32,
        repeat: bool = False,
    ) -> None:
        form = _form(output, length, height, width)
        data = open_dataset(Path(path).expanduser(), form)
        if data.form != form:
            raise ModrecError(f"{path} holds {data.form}, but the block is set to {form}")
        super().__init__("modrec_dataset_source", signature(form), replayed(data, repeat))
