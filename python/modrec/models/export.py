"""Exports a network to ONNX, and checks that the export computes what the network does."""

import contextlib
import io
import logging
import warnings

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

log = logging.getLogger(__name__)


def onnx_session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a spinning pool would starve the flowgraph
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _exported(network: nn.Module, inputs: dict[str, Tensor]) -> bytes:
    batch = torch.export.Dim("batch")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns of each optional package that is absent
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        program = torch.onnx.export(
            network,
            tuple(values[:2] for values in inputs.values()),
            input_names=list(inputs),
            dynamic_shapes=[{0: batch}] * len(inputs),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter notes each node's source file and line, which would put local paths into the bundle.
    for item in (model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del item.metadata_props[:]
    return model.SerializeToString()


def export(network: nn.Module, inputs: dict[str, Tensor]) -> bytes | None:
    """Return the export, or None for a network that has to run in torch. `inputs` are three or more real examples."""
    try:
        model = _exported(network.eval(), inputs)
        ours = onnx_session(model).run(None, {name: values.numpy() for name, values in inputs.items()})[0]
        with torch.no_grad():
            if (error := np.abs(ours - network(*inputs.values()).numpy()).max()) > 0.02:
                raise ValueError(f"its embeddings differ by {error:.3g}")
    except Exception as error:  # the exporter and the runtime raise many kinds, and each means the same
        log.warning("the network does not export to ONNX, and will run in PyTorch: %s", str(error).split("\n")[0])
        return None
    return model
