"""Sends results between blocks so that none is lost when a flowgraph ends, stops or starts again.

A block with no stream ends at the first `done` on its `system` port. GNU Radio posts one for each connection from a
block that ends. One that comes too late stays queued, and ends the next run at once.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any

import pmt

from gnuradio import gr
from modrec.blocks.base import Guarded
from modrec.blocks.messages import MOST_PDU_SAMPLES, RESULTS_PORT, SIGNALS_PORT, to_message, to_pdus
from modrec.records.result import Result
from modrec.records.routed import Routed

_SYSTEM, _ORDERS, _RESULTS, _SIGNALS = map(pmt.intern, ("system", "orders", RESULTS_PORT, SIGNALS_PORT))
_DONE, _NOT_DONE = (pmt.cons(pmt.intern("done"), pmt.from_long(value)) for value in (1, 0))
_POLL_S = 0.02

_changed = threading.Condition()
_sending: dict["Publisher", set[str]] = {}  # those that may still send, and the aliases of the blocks that they feed
_routing: dict[int, "Publisher"] = {}  # by the unique id of their classifier


def _is_fed(alias: str) -> bool:
    return any(alias in fed for fed in _sending.values())


class Receiver(Guarded, gr.basic_block):
    """A block with no stream. It takes the last message of every classifier that is connected to it."""

    def __init__(self, name: str, handlers: dict[str, Callable[[Any], None]]) -> None:
        super().__init__(name=name, in_sig=None, out_sig=None)
        self._handlers = {pmt.intern(port): handler for port, handler in handlers.items()}
        for port, handler in self._handlers.items():
            self.message_port_register_in(port)
            self.set_msg_handler(port, handler)

    def stop(self) -> bool:
        """A classifier goes on sending after the flowgraph is told to stop, and after another sender has ended."""
        is_last = False
        while not is_last:
            with _changed:
                is_last = _changed.wait_for(lambda: not _is_fed(self.alias()), _POLL_S)
            for port, handler in self._handlers.items():
                while self.nmsgs(port):
                    handler(self.delete_head_nowait(port))
        return True


class Publisher(Guarded, gr.basic_block):
    """Sends for a stream block, whose own subscribers would be told to finish before its `stop` runs.

    Attributes:
        on_interrupt: Called when the flowgraph is stopped or locked.
    """

    def __init__(self) -> None:
        super().__init__(name="modrec_publisher", in_sig=None, out_sig=None)
        self.on_interrupt: Callable[[], None] = lambda: None
        self._stopped, self._streamers = threading.Event(), list[tuple[Any, Any]]()
        self._most_queued = gr.prefs().get_long("DEFAULT", "max_messages", 100)
        for port in (_ORDERS, _RESULTS, _SIGNALS):
            self.message_port_register_out(port)

    def start(self) -> bool:
        self.to_basic_block()._post(_SYSTEM, _NOT_DONE)
        self._stopped.clear()
        return True

    def stop(self) -> bool:
        self._stopped.set()
        self.on_interrupt()
        return True

    def open(self) -> None:
        """Call this in the stream block's `start`. It takes back any `done` that is left from the last run."""
        fed = {alias for alias, _, _ in self._subscriptions()}
        with _changed:
            _sending[self] = fed
        for alias in fed:
            self.message_port_sub(_ORDERS, target := pmt.cons(pmt.intern(alias), _SYSTEM))
            self.message_port_pub(_ORDERS, _NOT_DONE)
            self.message_port_unsub(_ORDERS, target)

    def close(self, has_ended: bool) -> None:
        """After the last message. If the stream `has_ended`, end each subscriber that no other classifier feeds."""
        with _changed:
            _sending.pop(self, None)
            _changed.notify_all()
            if not has_ended:
                return
            for alias, port, target in self._subscriptions():
                if _is_fed(alias):
                    self.message_port_unsub(port, target)  # GNU Radio subscribes it again at the next start
        self.to_basic_block()._post(_SYSTEM, _DONE)

    def publish(self, results: list[Result]) -> None:
        send = self.message_port_pub
        for message in list(map(to_message, results)):  # sent close together, they wake the receiver less often
            send(_RESULTS, message)

    def route(self, routed: Routed) -> None:
        for message in to_pdus(routed):
            while self._is_backed_up() and not self._stopped.wait(_POLL_S):
                pass
            self.message_port_pub(_SIGNALS, message)

    def follow_connections(self, classifier: Any) -> None:
        """Have `adopt` called for each PDU to Tagged Stream block that is connected to `classifier`."""
        _routing[classifier.unique_id()] = self
        _watch_msg_connect()

    def adopt(self, streamer: Any, port: Any) -> None:
        """Let it run only when it has room for a whole PDU.

        With less room it sleeps for 250 ms or, once it has been told to finish, ends and loses every PDU still queued.
        """
        streamer.set_output_multiple(MOST_PDU_SAMPLES)
        self._streamers.append((streamer, port))

    def _is_backed_up(self) -> bool:
        """GNU Radio discards messages from a queue that is too long."""
        return any(
            streamer.nmsgs(port) >= self._most_queued
            and streamer.alias() in _sending.get(self, ())
            and not streamer.detail().done()
            for streamer, port in self._streamers
        )

    def _subscriptions(self) -> list[tuple[str, Any, Any]]:
        found = []
        for port in (_RESULTS, _SIGNALS):
            targets = self.message_subscribers(port)
            while pmt.is_pair(targets):
                target, targets = pmt.car(targets), pmt.cdr(targets)
                found.append((pmt.symbol_to_string(pmt.car(target)), port, target))
        return found


@functools.cache
def _watch_msg_connect() -> None:
    """A block knows its subscribers only by name. This call is the one place where Python can get hold of them."""
    connect = gr.hier_block2.msg_connect

    @functools.wraps(connect)
    def msg_connect(self: Any, src: Any, srcport: Any, dst: Any = None, dstport: Any = None) -> None:
        connect(self, src, srcport, dst, dstport)
        if dst is None:
            (src, srcport), (dst, dstport) = src, srcport
        publisher = _routing.get(src.to_basic_block().unique_id())
        if publisher and isinstance(dst, gr.tagged_stream_block):
            publisher.adopt(dst, pmt.intern(str(dstport)))

    gr.hier_block2.msg_connect = msg_connect
