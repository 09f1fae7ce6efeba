"""A trained model on disk: one safetensors file, and a manifest that vouches for it.

A repository has a folder for each model, with the current version in it and all under `versions`.
Once it has had a rollout, its record says which of those is current: see `lineup`.
"""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import ValidationError

from patentstream_models.drift.reference import DriftReference
from patentstream_models.errors import ModelFilesError
from patentstream_models.repository.atomic_write import replacing
from patentstream_models.repository.live_versions import (
    VersionByFolder,
    folder_with,
    history,
    stored,
)
from patentstream_models.repository.manifest import (
    MANIFEST,
    SHIPPED,
    VERSIONS,
    DataFile,
    EncoderOrigin,
    Manifest,
)

FORMAT_VERSION = 2
_CONFIG_TENSOR = "config.json"
_WEIGHTS = "weights.safetensors"
_VERSION_CHARS = 12


@dataclass
class Weights:
    tensors: dict[str, NDArray[Any]]
    config: dict[str, Any] = field(default_factory=dict)
    """Vocabulary, labels and the like. In the weights file, so that one checksum covers both."""
    version: str = "unsaved"
    encoder: EncoderOrigin | None = None


def save(
    root: Path, model: str, weights: Weights, data: list[DataFile], metrics: dict[str, float]
) -> Manifest:
    config = np.frombuffer(json.dumps(weights.config).encode(), np.uint8)
    tensors = {name: np.asarray(each, order="C") for name, each in weights.tensors.items()}
    content = safetensors.numpy.save({**tensors, _CONFIG_TENSOR: config})
    checksum = hashlib.sha256(content).hexdigest()
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        model=model,
        version=checksum[:_VERSION_CHARS],
        trained_on=date.today(),
        sha256=checksum,
        encoder=weights.encoder,
        data=data,
        metrics={name: round(figure, 4) for name, figure in metrics.items()},
    )
    _make_current(root / model, manifest, content)
    return manifest


def use(root: Path, model: str, version: str) -> None:
    """Makes a version that `save` has kept the current one."""
    _make_current(root / model, *_read(root / model / VERSIONS / version))


def set_reference(source: Path, root: Path, reference: DriftReference) -> Manifest:
    """Stores the model in the folder `source` in `root`, with a new reference and its version."""
    manifest, content = _read(source)
    manifest.reference = reference
    _make_current(root / manifest.model, manifest, content)
    kept = root / manifest.model / VERSIONS / manifest.version / MANIFEST
    if kept.exists():
        written = kept.stat()
        _write(kept.parent, manifest, content)
        os.utime(kept, ns=(written.st_atime_ns, written.st_mtime_ns))  # which orders `versions`
    return manifest


def versions(root: Path, model: str) -> list[Manifest]:
    """Oldest first."""
    return [_manifest(folder) for folder in stored(root, model)]


def models_in(root: Path) -> list[str]:
    manifests = *root.glob(f"*/{MANIFEST}"), *root.glob(f"*/{VERSIONS}/*/{MANIFEST}")
    models = sorted({file.relative_to(root).parts[0] for file in manifests})
    if not models and not history(root):
        raise ModelFilesError(
            f"{root} holds no models. Name the folder given to `train --output`, "
            "or prepare an empty one with `patentstream rollout`."
        )
    return models


def has_own(model: str, root: Path | None, lineup: VersionByFolder | None = None) -> bool:
    if (lineup := _pinned(root, lineup)) is not None:
        return model in lineup
    return bool(root and (root / model).exists())


def find(model: str, root: Path | None = None, lineup: VersionByFolder | None = None) -> Path:
    """The folder of the model's current version in `root`, or the shipped one where it has none."""
    if (lineup := _pinned(root, lineup)) is not None:
        return folder_with(root, model, lineup[model]) if model in lineup else SHIPPED / model
    return root / model if root and models_in(root) and (root / model).exists() else SHIPPED / model


def load(model: str, root: Path | None = None, lineup: VersionByFolder | None = None) -> Weights:
    folder = find(model, root, lineup)
    manifest, content = _read(folder)
    # The shipped claim model is marked as format 1, and is laid out as format 2 is.
    oldest = 1 if model == "claim_type" else FORMAT_VERSION
    if manifest.model != model or not oldest <= manifest.format_version <= FORMAT_VERSION:
        raise ModelFilesError(
            f"{folder} holds {manifest.model} in format {manifest.format_version}, "
            f"and this release reads {model} in format {FORMAT_VERSION}. "
            "Train it again with this release."
        )
    tensors = safetensors.numpy.load(content)
    config = json.loads(tensors.pop(_CONFIG_TENSOR).tobytes())
    return Weights(tensors, config, manifest.version, manifest.encoder)


def _pinned(root: Path | None, lineup: VersionByFolder | None) -> VersionByFolder | None:
    return next(reversed(history(root)), None) if lineup is None else lineup


def _make_current(folder: Path, manifest: Manifest, content: bytes) -> None:
    """After the first rollout it only keeps the version, for a rollout to make current."""
    if folder.parent.resolve() != SHIPPED.resolve():  # whose history is in git
        kept = [(manifest, content)]
        with suppress(ModelFilesError):  # there is none yet, or none worth keeping
            kept.insert(0, _read(folder))
        for each, weights in kept:
            if not (folder / VERSIONS / each.version / MANIFEST).exists():
                _write(folder / VERSIONS / each.version, each, weights)
    if not history(folder.parent):
        _write(folder, manifest, content)


def _write(folder: Path, manifest: Manifest, content: bytes) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in (_WEIGHTS, content), (MANIFEST, manifest.to_json().encode() + b"\n"):
        with replacing(folder / name) as file:
            file.write(data)


def _read(folder: Path) -> tuple[Manifest, bytes]:
    manifest = _manifest(folder)
    try:
        content = (folder / _WEIGHTS).read_bytes()
    except OSError as error:
        raise _unreadable(folder, error) from error
    checksum = hashlib.sha256(content).hexdigest()
    # Two files cannot be replaced at once. In between, the new weights' manifest is the kept one.
    kept = folder / VERSIONS / checksum[:_VERSION_CHARS]
    if checksum != manifest.sha256 and kept.exists():
        manifest = _manifest(kept)
    if checksum != manifest.sha256:
        raise ModelFilesError(f"the weights in {folder} do not match their manifest's checksum")
    return manifest, content


def _manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError) as error:
        raise _unreadable(folder, error) from error


def _unreadable(folder: Path, error: Exception) -> ModelFilesError:
    return ModelFilesError(f"{folder} does not hold a readable model: {error}")
