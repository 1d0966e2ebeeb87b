"""The Result Log block."""

from pathlib import Path
from typing import Any

from modrec.blocks.messages import RESULTS_PORT, SIGNALS_PORT, Joiner, from_message
from modrec.blocks.ports import Receiver
from modrec.io.logs import ResultLog, SignalFolder
from modrec.records.errors import ModrecError


class result_log(Receiver):
    """Appends results to `path`, and saves what the classifier routes to it in `folder`, up to `budget_mb`."""

    def __init__(self, path: str = "results.jsonl", folder: str = "signals", budget_mb: float = 500) -> None:
        if not budget_mb >= 0:
            raise ModrecError(f"budget_mb is {budget_mb}; it must be 0 or more")
        self._log = ResultLog(Path(path).expanduser()) if path else None
        self._folder = SignalFolder(Path(folder).expanduser(), int(1e6 * budget_mb)) if folder else None
        self._joiner = Joiner()
        super().__init__("modrec_result_log", {RESULTS_PORT: self.handle, SIGNALS_PORT: self.handle_signal})

    def handle(self, message: Any) -> None:
        if self._log:
            self._log.add(from_message(message))

    def handle_signal(self, message: Any) -> None:
        if self._folder and (routed := self._joiner.add(message)):
            self._folder.add(routed)
