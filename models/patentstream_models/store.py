"""A trained model on disk: one safetensors file, and a manifest that vouches for it."""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError

from patentstream_models.errors import ModelFilesError

SHIPPED = Path(__file__).parent / "weights"
FORMAT_VERSION = 2
_CONFIG_TENSOR = "config.json"


class DataFile(BaseModel):
    name: str
    rows: int


class EncoderOrigin(BaseModel):
    """A pretrained encoder that the weights build on, and do not include."""

    name: str
    revision: str | None
    """Its commit on Hugging Face, or None if it came from a folder."""
    sha256: dict[str, str]


class Manifest(BaseModel):
    format_version: int
    model: str
    version: str
    trained_on: date
    sha256: str
    encoder: EncoderOrigin | None = None
    data: list[DataFile]
    metrics: dict[str, float]
    """Measured on validation rows that were held out of `data`."""

    def to_json(self) -> str:
        return self.model_dump_json(indent=2, exclude_defaults=True)


@dataclass
class Weights:
    tensors: dict[str, torch.Tensor]
    config: dict[str, Any] = field(default_factory=dict)
    """Vocabulary, labels and the like. In the weights file, so that one checksum covers both."""
    version: str = "unsaved"
    encoder: EncoderOrigin | None = None


def save(
    root: Path, model: str, weights: Weights, data: list[DataFile], metrics: dict[str, float]
) -> Manifest:
    config = torch.frombuffer(bytearray(json.dumps(weights.config).encode()), dtype=torch.uint8)
    content = safetensors.torch.save({**weights.tensors, _CONFIG_TENSOR: config})
    checksum = hashlib.sha256(content).hexdigest()
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        model=model,
        version=checksum[:12],
        trained_on=date.today(),
        sha256=checksum,
        encoder=weights.encoder,
        data=data,
        metrics={name: round(figure, 4) for name, figure in metrics.items()},
    )
    folder = root / model
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "weights.safetensors").write_bytes(content)
    (folder / "manifest.json").write_bytes(manifest.to_json().encode() + b"\n")
    return manifest


def find(model: str, root: Path | None = None) -> Path:
    """The model's folder in `root`, or the shipped one where `root` has none of that name."""
    if root and not any(root.glob("*/manifest.json")):
        raise ModelFilesError(f"{root} holds no models. Name the folder given to `train --output`.")
    return root / model if root and (root / model).exists() else SHIPPED / model


def load(model: str, root: Path | None = None) -> Weights:
    folder = find(model, root)
    try:
        manifest = Manifest.model_validate_json((folder / "manifest.json").read_bytes())
        content = (folder / "weights.safetensors").read_bytes()
    except (OSError, ValidationError) as error:
        raise ModelFilesError(f"{folder} does not hold a readable model: {error}") from error
    if manifest.model != model or not 1 <= manifest.format_version <= FORMAT_VERSION:
        raise ModelFilesError(
            f"{folder} holds {manifest.model} in format {manifest.format_version}, "
            f"not {model} in format {FORMAT_VERSION} or earlier"
        )
    if hashlib.sha256(content).hexdigest() != manifest.sha256:
        raise ModelFilesError(f"the weights in {folder} do not match their manifest's checksum")
    tensors = safetensors.torch.load(content)
    config = json.loads(tensors.pop(_CONFIG_TENSOR).numpy().tobytes())
    return Weights(tensors, config, manifest.version, manifest.encoder)
