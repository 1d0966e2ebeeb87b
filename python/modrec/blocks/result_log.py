"""The Result Log block."""

from pathlib import Path
from typing import Any

import pmt

from gnuradio import gr
from modrec.blocks.base import Guarded, drain
from modrec.blocks.messages import RESULTS_PORT, SIGNALS_PORT, from_message, from_pdu
from modrec.io.logs import ResultLog, SignalFolder
from modrec.records.errors import ModrecError


class result_log(Guarded, gr.basic_block):
    """Appends results to `path`, and saves what the classifier routes to it in `folder`, up to `budget_mb`."""

    def __init__(self, path: str = "results.jsonl", folder: str = "signals", budget_mb: float = 500) -> None:
        if not budget_mb >= 0:
            raise ModrecError(f"budget_mb is {budget_mb}; it must be 0 or more")
        self._log = ResultLog(Path(path).expanduser()) if path else None
        self._folder = SignalFolder(Path(folder).expanduser(), int(1e6 * budget_mb)) if folder else None
        super().__init__(name="modrec_result_log", in_sig=None, out_sig=None)
        self._handlers = {RESULTS_PORT: self.handle, SIGNALS_PORT: self.handle_signal}
        for port, handler in self._handlers.items():
            self.message_port_register_in(pmt.intern(port))
            self.set_msg_handler(pmt.intern(port), handler)

    def handle(self, message: Any) -> None:
        if self._log:
            self._log.add(from_message(message))

    def handle_signal(self, message: Any) -> None:
        if self._folder:
            self._folder.add(from_pdu(message))

    def stop(self) -> bool:
        for port, handler in self._handlers.items():
            drain(self, port, handler)
        return True
