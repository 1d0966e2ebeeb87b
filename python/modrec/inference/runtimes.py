"""Runs the network: its ONNX export on a CPU, the torch module on a GPU."""

from collections.abc import Callable, Sequence

import numpy as np
import onnxruntime
import torch

from modrec.frontend.views import SHAPES
from modrec.models.bundle import Bundle
from modrec.records.errors import ModrecError

DEVICES = ("auto", "cpu", "cuda")
Runtime = Callable[[Sequence[dict[str, np.ndarray]]], np.ndarray]  # each example's views in, embeddings out


def choose_device(name: str) -> torch.device:
    if name not in DEVICES:
        raise ModrecError(f"device is {name!r}; it must be one of {', '.join(DEVICES)}")
    if name == "cuda" and not torch.cuda.is_available():
        raise ModrecError(f"device is 'cuda', but torch {torch.__version__} finds no GPU; use 'cpu' or 'auto'")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def describe(device: torch.device) -> str:
    return f"cuda ({torch.cuda.get_device_name(device)}, PyTorch)" if device.type == "cuda" else "cpu (ONNX Runtime)"


class OnnxRuntime:
    def __init__(self, bundle: Bundle) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # batches are small, and a spinning pool would starve the flowgraph
        self._session = onnxruntime.InferenceSession(bundle.onnx(), options, providers=["CPUExecutionProvider"])

    def __call__(self, examples: Sequence[dict[str, np.ndarray]]) -> np.ndarray:
        return self._session.run(None, {name: np.stack([views[name] for views in examples]) for name in SHAPES})[0]


class TorchRuntime:
    """Runs batches of one fixed size. On a GPU that is in half precision, from pinned buffers, as one CUDA graph."""

    BATCH = 64

    def __init__(self, bundle: Bundle, device: torch.device) -> None:
        self._device, on_gpu = device, device.type == "cuda"
        self._network = bundle.network().to(device)
        self._host = {name: torch.zeros(self.BATCH, *shape, pin_memory=on_gpu) for name, shape in SHAPES.items()}
        self._inputs = {name: buffer.to(device) for name, buffer in self._host.items()}
        self._run = self._forward
        if on_gpu:
            self._record_graph()

    @torch.no_grad()
    def _forward(self) -> None:
        with torch.autocast(self._device.type, enabled=self._device.type == "cuda", cache_enabled=False):
            self._output = self._network(**self._inputs).float()

    def _record_graph(self) -> None:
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

    def __call__(self, examples: Sequence[dict[str, np.ndarray]]) -> np.ndarray:
        embeddings = []
        for first in range(0, len(examples), self.BATCH):
            batch = examples[first : first + self.BATCH]
            for name, buffer in self._host.items():
                np.stack([views[name] for views in batch], out=buffer.numpy()[: len(batch)])
                self._inputs[name].copy_(buffer, non_blocking=True)
            self._run()
            embeddings.append(self._output[: len(batch)].cpu().numpy())
        return np.concatenate(embeddings)


def open_runtime(bundle: Bundle, device: torch.device) -> Runtime:
    return TorchRuntime(bundle, device) if device.type == "cuda" else OnnxRuntime(bundle)
