"""The choice of device, with stand-ins for a GPU that fails. tests/test_gpu.py uses a real one."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from unittest.mock import Mock

import pytest
import torch

import modrec
from conftest import RATE_HZ, signal
from modrec.inference import runtimes
from modrec.learner import consolidation
from modrec.learner.capture import About, Capture
from modrec.learner.office import Office
from modrec.models.bundle import Bundle
from modrec.models.store import Store
from modrec.training.runs import started

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device"
FAILURES = [
    (RuntimeError(f"{NO_KERNELS}\nCUDA kernel errors might be asynchronously reported"), NO_KERNELS),
    (RuntimeError("GET was unable to find an engine to execute this computation"), "unable to find an engine"),
    (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"), "memory is full"),
]


@pytest.fixture
def gpu_batch(monkeypatch):
    """A GPU that torch finds. It passes the test batch until it is given a `side_effect`."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(runtimes, "_run_test_batch", stand_in := Mock())
    return stand_in


def test_the_test_batch_runs_on_a_sound_device_and_leaves_the_seed_alone():
    before = torch.get_rng_state()
    runtimes._run_test_batch(torch.device("cpu"))
    assert torch.equal(torch.get_rng_state(), before)


def test_a_gpu_that_runs_the_batch_is_chosen_and_cpu_never_touches_it(gpu_batch):
    assert (runtimes.choose_device("cpu").type, gpu_batch.call_count) == ("cpu", 0)
    assert [runtimes.choose_device(name).type for name in ("auto", "cuda")] == ["cuda", "cuda"]


@pytest.mark.parametrize(("error", "reason"), FAILURES)
@pytest.mark.parametrize("failing", ["the test batch", "the model's batch"])
def test_a_gpu_that_cannot_run_a_batch_is_left_under_auto_and_an_error_under_cuda(
    gpu_batch, monkeypatch, caplog, failing, error, reason
):
    if failing == "the test batch":
        gpu_batch.side_effect = error
    else:
        monkeypatch.setattr(runtimes, "TorchRuntime", lambda *_: Mock(side_effect=error))
    model = modrec.Model(device="auto")
    assert (model.device.type, "on cpu" in str(model)) == ("cpu", True)
    (said,) = caplog.messages
    assert reason in said
    assert said.endswith("using the CPU")
    with pytest.raises(modrec.ModrecError, match=f"{reason}.*use the device 'cpu'$"):
        modrec.Model(device="cuda")


def test_after_falling_back_it_gives_the_cpus_results(scene, expected, gpu_batch):
    gpu_batch.side_effect = FAILURES[0][0]
    assert modrec.classify(scene.samples, RATE_HZ, model=modrec.Model(device="auto")) == expected


def test_training_falls_back_too_but_one_of_several_processes_does_not(gpu_batch, tmp_path, monkeypatch, caplog):
    gpu_batch.side_effect = FAILURES[0][0]
    with started(tmp_path / "model", device="auto") as run:
        assert (run.device.type, "using the CPU" in caplog.text) == ("cpu", True)
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "1")
    with pytest.raises(modrec.ModrecError, match="cannot run a batch"):
        runtimes.choose_device("auto")
    gpu_batch.assert_called_with(torch.device("cuda", 1))


def test_an_adaptation_that_fills_the_gpu_is_done_on_the_cpu(home, monkeypatch, gpu_batch, caplog, tmp_path):
    def adapted(base, old, new, settings, device, on_progress):
        devices.append(device.type)
        if device.type == "cuda":
            raise FAILURES[-1][0]
        return base.network()

    devices, settings = [], consolidation.Consolidation(num_training=200, num_held=600, num_taught=4)
    monkeypatch.setattr(consolidation, "adapted", adapted)
    monkeypatch.setattr(consolidation, "network_files", lambda *_: teacher.line.base.files(only_network=True))
    teacher = Office(Store.open()).teacher("frames")
    teacher.ledger.add(Capture(About(label="new"), signal("4FSK", 0, framed=4)))
    assert consolidation.consolidate(teacher, teacher.ledger.active(), tmp_path / "new", "auto", settings).files()
    assert (devices, "using the CPU" in caplog.text) == (["cuda", "cpu"], True)


@pytest.mark.parametrize(
    "command",
    ["learner", "models rollback", "models forget x", "models consolidate", "models rebuild", "models import folder"],
)
def test_each_learning_command_refuses_a_gpu_that_cannot_run(home, gpu_batch, modrec_command, command):
    gpu_batch.side_effect = FAILURES[0][0]
    said = modrec_command(*command.split(), "--device", "cuda", ok=False).stderr
    assert said == f"modrec: the GPU cannot run a batch ({NO_KERNELS}); use the device 'cpu'\n"


def test_two_classifiers_do_not_capture_graphs_at_the_same_time(monkeypatch):
    meeting, met = threading.Barrier(2), []

    @contextmanager
    def capture(*_, **__):
        with suppress(threading.BrokenBarrierError):  # the first gives up waiting, since the second cannot come
            met.append(meeting.wait(timeout=2))
        yield

    both = [runtimes.TorchRuntime(Bundle.open("frames"), torch.device("cpu")) for _ in range(2)]
    for name in ("Stream", "current_stream", "CUDAGraph"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "graph", capture)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(runtimes.TorchRuntime._record_graph, both))
    assert (meeting.broken, met) == (True, [])
