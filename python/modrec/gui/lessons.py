"""What the Teach and Undo buttons do, away from the window's thread."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from modrec.gui.watch import Watch
from modrec.learner.client import Address, Away, reached
from modrec.learner.keeping import Signal
from modrec.learner.portrait import Portrait, portrait
from modrec.learner.sender import Sender
from modrec.learner.wire import Request
from modrec.records.errors import ModrecError


class Lessons:
    """`news` is the last thing that happened, and `doing` what the learner is at."""

    def __init__(self, watch: Watch, address: Address) -> None:
        self._watch, self._address, self._line = watch, address, address.store.line(watch.model.line.base)
        self._pool, self._asker = ThreadPoolExecutor(1, "modrec-lessons"), ThreadPoolExecutor(1, "modrec-status")
        self._asking: Future[None] | None = None
        self._sender: Sender | None = None
        self.news, self.doing = "", "not running"

    def portrait(self, signal: Signal) -> "Future[Portrait | None]":
        def draw() -> Portrait | None:
            self._watch.keeper.cut(signal, 1)
            return next((portrait(capture) for capture in reversed(signal.captures.values())), None)

        return self._pool.submit(draw)

    def teach(self, signal: Signal, label: str, force: bool) -> None:
        def send() -> None:
            self._watch.keeper.cut(signal, self._watch.keeper.most_each)
            if not (captures := self._watch.keeper.labelled(signal, label=label, force=force, time=time.time())):
                raise ModrecError("its samples are no longer held; teach it when it is next heard")
            self._sender = self._sender or Sender(self._address, self._line, self._tell, self._watch.model.device.type)
            self._tell(f"Teaching {captures[0].about.label} from {len(captures)} captures.")
            self._sender.send(captures)

        self._submit(send)

    def undo(self) -> None:
        def roll_back() -> None:
            with reached(self._address) as call:
                self._tell(call(self._address.request(self._line, "rollback"), b"")[0]["text"])

        self._submit(roll_back)

    def ask_learner(self) -> None:
        def ask() -> None:
            try:
                self.doing = self._address.call(Request(op="status"), patience_s=2)[0]["text"]
            except Away:
                self.doing = "not running"

        if not self._asking or self._asking.done():
            self._asking = self._asker.submit(ask)

    def close(self) -> None:
        self._pool.shutdown()
        self._asker.shutdown()
        if self._sender:
            self._sender.close()

    def _tell(self, text: str) -> None:
        self.news = text

    def _submit(self, action: Callable[[], None]) -> None:
        def report(done: Future[None]) -> None:
            if error := done.exception():
                self._tell(f"Not done: {error}.")

        self._pool.submit(action).add_done_callback(report)
