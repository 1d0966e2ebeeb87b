"""The rtl_tcp client, against a server on loopback that speaks as rtl_tcp.c does."""

import json
import select
import socket
import struct
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pytest

from modrec import ModrecError, Tuning
from modrec.radios.opening import open_radio
from modrec.records.radio import Gap

CARRIER_HZ, BUFFER = 433.92e6, 131_072
FREQUENCY, RATE, MANUAL_GAIN, GAIN = 1, 2, 3, 4
R820T, FC0012 = b"RTL0\0\0\0\5\0\0\0\x1d", b"RTL0\0\0\0\2\0\0\0\5"


class Server:
    """It sends a carrier in real time, and obeys a command one buffer late. Each client finds it as if restarted."""

    def __init__(self, greeting=R820T):
        self._greeting, self._listener = greeting, socket.create_server(("127.0.0.1", 0))
        self.name = f"rtl_tcp=127.0.0.1:{self._listener.getsockname()[1]}"
        self.commands, self.hangs_up = [], False  # a list of commands for each connection
        self.speed = 1
        self._thread = threading.Thread(target=self._accept)
        self._thread.start()

    def _accept(self):
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                self.commands.append([])
                with connection, suppress(OSError):
                    connection.sendall(self._greeting)
                    self._serve(connection, self.commands[-1])

    def _serve(self, connection, commands):
        rng, first, due = np.random.default_rng(0), 0, time.monotonic()
        while not self.hangs_up:
            settings = {FREQUENCY: 434.1e6, RATE: 2.048e6} | dict(commands)
            cycles = (CARRIER_HZ - settings[FREQUENCY]) / settings[RATE]
            carrier = 25 * (abs(cycles) < 0.5) * np.exp(2j * np.pi * cycles * np.arange(first, first + BUFFER))
            data = (128 + carrier.view(float) + 4 * rng.standard_normal(2 * BUFFER)).astype(np.uint8).tobytes()
            first, due = first + BUFFER, due + BUFFER / settings[RATE] / self.speed
            while select.select([connection], [], [], max(due - time.monotonic(), 0))[0]:
                if not (command := connection.recv(5, socket.MSG_WAITALL)):
                    return
                commands.append(struct.unpack("!Bi", command))
            for part in (data[:1001], data[1001:]):  # TCP may part I from Q
                connection.sendall(part)
        self.hangs_up = False
        connection.sendall(b"\x80")

    def close(self):
        self.hangs_up = True
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()


@pytest.fixture
def serve():
    servers = []
    yield lambda *greeting: servers.append(Server(*greeting)) or servers[-1]
    for server in servers:
        server.close()


def carrier_hz(items, tuning):
    """Return where the strongest line is in the next samples."""
    samples = next(item for item in items if isinstance(item, np.ndarray))[:4096]
    peak = np.abs(np.fft.fft(samples, 4096)).argmax()
    return tuning.center_freq_hz + np.fft.fftfreq(4096, 1 / tuning.sample_rate_hz)[peak]


@pytest.mark.parametrize(
    ("greeting", "gain_db", "commands", "words"),
    [
        (R820T, None, [(MANUAL_GAIN, 0)], "automatic gain"),
        (R820T, 30, [(MANUAL_GAIN, 1), (GAIN, 297)], "a gain of 29.7 dB (the nearest to 30 dB)"),
        (FC0012, -5, [(MANUAL_GAIN, 1), (GAIN, -40)], "a gain of -4 dB (the nearest to -5 dB)"),
        (b"RTL0" + bytes(8), 30, [(MANUAL_GAIN, 1), (GAIN, 300)], "a gain of 30 dB"),
    ],
)
def test_it_sets_the_nearest_rate_and_gain_and_says_which(serve, greeting, gain_db, commands, words):
    server = serve(greeting)
    with open_radio(server.name, Tuning(8e6, 433.5e6), gain_db) as radio:
        assert carrier_hz(radio.read(), radio.tuning) == pytest.approx(CARRIER_HZ, abs=1000)
    assert radio.settings == f"{server.name} at 3.2 MS/s (the nearest to 8 MS/s), with {words}"
    assert server.commands == [[(RATE, 3_200_000), (FREQUENCY, 433_500_000), *commands]]


