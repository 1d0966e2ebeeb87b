"""The learner as a process, on its real sockets."""

import json
import os
import queue
import signal as signals
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import zmq

import modrec
from conftest import labels_in, signal
from modrec.learner import outbox, wire
from modrec.learner.capture import MOST_SAMPLES, About, Capture
from modrec.learner.client import Address, Away, outcomes
from modrec.learner.keys import Key, make_key
from modrec.learner.ledger import Ledger
from modrec.learner.mirror import pull
from modrec.learner.sender import Sender
from modrec.learner.wire import Request
from modrec.models.bundle import Bundle
from modrec.models.store import Store

pytestmark = pytest.mark.usefixtures("home")


def capture(seed, label="keypad"):
    return Capture(About(label=label, sample_rate_hz=1e6), signal("DTMF", seed))


def send(address, own):
    return address.call(Request(op="capture", about=own.about), own.data)[0]["id"]


def settled(address, ids):
    found, version = outcomes(address.call, Request(op="outcomes", ids=ids), str)
    return [outcome.state for outcome in found.values()], version


def stored():
    return list(Ledger(Store.open().line(Bundle.open())).active())


def test_bad_messages_are_refused_and_it_goes_on(learner, tmp_path, modrec_command):
    learner()
    address, good = Address.of(), capture(0)
    endpoint = (address.store.path / "endpoint").read_text()
    assert stat.S_IMODE(Path(endpoint.removeprefix("ipc://")).parent.stat().st_mode) == 0o700

    def header(**keys):
        return json.dumps({"wire": 1, "op": "capture", "about": {"label": "x"}} | keys).encode()

    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.rcvtimeo, socket.linger = 30_000, 0
        socket.connect(endpoint)
        for frames, message in [
            ([b"\xff{"], "not JSON"),
            ([b"[" * 60_000], "not JSON"),
            ([b"[]"], "must be an object"),
            ([header(wire=2)], '"wire": 1'),
            ([header(op="dance")], "op:"),
            ([header(line="../x")], "line:"),
            ([header(op="outcomes", ids=["../../x"])], "ids.0"),
            ([header(about={"label": "a\nb"}), good.data], "printable"),
            ([header(about={"label": "x", "sample_rate_hz": float("nan")}), good.data], "sample_rate_hz"),
            ([header(about=None), good.data], "needs `about`"),
            ([header(), b"123"], "whole complex64 samples"),
            ([header(), bytes(8 * MOST_SAMPLES + 8)], f"1 to {MOST_SAMPLES}"),
            ([header(), np.array([1, np.inf], np.complex64).tobytes()], "NaN or infinity"),
            ([header(), b"", b""], "at most one frame"),
            ([b" " * 70_000], "at most 65536 bytes"),
        ]:
            socket.send_multipart(frames)
            assert message in json.loads(socket.recv())["error"]
    noise = Capture(good.about, np.random.default_rng(0).standard_normal(200_000, np.float32).view(np.complex64))
    assert settled(address, [send(address, own) for own in (noise, good, good)])[0] == ["refused", "live"]
    assert stored() == [good.id]

    capture(1).samples.tofile(tmp_path / "a.cf32")
    assert "is live" in modrec_command("teach", "keypad", tmp_path / "a.cf32", "--rate", "1M").stdout
    assert "Forgot keypad" in modrec_command("models", "forget", "keypad").stdout
    second = subprocess.run([sys.executable, "-m", "modrec", "learner"], capture_output=True, text=True)
    assert (second.returncode, "another learner" in second.stderr) == (1, True)


@pytest.mark.parametrize("name", ["x" * 200, "é" * 50], ids=["long", "long in bytes"])
def test_long_folder_names_leave_it_a_private_socket(learner, tmp_path, monkeypatch, modrec_command, name):
    for variable in ("TMPDIR", "XDG_RUNTIME_DIR", "MODREC_HOME"):
        (folder := tmp_path / variable / name).mkdir(parents=True)
        monkeypatch.setenv(variable, str(folder))
    process, address = learner(), Address.of()
    folder = Path((address.store.path / "endpoint").read_text().removeprefix("ipc://")).parent
    assert (stat.S_IMODE(folder.stat().st_mode), folder.stat().st_uid) == (0o700, os.getuid())
    assert settled(address, [send(address, capture(0))])[0] == ["live"]
    modrec_command("learner", "--stop")
    assert process.wait(120) == 0
    assert (folder.exists(), list(tmp_path.rglob("modrec-learner-*"))) == (False, [])


def test_a_receiver_pins_the_number_that_the_learner_lists(learner, tmp_path):
    make_key(Store.open(), tmp_path / "key")
    endpoint, owner = learner("--listen", "tcp://127.0.0.1:*").endpoint, Address.of()
    versions = [settled(owner, [send(owner, capture(seed))])[1] for seed in range(2)]
    pull(Address.of(endpoint, tmp_path / "key"), owner.store.line(Bundle.open(), endpoint))
    assert modrec.Model(device="cpu", pinned=2, learner=endpoint).version == versions[1]
    with pytest.raises(modrec.ModrecError, match="has not fetched version 1"):
        modrec.Model(device="cpu", pinned=1, learner=endpoint)


def test_tcp_always_needs_keys(modrec_command):
    assert "modrec keys" in modrec_command("learner", "--listen", "tcp://127.0.0.1:*", ok=False).stderr
    with pytest.raises(modrec.ModrecError, match="needs a key"):
        Address.of("tcp://127.0.0.1:1")


