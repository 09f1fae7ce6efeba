"""The manifest of a stored model."""

from contextlib import suppress
from datetime import date
from pathlib import Path

from pydantic import BaseModel, ValidationError

from patentstream_models.drift.reference import DriftReference
from patentstream_models.repository.live_versions import FOLDERS, MANIFEST, search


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
    reference: DriftReference | None = None
    """What drift is measured against. Not part of the version, so it can be replaced."""

    def to_json(self) -> str:
        return self.model_dump_json(indent=2, exclude_defaults=True)


def name_of_file(path: str) -> str:
    """A data file is named with its folder, since many files are called train.jsonl."""
    return "/".join(Path(path).parts[-2:])


def find_reference(version: str, root: Path | None) -> DriftReference | None:
    """Not cached, so that a new reference needs no restart."""
    for folder in filter(None, (search(root, model, version) for model in FOLDERS)):
        with suppress(OSError, ValidationError):
            return Manifest.model_validate_json((folder / MANIFEST).read_bytes()).reference
    return None
