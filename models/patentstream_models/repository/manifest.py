"""The manifest of a stored model. Triton's backend reads it without loading the model."""

from contextlib import suppress
from datetime import date
from pathlib import Path

from pydantic import BaseModel, ValidationError

from patentstream_models.drift.reference import DriftReference

SHIPPED = Path(__file__).parents[1] / "weights"
MANIFEST, VERSIONS = "manifest.json", "versions"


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
    """Searches `root`, then the shipped weights. Not cached, so a new one needs no restart."""
    # Where a version has a copy in both places, a new reference is written to the first only.
    patterns = f"*/{VERSIONS}/*/{MANIFEST}", f"*/{MANIFEST}"
    folders = [root, SHIPPED] if root else [SHIPPED]
    for file in (file for folder in folders for each in patterns for file in folder.glob(each)):
        with suppress(OSError, ValidationError):  # a damaged manifest must not hide the others
            if (manifest := Manifest.model_validate_json(file.read_bytes())).version == version:
                return manifest.reference
    return None