def test_eight_receivers_feed_one_learner_and_a_stranger_gets_nothing(learner, tmp_path, monkeypatch):
    store = Store.open()
    for number in range(8):
        make_key(store, tmp_path / f"{number}.key")
    assert stat.S_IMODE((tmp_path / "0.key").stat().st_mode) == 0o600
    endpoint = learner("--listen", "tcp://127.0.0.1:*").endpoint
    addresses = [
        Address(Store(tmp_path / str(number)), endpoint, Key.read(tmp_path / f"{number}.key")) for number in range(8)
    ]

    public, secret = (key.decode() for key in zmq.curve_keypair())
    for key in (None, addresses[0].key.changed(public=public, secret=secret)):
        with pytest.raises(Away):
            Address(store, endpoint, key).call(
                Request(op="capture", about=capture(9).about), capture(9).data, patience_s=1
            )
    for request in (Request(op="rollback"), Request(op="fetch", model=str(tmp_path))):
        with pytest.raises(wire.Refused, match="own machine"):
            addresses[0].call(request)

    def teach(number):
        sender = Sender(addresses[number], addresses[number].store.line(Bundle.open()), str)
        sender.send([capture(number)])
        found, _ = sender.results.get(timeout=120)
        sender.close()
        return found[0].state

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(teach, range(8))) == ["live"] * 8
    assert len(stored()) == 8
    versions, latest = set(), modrec.Model(device="cpu").version
    for address in addresses:
        monkeypatch.setenv("MODREC_HOME", str(address.store.path))
        model = modrec.Model(device="cpu", learner=endpoint)
        pull(address, model.line)
        model.refresh()
        versions.add(model.version)
    assert versions == {latest}
    assert labels_in(signal("DTMF", 100), learner=endpoint) == ["keypad"]


def test_captures_wait_on_disk_while_the_learner_is_away_up_to_a_limit(learner, monkeypatch):
    address, first = Address.of(), capture(0)
    monkeypatch.setattr(outbox, "MOST_BYTES", len(first.data) + 10_000)
    box = outbox.Outbox(address.store)
    box.put(first, Request(op="capture"))
    with pytest.raises(modrec.ModrecError, match="the most is"):
        box.put(capture(1), Request(op="capture"))
    with pytest.raises(Away):
        box.flush(address.call)
    assert learner("--idle", "0.5").wait(120) == 0
    assert (stored(), list(box.path.glob("*/*"))) == ([first.id], [])
    assert labels_in(signal("DTMF", 100)) == ["keypad"]


def test_a_sender_starts_a_learner_when_none_runs(modrec_command):
    address, news = Address.of(), queue.SimpleQueue()
    sender = Sender(address, address.store.line(Bundle.open()), news.put)
    sender.send([capture(0)])
    assert "keypad is live" in news.get(timeout=120)
    sender.close()
    modrec_command("learner", "--stop")
    assert not address.is_there()


KILLED_AT_A_RENAME = """
import itertools, os, sys
from modrec.learner.capture import Capture
from modrec.learner.office import Office
from modrec.learner.wire import Request
from modrec.models.store import Store
from pathlib import Path

for fatal in itertools.count(1):
    os.environ["MODREC_HOME"] = f"killed/{fatal}"
    if not os.fork():
        renames = itertools.count(1)
        sys.addaudithook(lambda event, _: event == "os.rename" and next(renames) == fatal and os.kill(os.getpid(), 9))
        office, own = Office(Store.open()), Capture.load(Path("capture"))
        office.answer(Request(op="capture", about=own.about), own.data)
        Path(f"killed/{fatal}/acknowledged").touch()
        office.answer(Request(op="rebuild"))
        os._exit(0)
    if not os.wait()[1]:
        break
"""


def test_a_kill_before_any_rename_leaves_a_whole_model_and_every_acknowledged_capture(
    tmp_path, monkeypatch, modrec_command
):
    capture(0).save(tmp_path / "capture")
    subprocess.run(
        [sys.executable, "-c", KILLED_AT_A_RENAME], cwd=tmp_path, check=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    homes = list((tmp_path / "killed").iterdir())
    assert len(homes) >= 6
    for home in homes:
        monkeypatch.setenv("MODREC_HOME", str(home))
        assert labels_in(signal("QPSK", 0)) == ["QPSK"]
        modrec_command("models", "rebuild")
        assert not list(home.glob("*/*/*.partial"))
        if (home / "acknowledged").exists():
            assert labels_in(signal("DTMF", 100)) == ["keypad"]


def test_with_no_room_to_write_it_acknowledges_nothing_that_it_lacks_and_later_carries_on(learner):
    import resource

    process, address, small = learner(), Address.of(), Capture(capture(0).about, signal("DTMF", 0)[:100_000])
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (900_000, resource.RLIM_INFINITY))
    with pytest.raises(modrec.ModrecError, match="too large"):
        send(address, capture(1))
    with pytest.raises(modrec.ModrecError, match="has the captures, but could not learn them"):
        settled(address, [send(address, small)])
    assert (stored(), labels_in(signal("QPSK", 0))) == ([small.id], ["QPSK"])
    process.send_signal(signals.SIGKILL)
    process.wait()
    learner()
    assert settled(address, [small.id])[0] == ["live"]
