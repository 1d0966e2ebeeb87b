"""A model as a folder of JSON, safetensors and ONNX. Nothing in it is ever unpickled."""

import hashlib
import logging
import tempfile
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import numpy as safe_numpy
from safetensors import torch as safe_torch

from modrec.frontend import views
from modrec.models.head import Head
from modrec.networks.compact import Compact
from modrec.records.errors import ModrecError

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "shipped" / "wideband"
_MANIFEST, _WEIGHTS, _ONNX = "manifest.json", "network.safetensors", "network.onnx"
_HEAD, _EMBEDDINGS = "head.safetensors", "embeddings.safetensors"


class _Format(BaseModel):
    format_version: int


class Manifest(_Format):
    model_config = ConfigDict(extra="forbid")

    version: str
    front_end: Literal["wideband"]
    front_end_version: int
    network: Literal["compact"]
    labels: list[str]
    families: dict[str, str]
    recipe: dict[str, Any]
    parent: str | None
    scores: dict[str, float]
    sha256: dict[str, str]


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: str | Path | None = None) -> "Bundle":
        """Open the bundle at `path`, or the shipped one."""
        folder = Path(path) if path else SHIPPED
        try:
            text = (folder / _MANIFEST).read_bytes()
            if (version := _Format.model_validate_json(text).format_version) > FORMAT_VERSION:
                raise ModrecError(f"model {folder} has format {version}; this release reads up to {FORMAT_VERSION}")
            manifest = Manifest.model_validate_json(text)
        except OSError as error:
            raise ModrecError(f"model {folder}: cannot read {_MANIFEST}: {error.strerror}") from error
        except ValidationError as error:
            raise ModrecError(f"model {folder}: {_MANIFEST} is damaged: {error.errors()[0]['msg']}") from error
        if manifest.front_end_version != views.VERSION:
            raise ModrecError(f"model {folder} needs front end {manifest.front_end_version}; this is {views.VERSION}")
        return cls(folder, manifest)

    def _read(self, name: str) -> bytes:
        try:
            data = (self.path / name).read_bytes()
        except OSError as error:
            raise ModrecError(f"model {self.path}: cannot read {name}: {error.strerror}") from error
        if hashlib.sha256(data).hexdigest() != self.manifest.sha256.get(name):
            raise ModrecError(f"model {self.path}: {name} is damaged: its checksum differs from the manifest's")
        return data

    def onnx(self) -> bytes:
        return self._read(_ONNX)

    def network(self) -> Compact:
        network = Compact()
        network.load_state_dict(safe_torch.load(self._read(_WEIGHTS)))
        return network.eval()

    def head(self) -> Head:
        return Head(**safe_numpy.load(self._read(_HEAD)))

    def embeddings(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the embeddings that the head was fitted on, and their indices into the labels."""
        arrays = safe_numpy.load(self._read(_EMBEDDINGS))
        return arrays["embeddings"], arrays["targets"]


def _export(network: Compact) -> bytes:
    example = tuple(torch.zeros(2, *shape) for shape in views.SHAPES.values())
    batch = torch.export.Dim("batch")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns of each optional package that is absent
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network, example, input_names=list(views.SHAPES), dynamic_shapes=[{0: batch}] * len(example), verbose=False
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes each node's source file and line, which would put local paths into the bundle.
    for item in (
        model,
        model.graph,
        *model.graph.node,
        *model.graph.input,
        *model.graph.output,
        *model.graph.value_info,
        *model.graph.initializer,
    ):
        del item.metadata_props[:]
    return model.SerializeToString()


def save_bundle(
    path: Path, network: Compact, head: Head, embeddings: np.ndarray, targets: np.ndarray, name: str, **about: Any
) -> None:
    """Write a bundle to a new folder, whole or not at all. `about` has the manifest's remaining fields."""
    weights = {key: (t.half() if t.is_floating_point() else t).contiguous() for key, t in network.state_dict().items()}
    files = {
        _WEIGHTS: safe_torch.save(weights),
        _ONNX: _export(network.eval()),
        _HEAD: safe_numpy.save(asdict(head)),
        _EMBEDDINGS: safe_numpy.save(
            {"embeddings": embeddings.astype(np.float16), "targets": targets.astype(np.int16)}
        ),
    }
    sha256 = {file: hashlib.sha256(data).hexdigest() for file, data in files.items()}
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        version=f"{name}-{sha256[_HEAD][:8]}",
        front_end="wideband",
        front_end_version=views.VERSION,
        network="compact",
        sha256=sha256,
        **about,
    )
    files[_MANIFEST] = (manifest.model_dump_json(indent=2) + "\n").encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        folder = Path(scratch, "bundle")
        folder.mkdir()
        for file, data in files.items():
            (folder / file).write_bytes(data)
        folder.rename(path)
