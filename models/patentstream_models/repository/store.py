"""Saves and loads trained models: a safetensors file each, and a manifest with its checksum.

A repository keeps each version in `MODEL/versions/VERSION/`. `live_versions` says which is live.
"""

import hashlib
import json
import os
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
from patentstream_models.repository import live_versions
from patentstream_models.repository.atomic_write import atomic_write
from patentstream_models.repository.live_versions import (
    MANIFEST,
    SHIPPED,
    VERSIONS,
    VersionByFolder,
)
from patentstream_models.repository.manifest import DataFile, EncoderOrigin, Manifest

FORMAT_VERSION = 2
# This shipped claim-type model, which users hold copies of, is marked as format 1 but has format 2.
_MARKED_AS_FORMAT_1 = "0d56d906cd60"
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
    """Stores a version, and makes it live unless the repository has had a rollout."""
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
    try:
        _read(root / model / VERSIONS / manifest.version)  # keeps the reference that it may have
    except ModelFilesError:
        _write(root, manifest, content)
    _make_live(root, manifest)
    return manifest


def use(root: Path, model: str, version: str) -> None:
    """Checks a stored version, and makes it live unless the repository has had a rollout."""
    _make_live(root, _read(live_versions.folder_with(root, model, version))[0])


def set_reference(source: Path, root: Path, reference: DriftReference) -> Manifest:
    """Like `save`, for the version in the folder `source` with a new drift reference."""
    manifest, content = _read(source)
    manifest.reference = reference
    _write(root, manifest, content)
    _make_live(root, manifest)
    return manifest


def versions(root: Path, model: str) -> list[Manifest]:
    """Oldest first."""
    return [_manifest(folder) for folder in live_versions.stored(root, model)]


def has_own(model: str, root: Path | None, pinned: VersionByFolder | None = None) -> bool:
    """Whether `find` gives a version that was chosen, rather than the shipped default."""
    if pinned is None and root:
        pinned = live_versions.read_rollouts(root).steps[-1]
    return model in (pinned or {})


def find(model: str, root: Path | None = None, pinned: VersionByFolder | None = None) -> Path:
    """The folder of the model's live version, or of that in `pinned`, or else the shipped one."""
    version = (live_versions.live(root) if pinned is None else pinned).get(model)
    return SHIPPED / model if version is None else live_versions.folder_with(root, model, version)


def load(model: str, root: Path | None = None, pinned: VersionByFolder | None = None) -> Weights:
    folder = find(model, root, pinned)
    manifest, content = _read(folder)
    formats = (1, FORMAT_VERSION) if manifest.version == _MARKED_AS_FORMAT_1 else (FORMAT_VERSION,)
    if manifest.model != model or manifest.format_version not in formats:
        raise ModelFilesError(
            f"{folder} holds {manifest.model} in format {manifest.format_version}, "
            f"and this release reads {model} in format {FORMAT_VERSION}. "
            "Train it again with this release."
        )
    tensors = safetensors.numpy.load(content)
    config = json.loads(tensors.pop(_CONFIG_TENSOR).tobytes())
    return Weights(tensors, config, manifest.version, manifest.encoder)


def _is_shipped(root: Path) -> bool:
    """The shipped weights have one version of each model, since git keeps the earlier ones."""
    return root.resolve() == SHIPPED.resolve()


def _make_live(root: Path, manifest: Manifest) -> None:
    if not _is_shipped(root):
        live_versions.make_live_unless_rolled_out(root, manifest.model, manifest.version)


def _write(root: Path, manifest: Manifest, content: bytes) -> None:
    folder, copies = root / manifest.model, []
    if not _is_shipped(root):
        folder = folder / VERSIONS / manifest.version
        stored = live_versions.stored(root, manifest.model)
        copies = [each for each in stored if live_versions.version_in(each) == manifest.version]
    first_written = (copies[0] / MANIFEST).stat() if copies else None
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in (_WEIGHTS, content), (MANIFEST, manifest.to_json().encode() + b"\n"):
        with atomic_write(folder / name) as file:
            file.write(data)
    if first_written:  # this time orders the versions
        os.utime(folder / MANIFEST, ns=(first_written.st_atime_ns, first_written.st_mtime_ns))


def _read(folder: Path) -> tuple[Manifest, bytes]:
    manifest = _manifest(folder)
    try:
        content = (folder / _WEIGHTS).read_bytes()
    except OSError as error:
        raise _unreadable(folder, error) from error
    if hashlib.sha256(content).hexdigest() != manifest.sha256:
        raise ModelFilesError(f"the weights in {folder} do not match their manifest's checksum")
    return manifest, content


def _manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError) as error:
        raise _unreadable(folder, error) from error


def _unreadable(folder: Path, error: Exception) -> ModelFilesError:
    return ModelFilesError(f"{folder} does not hold a readable model: {error}")
