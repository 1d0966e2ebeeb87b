"""Opens exported networks in ONNX Runtime."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import onnxruntime


def onnx_session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a spinning pool would starve the flowgraph
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@lru_cache(4)
def open_detector(model: bytes) -> Callable[[dict[str, np.ndarray]], np.ndarray]:
    """The detector runs on the CPU whatever the device: its crops are small, and of many sizes."""
    session = onnx_session(model)
    return lambda crop: session.run(None, crop)[0]
