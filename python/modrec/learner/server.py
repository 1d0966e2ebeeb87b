"""The learner: one thread on the sockets, which stores and acknowledges, and one that teaches."""

import logging
import math
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import zmq
from filelock import Timeout

from modrec.io.outputs import whole
from modrec.learner import wire
from modrec.learner.background import Background
from modrec.learner.client import ENDPOINT
from modrec.learner.consolidation import Consolidation
from modrec.learner.keys import admission, learners_key
from modrec.learner.office import Office
from modrec.learner.outbox import Outbox
from modrec.learner.wire import Refused, Reply, Request
from modrec.models.store import Store
from modrec.records.errors import ModrecError

log = logging.getLogger(__name__)

_TICK_S = 0.05
_MORE_S = 3.0  # how long a lesson waits for a capture that was said to follow
_CALM_S = 5.0  # how long after the last capture a consolidation starts
_RETRY_S = 10.0
_PREFIX = "modrec-learner-"


def _refusal(error: Exception) -> Reply:
    if not isinstance(error, ModrecError | OSError):
        log.error("a request failed", exc_info=error)
    return {"error": str(error) or repr(error), "final": isinstance(error, Refused)}, []


class _Server:
    def __init__(self, office: Office) -> None:
        self._office, self._background = office, Background(office)
        self._pool = ThreadPoolExecutor(1, "modrec-teacher")
        self._due: dict[str, float] = {}  # when each line's new captures are to be learnt
        self._failures: dict[str, str] = {}
        self._chores: Future[None] = self._pool.submit(self._warm_up)
        self._replies: list[tuple[zmq.Socket, list[bytes], Future[Reply]]] = []
        self._last_request = self._last_capture = self._last_chores = time.monotonic()
        self._is_stopped, self._is_teaching = False, True

    def run(self, owner: zmq.Socket, others: zmq.Socket | None, door: zmq.Socket, idle_s: float) -> None:
        poller = zmq.Poller()
        for socket in filter(None, (owner, others, door)):
            poller.register(socket, zmq.POLLIN)
        try:
            while not self._is_stopped and time.monotonic() < self._last_request + idle_s:
                for socket, _ in poller.poll(int(1000 * _TICK_S)):
                    if socket is door:
                        door.send_multipart(admission(self._office.store, door.recv_multipart()))
                    else:
                        self._receive(socket, socket is owner)
                self._tick()
        finally:
            self._pool.shutdown(cancel_futures=True)
            self._background.close()

    def _warm_up(self) -> None:
        """Take in what was left for it while it was away."""
        office = self._office
        Outbox(office.store).flush(office.answer)
        for name in office.store.line_names():
            self._due[name] = 0

    def _receive(self, socket: zmq.Socket, is_owner: bool) -> None:
        frames, self._last_request = socket.recv_multipart(), time.monotonic()
        envelope = frames[: 2 if frames[1:2] == [b""] else 1]
        try:
            try:
                request, data = wire.parse(frames[len(envelope) :])
                if not is_owner and (request.model or request.op not in wire.FOR_ANYONE):
                    raise ModrecError("only the learner's own machine may do that")
            except ModrecError as error:
                raise Refused(str(error)) from error
            if request.op not in (*wire.FOR_ANYONE, "stop"):
                self._replies.append((socket, envelope, self._pool.submit(self._slowly, request)))
                return
            reply = self._quickly(request, data)
        except Exception as error:
            reply = _refusal(error)
        socket.send_multipart([*envelope, *wire.encode(reply)])

    def _quickly(self, request: Request, data: bytes) -> Reply:
        if request.op in ("status", "stop"):
            self._is_stopped |= request.op == "stop"
            doing = (
                "teaching"
                if self._due or self._is_teaching
                else "adapting the network"
                if self._background.is_busy
                else "idle"
            )
            return {"text": doing}, []
        if request.op == "outcomes" and (failure := self._failures.get(request.line)):
            raise ModrecError(f"the learner has the captures, but could not learn them, and will try again: {failure}")
        reply = self._office.answer(request, data)
        if request.op == "capture":
            self._last_capture = time.monotonic()
            self._due[request.line] = self._last_capture + _MORE_S * request.more
            self._failures.pop(request.line, None)
        return reply

    def _slowly(self, request: Request) -> Reply:
        if request.op == "consolidate":
            self._background.close()
        return self._office.answer(request)

    def _tick(self) -> None:
        now = time.monotonic()
        for entry in [entry for entry in self._replies if entry[2].done()]:
            self._replies.remove(entry)
            socket, envelope, future = entry
            error = future.exception()
            socket.send_multipart(
                [*envelope, *wire.encode(_refusal(error) if isinstance(error, Exception) else future.result())]
            )
        if self._replies or self._is_teaching or self._background.is_busy or set(self._due) - set(self._failures):
            self._last_request = now
        due = [name for name, when in list(self._due.items()) if when <= now]
        if self._chores.done() and (due or now > self._last_chores + 1):
            for name in due:
                del self._due[name]
            self._is_teaching = bool(due)
            if isinstance(error := self._chores.exception(), Exception):
                log.error("%s", _refusal(error)[0]["error"])
            self._chores, self._last_chores = self._pool.submit(self._do_chores, due), now

    def _do_chores(self, due: list[str]) -> None:
        for name in due:
            try:
                self._office.teacher(name).absorb()
                self._failures.pop(name, None)
            except Exception as error:
                self._failures[name], self._due[name] = _refusal(error)[0]["error"], time.monotonic() + _RETRY_S
                log.error("could not teach %s: %s", name, self._failures[name])
        self._background.step(may_start=time.monotonic() > self._last_capture + _CALM_S)


