"""A model as a folder of JSON, safetensors and ONNX. Nothing in it is ever unpickled."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError
from safetensors import numpy as safe_numpy
from safetensors import torch as safe_torch
from torch import nn

from modrec.datasets.examples import Examples
from modrec.frontend import views
from modrec.io.outputs import whole
from modrec.models.export import export
from modrec.models.head import Head
from modrec.models.manifest import FORMAT_VERSION, Description, Format, Manifest
from modrec.models.systems import Systems, Traits
from modrec.networks.registry import build_network
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM, Form

SHIPPED = Path(__file__).parent / "shipped"
SHIPPED_FOR = {"stream": "wideband", "frames": "frames", "images": "images"}
MANIFEST, _WEIGHTS, _ONNX = "manifest.json", "network.safetensors", "network.onnx"
_HEAD, _EMBEDDINGS, _EXEMPLARS = "head.safetensors", "embeddings.safetensors", "exemplars.safetensors"
_SYSTEMS = "systems.safetensors"
FILES = (_WEIGHTS, _ONNX, _HEAD, _EMBEDDINGS, _EXEMPLARS, _SYSTEMS)


def _front_end_version(form: Form) -> int:
    return views.VERSION if form == STREAM else 1


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: str | Path | None = None) -> "Bundle":
        """Open the bundle at `path`. Where no bundle is there, `wideband`, `frames` and `images` are shipped ones."""
        folder = Path(path or SHIPPED / "wideband")
        if str(path) in SHIPPED_FOR.values() and not (folder / MANIFEST).exists():
            folder = SHIPPED / folder
        try:
            text = (folder / MANIFEST).read_bytes()
            if (version := Format.model_validate_json(text).format_version) > FORMAT_VERSION:
                raise ModrecError(f"model {folder} has format {version}; this release reads up to {FORMAT_VERSION}")
            manifest = Manifest.model_validate_json(text)
        except OSError as error:
            raise ModrecError(f"model {folder}: cannot read {MANIFEST}: {error.strerror}") from error
        except ValidationError as error:
            raise ModrecError(f"model {folder}: {MANIFEST} is damaged: {error.errors()[0]['msg']}") from error
        if manifest.front_end_version != (ours := _front_end_version(manifest.form)):
            raise ModrecError(f"model {folder} needs front end {manifest.front_end_version}; this is {ours}")
        return cls(folder, manifest)

    def require(self, form: Form, holder: str) -> None:
        """Refuse an input that the model was not made for. `holder` says what has it."""
        if form != self.manifest.form:
            raise ModrecError(f"model {self.manifest.version} needs {self.manifest.form}, but {holder} {form}")

    def _read(self, name: str) -> bytes:
        try:
            data = (self.path / name).read_bytes()
        except OSError as error:
            raise ModrecError(f"model {self.path}: cannot read {name}: {error.strerror}") from error
        if hashlib.sha256(data).hexdigest() != self.manifest.sha256.get(name):
            raise ModrecError(f"model {self.path}: {name} is damaged: its checksum differs from the manifest's")
        return data

    def onnx(self) -> bytes | None:
        return self._read(_ONNX) if _ONNX in self.manifest.sha256 else None

    def network(self) -> nn.Module:
        manifest = self.manifest
        network = build_network(manifest.network, manifest.form, manifest.network_options)
        try:
            network.load_state_dict(safe_torch.load(self._read(_WEIGHTS)))
        except RuntimeError as error:
            raise ModrecError(
                f"model {self.path}: its weights do not fit the installed {manifest.network!r}"
            ) from error
        return network.eval()

    def head(self) -> Head:
        head = Head(**safe_numpy.load(self._read(_HEAD)))
        if len(head.means) != len(self.manifest.labels):
            raise ModrecError(f"model {self.path}: {MANIFEST} is damaged: the head has {len(head.means)} labels")
        return head

    def embeddings(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the embeddings that the head was fitted on, and their indices into the labels."""
        arrays = safe_numpy.load(self._read(_EMBEDDINGS))
        return arrays["embeddings"], arrays["targets"]

    def systems(self) -> Systems | None:
        if _SYSTEMS not in self.manifest.sha256:
            return None
        arrays = safe_numpy.load(self._read(_SYSTEMS))
        labels, families = json.loads(arrays.pop("names").tobytes())
        return Systems(labels, families, Traits(**{name: values.astype(np.float32) for name, values in arrays.items()}))

    @property
    def network_digest(self) -> str | None:
        return self.manifest.sha256.get(_WEIGHTS)

    def files(self, only_network: bool = False) -> dict[str, bytes]:
        """Return the contents of its files, all but the manifest."""
        names = (_WEIGHTS, _ONNX) if only_network else FILES
        return {name: self._read(name) for name in names if name in self.manifest.sha256}

    def copy_to(self, folder: Path) -> None:
        write_files(folder, self.files() | {MANIFEST: (self.path / MANIFEST).read_bytes()})

    def exemplars(self) -> dict[str, np.ndarray] | None:
        """Return the packed examples of its labels, where it carries any."""
        return safe_numpy.load(self._read(_EXEMPLARS)) if _EXEMPLARS in self.manifest.sha256 else None


def network_files(network: nn.Module, form: Form, examples: Examples) -> dict[str, bytes]:
    """Return the weights and their export. The wideband network's are stored in half precision."""
    weights = {
        key: (values.half() if form == STREAM and values.is_floating_point() else values).contiguous().clone()
        for key, values in network.cpu().state_dict().items()
    }
    exported = export(network, {name: values[:16].float() for name, values in examples.inputs.items()})
    return {_WEIGHTS: safe_torch.save(weights)} | ({_ONNX: exported} if exported else {})


def head_files(head: Head, embeddings: np.ndarray, targets: np.ndarray) -> dict[str, bytes]:
    stored = {"embeddings": embeddings.astype(np.float16), "targets": targets.astype(np.int16)}
    return {_HEAD: safe_numpy.save(asdict(head)), _EMBEDDINGS: safe_numpy.save(stored)}


def exemplar_files(packed: dict[str, np.ndarray]) -> dict[str, bytes]:
    return {_EXEMPLARS: safe_numpy.save({name: np.ascontiguousarray(values) for name, values in packed.items()})}


def system_files(systems: Systems | None) -> dict[str, bytes]:
    if not systems:
        return {}
    names = np.frombuffer(json.dumps([systems.labels, systems.families]).encode(), np.uint8)
    arrays = asdict(systems.traits) | {"timings": systems.traits.timings.astype(np.float16), "names": names}
    return {_SYSTEMS: safe_numpy.save({name: np.ascontiguousarray(values) for name, values in arrays.items()})}


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    folder.mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)


def save_bundle(path: Path, name: str, about: Description, scores: dict[str, float], files: dict[str, bytes]) -> Bundle:
    """Write a bundle to a new folder, whole or not at all."""
    sha256 = {file: hashlib.sha256(data).hexdigest() for file, data in files.items()}
    deciding = files[_HEAD] + files.get(_SYSTEMS, b"")
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        version=f"{name}-{hashlib.sha256(deciding).hexdigest()[:8]}",
        front_end_version=_front_end_version(about.form),
        scores=scores,
        sha256=sha256,
        **{key: getattr(about, key) for key in Description.model_fields},
    )
    with whole(path) as folder:
        write_files(folder, files | {MANIFEST: (manifest.model_dump_json(indent=2) + "\n").encode()})
    return Bundle(path, manifest)
