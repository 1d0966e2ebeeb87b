"""Streams to listen to that need no flowgraph. Each yields its tuning, and then samples."""

from collections.abc import Iterator
from itertools import count

import numpy as np
import zmq

from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning
from modrec.signals.scenes import Emitter, render

_PATIENCE_S = 15
_SIMULATED_RATE_HZ = 500e3


def subscribed(endpoint: str, tuning: Tuning) -> Iterator[Tuning | np.ndarray]:
    """Read what a ZMQ PUB Sink sends: complex samples, with no tags and no key."""
    yield tuning
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.linger, socket.rcvhwm = 0, 4000
        socket.subscribe(b"")
        try:
            socket.connect(endpoint)
        except zmq.ZMQError as error:
            raise ModrecError(f"cannot connect to {endpoint}: {error}") from error
        while socket.poll(1000 * _PATIENCE_S):
            if len(data := socket.recv()) % 8 or data[:3] == b"\xf0\x5f\x01":
                raise ModrecError(f"{endpoint} does not send bare complex samples; set its Pass Tags to No")
            yield np.frombuffer(data, np.complex64)
    raise ModrecError(f"nothing has come from {endpoint} for {_PATIENCE_S} seconds")


def simulated(seed: int = 0) -> Iterator[Tuning | np.ndarray]:
    """A band with two modes that the shipped model knows, and bursts of one that it does not."""
    yield Tuning(_SIMULATED_RATE_HZ, 433.92e6)
    size = int(_SIMULATED_RATE_HZ)
    emitters = [
        Emitter("QPSK", -150e3, 40e3, 18),
        Emitter("4FSK", -40e3, 12e3, 20, [(size // 2, size // 3)]),
        Emitter("Costas", 120e3, 50e3, 18, [(size // 10, size // 5), (size // 2, size // 5)]),
    ]
    for second in count():
        yield render(emitters, size, _SIMULATED_RATE_HZ, (seed << 32) + second).samples
