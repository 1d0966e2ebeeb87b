"""Listens to the samples that a running flowgraph publishes, so that both share one radio."""

from collections.abc import Iterator

import numpy as np
import zmq

from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning

_PATIENCE_S = 15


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
