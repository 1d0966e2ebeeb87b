"""Sends captures from a thread of its own, and never holds up whoever makes them."""

import logging
import queue
import subprocess
import threading
from collections.abc import Callable, Sequence

from modrec.learner.capture import Capture
from modrec.learner.client import IDLE_S, Address, Away, outcomes, summary
from modrec.learner.ledger import Outcome
from modrec.learner.outbox import Outbox
from modrec.learner.wire import Reply, Request
from modrec.models.store import Line
from modrec.records.errors import ModrecError

log = logging.getLogger(__name__)

_RETRY_S = 0.25


class _Closed(Exception):
    pass


class Sender:
    """Starts this machine's learner on `device` if none runs. `on_news` hears in words what becomes of each lesson."""

    def __init__(self, address: Address, line: Line, on_news: Callable[[str], object], device: str = "auto") -> None:
        self._address, self._line, self._on_news, self._device = address, line, on_news, device
        self._outbox = Outbox(address.store, address.endpoint)
        self._ids: queue.SimpleQueue[list[str] | None] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._started: subprocess.Popen[bytes] | None = None
        self.results: queue.SimpleQueue[tuple[list[Outcome], str]] = queue.SimpleQueue()  # with the version
        self._thread = threading.Thread(target=self._run, name="modrec-sender", daemon=True)
        self._thread.start()

    def send(self, captures: Sequence[Capture]) -> None:
        """Return once they are on this machine's disk."""
        with self._outbox.lock():
            for capture in captures:
                self._outbox.put(capture, self._address.request(self._line, "capture"))
        self._ids.put([capture.id for capture in captures])

    def close(self) -> None:
        """What the learner has not taken stays in the outbox, for the next learner or sender."""
        self._closing.set()
        self._ids.put(None)
        self._thread.join()

    def _call(self, request: Request, data: bytes) -> Reply:
        if self._closing.is_set() and request.op != "capture":
            raise _Closed
        if request.op == "outcomes" and not self._ids.empty():  # a lesson may wait for minutes, and the next must not
            self._outbox.flush(self._call)
        return self._address.call(request, data, patience_s=10)

    def _run(self) -> None:
        ids: list[str] | None = []
        trouble = ""
        while True:
            try:
                self._outbox.flush(self._call)
                if ids:
                    request = self._address.request(self._line, "outcomes", ids=ids)
                    found, version = outcomes(self._call, request, self._on_news)
                    for text in summary(list(found.values())):
                        self._on_news(text)
                    self.results.put((list(found.values()), version))
                else:
                    self._call(Request(op="status"), b"")  # which also keeps it from ending as idle
                trouble = ""
            except _Closed:
                return
            except (ModrecError, OSError) as error:
                is_starting = isinstance(error, Away) and not self._address.endpoint and self._start_learner()
                if ids and not is_starting and trouble != str(error):
                    self._on_news(f"The captures are kept until the learner takes them: {(trouble := str(error))}")
                if self._closing.wait(_RETRY_S if is_starting else 8 * _RETRY_S):
                    return
                ids = [*(ids or []), *self._next(0)]
                continue
            ids = self._next(IDLE_S / 4)

    def _next(self, patience_s: float) -> list[str]:
        try:
            return self._ids.get(timeout=patience_s) or []
        except queue.Empty:
            return []

    def _start_learner(self) -> bool:
        """Tell whether one is on its way. After one has failed, the next attempt waits a turn."""
        if self._started and self._started.poll() is not None:
            self._started = None
            return False
        self._started = self._started or self._address.start_learner(self._device)
        return True
