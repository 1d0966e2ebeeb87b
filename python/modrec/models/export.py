"""Exports a network to ONNX, and checks that the export computes what the network does."""

import contextlib
import io
import logging
import warnings
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from modrec.detection.maps import NUM_COLUMN_FEATURES, NUM_ROW_FEATURES, NUM_ROWS
from modrec.networks.detector import DetectorNetwork
from modrec.networks.sessions import onnx_session

log = logging.getLogger(__name__)


def _exported(network: nn.Module, inputs: dict[str, Tensor], dynamic_shapes: Sequence[object]) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns of each optional package that is absent
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        program = torch.onnx.export(
            network,
            tuple(inputs.values()),
            input_names=list(inputs),
            dynamic_shapes=list(dynamic_shapes),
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
        pair = {name: values[:2] for name, values in inputs.items()}
        model = _exported(network.eval(), pair, [{0: torch.export.Dim("batch")}] * len(inputs))
        ours = onnx_session(model).run(None, {name: values.numpy() for name, values in inputs.items()})[0]
        with torch.no_grad():
            if (error := np.abs(ours - network(*inputs.values()).numpy()).max()) > 0.02:
                raise ValueError(f"its embeddings differ by {error:.3g}")
    except Exception as error:  # the exporter and the runtime raise many kinds, and each means the same
        log.warning("the network does not export to ONNX, and will run in PyTorch: %s", str(error).split("\n")[0])
        return None
    return model


def export_detector(network: DetectorNetwork) -> bytes:
    """Return the export, which takes crops of any multiple of 16 bins."""
    batch, bins = torch.export.Dim("batch"), 16 * torch.export.Dim("sixteenths", min=2)
    shapes = {"cells": (3, NUM_ROWS, 128), "columns": (NUM_COLUMN_FEATURES, 128), "rows": (NUM_ROW_FEATURES, NUM_ROWS)}
    crop = {name: torch.zeros(2, *shape) for name, shape in shapes.items()}
    return _exported(network.eval(), crop, [{0: batch, 3: bins}, {0: batch, 2: bins}, {0: batch}])