def _socket(context: zmq.Context, stack: ExitStack) -> zmq.Socket:
    socket = stack.enter_context(context.socket(zmq.ROUTER))
    socket.maxmsgsize, socket.rcvhwm, socket.sndhwm, socket.linger = wire.MOST_FRAME_BYTES, 4, 16, 200
    return socket


def _bind_privately(socket: zmq.Socket, stack: ExitStack) -> str:
    """Bind in a new folder that only its owner can enter, and return the endpoint.

    The path of a Unix socket holds about 100 bytes, so it cannot lie in the store, and not under every TMPDIR.
    """
    failures = []
    for parent in filter(None, dict.fromkeys([tempfile.gettempdir(), "/tmp", os.environ.get("XDG_RUNTIME_DIR")])):
        try:
            with ExitStack() as attempt:
                folder = attempt.enter_context(tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent))
                socket.bind(endpoint := f"ipc://{folder}/socket")
                stack.push(attempt.pop_all())
                return endpoint
        except (OSError, UnicodeError, zmq.ZMQError) as error:
            failures.append(str(error))
    raise ModrecError(f"the learner cannot make its socket; set TMPDIR to a short path ({'; '.join(failures)})")


def serve(
    store: Store,
    listen: str | None = None,
    idle_s: float = math.inf,
    device: str = "auto",
    settings: Consolidation | None = None,
    on_ready: Callable[[str | None], object] = str,
) -> None:
    """Run until it is told to stop, or has been idle for `idle_s`. `on_ready` is given the TCP endpoint, if any."""
    if listen and not listen.startswith("tcp://"):
        raise ModrecError(f"the endpoint is {listen!r}; write it like tcp://0.0.0.0:5577")
    with ExitStack() as stack:
        try:
            stack.enter_context(store.lock().acquire(timeout=2))
        except Timeout as error:
            raise ModrecError(f"another learner is using the store {store.path}") from error
        office, context, others = Office(store, device, settings), stack.enter_context(zmq.Context()), None
        (door := stack.enter_context(context.socket(zmq.REP))).bind("inproc://zeromq.zap.01")
        if listen:
            key, others = learners_key(store), _socket(context, stack)
            others.curve_server, others.curve_secretkey, others.zap_domain = True, key.secret.encode(), b"modrec"
            try:
                others.bind(listen)
            except zmq.ZMQError as error:
                raise ModrecError(f"cannot listen on {listen}: {error}") from error

        note = store.path / ENDPOINT
        if note.exists() and (left := Path(note.read_text().removeprefix("ipc://")).parent).name.startswith(_PREFIX):
            shutil.rmtree(left, ignore_errors=True)
        endpoint = _bind_privately(owner := _socket(context, stack), stack)
        with whole(note, overwrite=True) as partial:
            partial.write_text(endpoint)
        stack.callback(note.unlink, missing_ok=True)
        on_ready(others.getsockopt_string(zmq.LAST_ENDPOINT) if others else None)
        _Server(office).run(owner, others, door, idle_s)