def test_no_sample_from_before_a_retune_or_a_new_rate_is_read(serve):
    with open_radio(serve().name, Tuning(1e6, 433.7e6)) as radio:
        items = radio.read()
        for tuning in (Tuning(), Tuning(250e3, 433.85e6), Tuning(None, 433.99e6)):
            radio.tune(tuning)
            assert carrier_hz(items, next(items)) == pytest.approx(CARRIER_HZ, abs=300)
        assert radio.num_dropped == 0


def test_it_reconnects_with_its_settings_and_counts_what_it_missed(serve):
    server = serve()
    with open_radio(server.name, Tuning(1e6, 433.7e6), 20) as radio:
        radio.set_gain(None)
        items = radio.read()
        next(items)
        server.hangs_up = True
        gap = next(item for item in items if isinstance(item, Gap))
        assert carrier_hz(items, radio.tuning) == pytest.approx(CARRIER_HZ, abs=300)
    assert gap.num_samples == radio.num_dropped > 0.5e6  # it waits half a second before it connects again
    assert server.commands[1] == [(RATE, 1_000_000), (FREQUENCY, 433_700_000), (MANUAL_GAIN, 0)]


def test_a_network_too_slow_for_the_rate_makes_gaps_and_no_endless_delay(serve, monkeypatch, caplog):
    monkeypatch.setattr("modrec.radios.sample_queue.MOST_LAG_S", 0.5)
    (server := serve()).speed = 0.5
    with open_radio(server.name, Tuning()) as radio:
        gap = next(item for item in radio.read() if isinstance(item, Gap))
    assert gap.num_samples > 0.5 * 2.4e6
    assert "needs a lower rate" in caplog.text


def test_a_server_that_stays_away_is_an_error(serve):
    server = serve()
    with open_radio(server.name, Tuning()) as radio:
        server.close()
        radio.patience_s = 1
        with pytest.raises(ModrecError, match=f"{server.name} has sent nothing for 1 seconds"):
            list(radio.read())


def test_another_service_or_none_is_an_error(serve):
    with pytest.raises(ModrecError, match="is not rtl_tcp"):
        open_radio(serve(b"HTTP/1.1 400 Bad Request\r\n").name, Tuning())
    with socket.socket() as deaf, pytest.raises(ModrecError, match="Connection refused"):
        deaf.bind(("127.0.0.1", 0))
        open_radio(f"rtl_tcp=127.0.0.1:{deaf.getsockname()[1]}", Tuning())


@pytest.mark.parametrize("address", ["", ":1234", "127.0.0.1:port", "127.0.0.1:70000", "127.0.0.1:0", "[::1"])
def test_a_wrong_address_is_named(address):
    with pytest.raises(ModrecError, match="is not an address"):
        open_radio(f"rtl_tcp={address}", Tuning())


def test_classify_prints_dated_results_for_as_long_as_it_is_told(serve, modrec_command):
    began, tuning = datetime.now(UTC), ("--center", "433.7M", "--rate", "1M")
    said = modrec_command("classify", "--radio", serve().name, *tuning, "--seconds", 1.5, "--json").stdout
    results = list(map(json.loads, said.splitlines()))
    assert {round(result["freq_hz"], -3) for result in results} == {CARRIER_HZ}
    assert results[-1]["sample_start"] + results[-1]["sample_count"] == 1_500_000
    assert all(began < datetime.fromisoformat(result["time"]) < datetime.now(UTC) for result in results)


def test_scan_lists_the_carrier_once(serve, modrec_command):
    words = "scan", "433.4M:434.5M", "--radio", serve().name, "--rate", "1M", "--dwell", 0.5, "--passes", 1, "--json"
    assert [round(json.loads(row)["freq_hz"], -3) for row in modrec_command(*words).stdout.splitlines()] == [CARRIER_HZ]


def test_capture_hears_it_too(serve, modrec_command, home):
    words = "capture", "--radio", serve().name, "--rate", "1M", "--center", "433.7M", "--listen", 4.5, "--device", "cpu"
    assert "433.92" in modrec_command(*words, "--pick", "@433.5M", ok=False).stdout
