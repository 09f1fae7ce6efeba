"""Versions of the value model, sound and not, made from the shipped one without training."""

import json

import numpy as np

from patentstream_models.repository import live_versions, store


def save(root, number, model="value"):
    """A tiny version that can be stored and loaded, but not served."""
    return store.save(root, model, store.Weights({"a": np.array([number])}), [], {}).version


def new_version(root, mark, model="value"):
    weights = store.load(model)
    weights.config["mark"] = mark
    return store.save(root, model, weights, [], {}).version


def with_wrong_checksum(root):
    version = new_version(root, "checksum")
    with (live_versions.folder_with(root, "value", version) / "weights.safetensors").open(
        "ab"
    ) as file:
        file.write(b"\0")
    return version


def of_unknown_format(root):
    version = new_version(root, "format")
    manifest = live_versions.folder_with(root, "value", version) / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    return version


def failing_the_canaries(root):
    weights = store.load("value")
    for name, tensor in weights.tensors.items():
        if tensor.dtype.kind == "f":
            weights.tensors[name] = np.full_like(tensor, np.nan)
    return store.save(root, "value", weights, [], {}).version


def force(root, version, **others):
    """Records a rollout untried, as when the weights are damaged on their way to a server."""
    live_versions.write_steps(
        root, [*live_versions.rollout_steps(root), {"value": version} | others]
    )
