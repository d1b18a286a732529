"""A model file is one zip: a JSON manifest, NumPy arrays and ONNX graphs. Reading one runs no code."""

import io
import zipfile
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from arcspan.errors import ArcspanError, ModelError
from arcspan.files import FilePath, describe, open_output, source_name

FORMAT_VERSION = 2  # Version 1 lacks only stages and settings that have defaults.
MAX_UNPACKED_BYTES = 4 << 30
BUNDLED = Path(str(resources.files("arcspan") / "models" / "en.arcspan"))

_MANIFEST = "manifest.json"
_Spec = TypeVar("_Spec")


class _Versioned(msgspec.Struct):
    format_version: int


class _Manifest(_Versioned):
    about: dict[str, Any]
    stages: dict[str, msgspec.Raw]


@dataclass
class ModelFile:
    about: dict[str, Any]  # How it was trained, and its dev scores.
    stages: dict[str, msgspec.Raw]  # Each stage's settings, as JSON.
    arrays: dict[str, NDArray[Any]]
    graphs: dict[str, bytes]
    source: str | None = None
    format_version: int = FORMAT_VERSION  # Of the file that it was read from.

    def spec(self, stage: str, kind: type[_Spec]) -> _Spec:
        return msgspec.json.decode(self.stages[stage], type=kind)

    def save(self, path: FilePath) -> None:
        """Equal models give equal bytes."""
        members = {_MANIFEST: msgspec.json.encode(_Manifest(FORMAT_VERSION, self.about, self.stages))}
        for name, array in self.arrays.items():
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            members[f"{name}.npy"] = buffer.getvalue()
        members |= {f"{name}.onnx": graph for name, graph in self.graphs.items()}
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, data in members.items():
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        with open_output(path) as stream:
            stream.write(packed.getbuffer())

    @classmethod
    def read(cls, path: FilePath) -> "ModelFile":
        source, place = source_name(path), ""
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise ModelError(f"the model unpacks to over {MAX_UNPACKED_BYTES >> 30} GB", source)
                place = _MANIFEST
                described = archive.read(_MANIFEST)
                version = msgspec.json.decode(described, type=_Versioned).format_version
                if not 1 <= version <= FORMAT_VERSION:
                    cause = f"the model has format {version}; upgrade arcspan, which reads up to {FORMAT_VERSION}"
                    raise ModelError(cause, source)
                manifest = msgspec.json.decode(described, type=_Manifest)
                model = cls(
                    manifest.about, {name: raw.copy() for name, raw in manifest.stages.items()}, {}, {}, source, version
                )
                for place in archive.namelist():
                    name, _, suffix = place.rpartition(".")
                    if suffix == "npy":
                        model.arrays[name] = _array(archive.read(place))
                    elif suffix == "onnx":
                        model.graphs[name] = archive.read(place)
                return model
        except ArcspanError:
            raise
        except Exception as error:  # The zip's decompressors and NumPy's header reader have errors of their own.
            if place:
                raise ModelError(f"the model is damaged at {place}: {describe(error)}", source) from None
            cause = "cannot be read" if isinstance(error, OSError) else "not an arcspan model, or cut short"
            raise ModelError(f"{cause}: {describe(error)}", source) from None


def _array(data: bytes) -> NDArray[Any]:
    array: NDArray[Any] = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    if array.dtype.kind not in "biuf" or not array.ndim:
        raise ValueError("it is not an array of numbers")
    return array
