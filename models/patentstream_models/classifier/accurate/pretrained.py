"""Finds a pretrained BERT encoder, in a folder or on Hugging Face."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from patentstream_models.errors import ModelFilesError
from patentstream_models.repository.manifest import EncoderOrigin

_FILES = ("config.json", "tokenizer.json", "model.safetensors")


@dataclass(frozen=True)
class Pretrained:
    origin: EncoderOrigin
    config: dict[str, Any]
    tokenizer: Tokenizer
    weights: Path
    """The safetensors file. A process that only tokenises never loads it."""


def find_pretrained(name_or_folder: str) -> Pretrained:
    """The encoder for a new training run, from a folder or by its name on Hugging Face."""
    if Path(name_or_folder).is_dir():
        folder = Path(name_or_folder).resolve()
        return _read(folder, EncoderOrigin(name=folder.name, revision=None, sha256={}))
    folder = _download(name_or_folder, None)
    return _read(folder, EncoderOrigin(name=name_or_folder, revision=folder.name, sha256={}))


def load_pretrained(origin: EncoderOrigin, folder: Path | None) -> Pretrained:
    """The encoder that was trained on, verified by checksum: LoRA weights fit no other."""
    if not folder and not origin.revision:
        raise ModelFilesError(
            f"the classifier was trained on the encoder in a folder called {origin.name}. "
            "Name that folder in the setting encoder_dir."
        )
    return _read(folder or _download(origin.name, origin.revision), origin)


def _download(name: str, revision: str | None) -> Path:
    """Makes no request if this revision is already in the cache."""
    try:
        paths = [hf_hub_download(name, file, revision=revision) for file in _FILES]
    except Exception as error:  # the hub's errors and its HTTP library's share no other base
        raise ModelFilesError(
            f"the encoder {name} could not be fetched from Hugging Face ({type(error).__name__}). "
            f"Put its {', '.join(_FILES)} in a folder and name that in the setting encoder_dir, "
            "or choose the classifier `fast`."
        ) from error
    return Path(paths[-1]).parent


def _read(folder: Path, origin: EncoderOrigin) -> Pretrained:
    if missing := [file for file in _FILES if not (folder / file).is_file()]:
        raise ModelFilesError(f"{folder} is not an encoder's folder: it lacks {', '.join(missing)}")
    found = {file: _sha256(folder / file) for file in _FILES}
    for file, expected in origin.sha256.items():
        if found[file] != expected:
            raise ModelFilesError(
                f"{folder / file} does not match the checksum of {origin.name} "
                "in the classifier's manifest"
            )
    config = json.loads((folder / "config.json").read_bytes())
    if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
        raise ModelFilesError(f"{origin.name} is not a BERT encoder, the one kind supported")
    tokenizer = Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())
    tokenizer.no_padding()
    origin = origin.model_copy(update={"sha256": found})
    return Pretrained(origin, config, tokenizer, folder / "model.safetensors")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
