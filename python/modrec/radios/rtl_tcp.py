"""A client of rtl_tcp.

The server greets with `RTL0`, the tuner's type and its number of gains, and then sends unsigned 8-bit I and Q without
end. A command is one byte and a 32-bit value, and gets no answer. All numbers are big-endian.
"""

import logging
import socket
import struct
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from modrec.io.formats import SampleFormat
from modrec.radios import rtl_sdr
from modrec.radios.live import LiveRadio
from modrec.radios.radio import nearest
from modrec.radios.sample_queue import MOST_LAG_S
from modrec.records.errors import ModrecError

log = logging.getLogger(__name__)

PREFIX = "rtl_tcp="
_DEFAULT_PORT = 1234
_GREETING, _COMMAND = struct.Struct(">4sII"), struct.Struct(">BI")
_SET_FREQUENCY, _SET_SAMPLE_RATE, _SET_MANUAL_GAIN, _SET_GAIN = 1, 2, 3, 4
_FORMAT = SampleFormat.parse("cu8")
_TIMEOUT_S, _RETRY_S = 5.0, 0.5
_ANY_GAIN_DB = ((-100, 100),)  # of a server that imitates rtl_tcp for some other radio


def _address(text: str) -> tuple[str, int]:
    with suppress(ValueError):
        url = urlsplit(f"//{text}")
        if url.hostname and url.hostname.encode("idna") and url.netloc == text and "@" not in text and url.port != 0:
            return url.hostname, url.port or _DEFAULT_PORT
    raise ModrecError(f"{PREFIX}{text} is not an address; write it like {PREFIX}raspberrypi:{_DEFAULT_PORT}")


def _receive(connection: socket.socket, num_bytes: int) -> bytes:
    data = bytearray()
    while len(data) < num_bytes:
        if not (more := connection.recv(num_bytes - len(data))):
            raise ConnectionError("the server closed the connection")
        data += more
    return bytes(data)


class RtlTcpRadio(LiveRadio):
    """When the connection breaks, it connects again and repeats its settings."""

    patience_s = 60.0  # enough for a small computer to restart
    sample_rates_hz = rtl_sdr.SAMPLE_RATES_HZ
    frequencies_hz = ((0, 2**32 - 1),)  # what a command holds; the server may have a converter or direct sampling
    buffer_samples = rtl_sdr.BUFFER_SAMPLES

    def __init__(self, address: str) -> None:
        super().__init__(PREFIX + address)
        self._address, self._settings, self._trouble = _address(address), dict[int, int](), ""
        self._lock, self._closed = threading.Lock(), threading.Event()
        try:
            self._connect()
        except OSError as error:
            raise ModrecError(f"cannot connect to {self.name}: {error.strerror or error}") from error
        threading.Thread(target=self._run, name="modrec-rtl-tcp", daemon=True).start()

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self._closed.set()
            self._connection.shutdown(socket.SHUT_RDWR)  # this wakes the thread, which closes the socket

    def _connect(self) -> None:
        connection = socket.create_connection(self._address, _TIMEOUT_S)
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            try:
                magic, tuner, num_gains = _GREETING.unpack(_receive(connection, _GREETING.size))
            except TimeoutError as error:
                raise ConnectionError("it does not answer; rtl_tcp serves one client at a time") from error
            if magic != b"RTL0":
                raise ConnectionError("what answers there is not rtl_tcp")
            gains_db = rtl_sdr.GAINS_DB.get(tuner, ())
            with self._lock:
                self._connection, self._gains_db = connection, gains_db if len(gains_db) == num_gains else ()
                connection.sendall(b"".join(_COMMAND.pack(*setting) for setting in self._settings.items()))
        except BaseException:
            connection.close()
            raise

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                if self._trouble:
                    self._connect()
                with self._connection:
                    self._stream()
            except OSError as error:
                was_streaming, self._trouble = not self._trouble, error.strerror or str(error)
                if was_streaming and not self._closed.is_set():
                    log.warning("%s: %s; connecting again", self.name, self._trouble)
                self._closed.wait(_RETRY_S)

    def _stream(self) -> None:
        # A server that was restarted begins with its own settings.
        num_unsettled = self._settle_samples(self.tuning.sample_rate_hz or 0) if self._trouble else 0
        while not self._closed.is_set():
            try:
                samples = _FORMAT.decode(_receive(self._connection, self.buffer_samples * _FORMAT.sample_bytes))
            except TimeoutError as error:
                raise ConnectionError("no samples come; the radio may be unplugged, or the network down") from error
            if num_unsettled > 0:
                num_unsettled -= len(samples)
            elif self._trouble:
                self._queue.put(samples, after_loss=True)
                self._trouble = ""
                log.info("%s is back", self.name)
            else:
                self._queue.put(samples)
                if self._queue.is_behind:  # the server empties its own queue only for a new connection
                    raise ConnectionError(f"it is {MOST_LAG_S:g} seconds behind, so the network needs a lower rate")

    def _send(self, command: int, value: int) -> None:
        with self._lock, suppress(OSError):  # the thread finds a broken connection too, and sends the setting again
            self._settings[command] = value % 2**32  # a gain may be negative
            self._connection.sendall(_COMMAND.pack(command, self._settings[command]))

    def _set_sample_rate(self, sample_rate_hz: float) -> float:
        self._send(_SET_SAMPLE_RATE, rate_hz := round(sample_rate_hz))
        self._queue.set_sample_rate(rate_hz, self._settle_samples(rate_hz))
        return float(rate_hz)

    def _set_frequency(self, freq_hz: float) -> float:
        self._send(_SET_FREQUENCY, round(freq_hz))
        return float(round(freq_hz))

    def _set_gain(self, gain_db: float | None) -> float | None:
        self._send(_SET_MANUAL_GAIN, gain_db is not None)
        if gain_db is None:
            with self._lock:
                self._settings.pop(_SET_GAIN, None)  # sent again, it would turn the AGC off
            return None
        gain_db = rtl_sdr.nearest_gain(gain_db, self._gains_db) if self._gains_db else nearest(gain_db, _ANY_GAIN_DB)
        self._send(_SET_GAIN, tenths := round(10 * gain_db))
        return tenths / 10

    def _keep_streaming(self) -> None:
        """The server streams from the moment that it accepts a client."""

    def _why_silent(self) -> str:
        return self._trouble or "its radio may be unplugged"
