"""Runs the network: its ONNX export on a CPU, the torch module on a GPU."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TypeVar

import numpy as np
import torch

from modrec.frontend.inputs import input_shapes
from modrec.models.bundle import Bundle
from modrec.models.export import onnx_session
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM

log = logging.getLogger(__name__)

DEVICES = ("auto", "cpu", "cuda")
Inputs = dict[str, np.ndarray]  # the network's arguments, with a row for each example
Runtime = Callable[[Inputs], np.ndarray]
T = TypeVar("T")

# PyTorch allows one capture of a CUDA graph at a time in a process, and each begins by synchronising the whole device.
_CAPTURING = threading.Lock()


class GpuError(ModrecError):
    """The GPU cannot do what the CPU may. `reason` is the cause alone, in one line."""

    def __init__(self, text: str, reason: str = "") -> None:
        super().__init__(text)
        self.reason = reason or text


def _cannot_run(error: Exception) -> GpuError:
    reason = str(error).strip().partition("\n")[0] or type(error).__name__
    if isinstance(error, torch.OutOfMemoryError):
        return GpuError("the GPU's memory is full; free some, or use the device 'cpu'", "its memory is full")
    return GpuError(f"the GPU cannot run a batch ({reason}); use the device 'cpu'", reason)


def _fall_back(error: GpuError) -> torch.device:
    log.warning("the GPU cannot run a batch (%s); using the CPU", error.reason)
    return torch.device("cpu")


def _run_test_batch(device: torch.device) -> None:
    """Use cuDNN, cuBLAS, cuFFT and torch's own kernels, and wait for the result. It draws no random number."""
    batch = torch.ones(8, 8, 64, device=device)
    features = torch.nn.functional.conv1d(batch, batch[..., :3]).relu()
    torch.fft.rfft(features @ features.mT).real.sum().item()


def choose_device(name: str) -> torch.device:
    """A GPU must run a batch to be chosen: torch also calls a card available that its build has no kernels for."""
    if name not in DEVICES:
        raise ModrecError(f"device is {name!r}; it must be one of {', '.join(DEVICES)}")
    if name == "cuda" and not torch.cuda.is_available():
        raise ModrecError(f"device is 'cuda', but torch {torch.__version__} finds no GPU; use 'cpu' or 'auto'")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    is_one_of_several = int(os.environ.get("WORLD_SIZE", 1)) > 1  # under torchrun, where each process has its own GPU
    try:
        _run_test_batch(torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if is_one_of_several else "cuda"))
    except Exception as error:  # a driver, a library and torch's lazy start each raise their own kind
        if name == "cuda" or is_one_of_several:  # one process on the CPU would leave the others waiting for it
            raise _cannot_run(error) from error
        return _fall_back(_cannot_run(error))
    return torch.device("cuda")


def check_device(name: str) -> None:
    """Refuse now a device that would fail later. `auto` cannot, and so takes none of the GPU's memory here."""
    if name != "auto":
        choose_device(name)


def run_on(name: str, work: Callable[[torch.device], T]) -> T:
    """Do `work` on the chosen device. Under `auto`, work that the GPU fails at is done again on the CPU."""
    device = choose_device(name)
    try:
        with gpu_errors():
            return work(device)
    except GpuError as error:
        if name != "auto" or device.type == "cpu":
            raise
        device = _fall_back(error)
    return work(device)  # outside the handler, whose traceback holds the GPU's memory


@contextmanager
def gpu_errors() -> Iterator[None]:
    """Put what a GPU raises when it is full, or has failed, into one line."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise _cannot_run(error) from error
    except RuntimeError as error:
        if not re.match(
            r"CUDA|cuDNN|cuFFT|CUBLAS|(GET|FIND) was unable to find an engine", reason := str(error).partition("\n")[0]
        ):
            raise
        raise GpuError(f"the GPU failed ({reason}); start again, or use the device 'cpu'", reason) from error


def _batches(inputs: Inputs, size: int) -> Iterator[Inputs]:
    for first in range(0, len(next(iter(inputs.values()))), size):
        yield {name: values[first : first + size] for name, values in inputs.items()}


class OnnxRuntime:
    BATCH = 64  # whose activations stay in the cache

    def __init__(self, model: bytes) -> None:
        self._session = onnx_session(model)
        self.shapes = {own.name: tuple(own.shape[1:]) for own in self._session.get_inputs()}

    def __call__(self, inputs: Inputs) -> np.ndarray:
        return np.concatenate([self._session.run(None, batch)[0] for batch in _batches(inputs, self.BATCH)])

    def __str__(self) -> str:
        return "cpu (ONNX Runtime)"


class TorchRuntime:
    """Runs batches of one fixed size. On a GPU that is in half precision, from pinned buffers, as one CUDA graph."""

    def __init__(self, bundle: Bundle, device: torch.device) -> None:
        self._device, on_gpu, form = device, device.type == "cuda", bundle.manifest.form
        self._network, self._lock = bundle.network().to(device), threading.Lock()
        self.batch_size = max((1 << 19) // form.size, 64) if on_gpu and form != STREAM else 64
        self._host = {
            name: torch.zeros(self.batch_size, *shape, pin_memory=on_gpu) for name, shape in input_shapes(form).items()
        }
        self._inputs = {name: buffer.to(device) for name, buffer in self._host.items()}
        self._run = self._forward
        if on_gpu and bundle.onnx():  # a network that does not export may branch on its data, which a graph cannot
            self._record_graph()

    @torch.no_grad()
    def _forward(self) -> None:
        with torch.autocast(self._device.type, enabled=self._device.type == "cuda", cache_enabled=False):
            self._output = self._network(*self._inputs.values()).float()

    def _record_graph(self) -> None:
        with _CAPTURING:
            stream = torch.cuda.Stream()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                for _ in range(3):  # lets cuDNN pick its kernels, which it cannot do while recording
                    self._forward()
            torch.cuda.current_stream().wait_stream(stream)
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
                self._forward()
        self._run = self._graph.replay

    def __call__(self, inputs: Inputs) -> np.ndarray:
        embeddings = []
        with self._lock:  # there is one set of buffers
            for batch in _batches(inputs, self.batch_size):
                for name, values in batch.items():
                    self._host[name].numpy()[: len(values)] = values
                    self._inputs[name].copy_(self._host[name], non_blocking=True)
                self._run()
                embeddings.append(self._output[: len(values)].cpu().numpy())
        return np.concatenate(embeddings)

    def __str__(self) -> str:
        on_gpu = self._device.type == "cuda"
        return f"cuda ({torch.cuda.get_device_name(self._device)}, PyTorch)" if on_gpu else "cpu (PyTorch)"


_shared = lru_cache(4)(OnnxRuntime)  # a block is never freed, so those that a program makes in a loop must be light


def _on_gpu(bundle: Bundle, device: torch.device) -> Runtime:
    """Run one batch now, so that a GPU that cannot do so fails before the stream starts."""
    shapes = input_shapes(bundle.manifest.form)
    try:
        runtime = TorchRuntime(bundle, device)
        runtime({name: np.zeros((1, *shape), np.float32) for name, shape in shapes.items()})
    except RuntimeError as error:
        raise _cannot_run(error) from error
    return runtime


def open_runtime(bundle: Bundle, device: torch.device) -> Runtime:
    if device.type == "cuda":
        return _on_gpu(bundle, device)
    if not (exported := bundle.onnx()):
        return TorchRuntime(bundle, device)
    if (runtime := _shared(exported)).shapes != input_shapes(bundle.manifest.form):
        raise ModrecError(f"model {bundle.path} is damaged: its network does not take {bundle.manifest.form}")
    return runtime
