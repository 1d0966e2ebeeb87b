"""The Scorer block."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pmt

from gnuradio import gr
from modrec.blocks.base import Guarded, has_ended
from modrec.blocks.messages import RESULTS_PORT, from_message
from modrec.blocks.ports import Receiver
from modrec.blocks.streams import signature
from modrec.blocks.tags import arrived
from modrec.evaluation.page import check_free
from modrec.evaluation.scoreboard import Scoreboard
from modrec.records.errors import ModrecError
from modrec.records.forms import Form, Kind
from modrec.records.marks import Chunk
from modrec.records.result import Result

log = logging.getLogger(__name__)

ACCURACY_PORT = "accuracy"


class _Truths(Guarded, gr.sync_block):
    def __init__(self, form: Form, on_chunk: Callable[[Chunk], None], on_end: Callable[[], None]) -> None:
        super().__init__(name="modrec_scorer_truth", in_sig=[signature(form)], out_sig=None)
        self._on_chunk, self._on_end, self._position = on_chunk, on_end, 0
        self.has_ended = False

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        self._on_chunk(arrived(self, input_items[0], self._position))
        self._position += len(input_items[0])
        return len(input_items[0])

    def stop(self) -> bool:
        self.has_ended = has_ended(self)
        self._on_end()
        return True


class _Answers(Receiver):
    """Has no stream, so it lives on until the classifier has sent its last result."""

    def __init__(self, on_result: Callable[[Result], None], on_end: Callable[[], None]) -> None:
        super().__init__("modrec_scorer_results", {RESULTS_PORT: self.handle})
        self._on_result, self._on_end = on_result, on_end
        self.message_port_register_out(pmt.intern(ACCURACY_PORT))

    def handle(self, message: Any) -> None:
        self._on_result(from_message(message))

    def stop(self) -> bool:
        super().stop()
        self._on_end()
        return True


class scorer(gr.hier_block2):
    """Takes what the classifier takes, for its truth tags, and the classifier's results.

    Args:
        report: An HTML file to write at the end, with its numbers as JSON beside it.
        every: After this many results, the accuracy so far leaves the `accuracy` port.
        print_accuracy: Also print it, then and at the end.
    """

    def __init__(
        self,
        input: Kind = "frames",
        length: int = 128,
        height: int = 32,
        width: int = 32,
        report: str = "",
        overwrite: bool = False,
        every: int = 1000,
        print_accuracy: bool = True,
    ) -> None:
        form = Form.of(input, length, height, width)
        if every < 1:
            raise ModrecError(f"every is {every}; it must be 1 or more")
        self._report = Path(report).expanduser() if report else None
        if self._report:
            check_free(self._report, overwrite)
        super().__init__("modrec_scorer", gr.io_signature(1, 1, signature(form).itemsize), gr.io_signature(0, 0, 0))
        self._overwrite, self._every, self._prints = overwrite, int(every), print_accuracy
        self._board, self._lock = Scoreboard(form.size), threading.Lock()
        self._num_ended = self._num_told = 0
        self._model = "no model"
        self._truths, self._answers = _Truths(form, self._add_stream, self._end), _Answers(self._add_result, self._end)
        self.message_port_register_hier_in(RESULTS_PORT)
        self.message_port_register_hier_out(ACCURACY_PORT)
        self.connect(self, self._truths)
        self.msg_connect(self, RESULTS_PORT, self._answers, RESULTS_PORT)
        self.msg_connect(self._answers, ACCURACY_PORT, self, ACCURACY_PORT)

    @property
    def error(self) -> Exception | None:
        return self._truths.error or self._answers.error

    def accuracy(self) -> float:
        """Return the share of results so far that are right. A Function Probe can show it."""
        return self._board.accuracy

    def _add_stream(self, chunk: Chunk) -> None:
        with self._lock:
            self._board.add_stream(chunk)

    def _add_result(self, result: Result) -> None:
        with self._lock:
            self._model = result.model
            self._board.add_result(result)
            if self._board.num_scored >= self._num_told + self._every:
                message = pmt.cons(pmt.intern(ACCURACY_PORT), pmt.from_double(self.accuracy()))
                self._answers.message_port_pub(pmt.intern(ACCURACY_PORT), message)
                self._tell()

    def _tell(self) -> None:
        self._num_told = self._board.num_scored
        if self._prints:
            print(f"accuracy {self.accuracy():.2%} of {self._num_told}", flush=True)

    def _end(self) -> None:
        """Whichever half stops last has seen everything so far. A restart may follow, and then more is added."""
        with self._lock:
            self._num_ended += 1
            if self._num_ended % 2:
                return
            if (predictions := self._board.finish()) is None:
                if self._truths.has_ended:
                    raise ModrecError("nothing was scored: the Scorer needs results, and a stream with truth tags")
                log.warning("nothing has been scored so far")
                return
            if self._board.num_scored > self._num_told:
                self._tell()
            if self._report:
                from modrec.evaluation.report import write_report  # matplotlib takes a while to import

                data = f"{len(predictions.truth):,} results in a flowgraph"
                write_report(self._report, predictions, self._model, data, self._overwrite)
                self._overwrite = True  # from now on the report is our own
