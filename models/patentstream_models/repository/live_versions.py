"""Which version of each model a repository has live, and had before. Needs no torch.

The first rollout starts a record in the repository. From then on the record alone decides, so
training into a served folder changes nothing that is served.
"""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from patentstream_models.errors import ModelFilesError
from patentstream_models.names import CLASSIFIERS, folder_of
from patentstream_models.repository.atomic_write import replacing
from patentstream_models.repository.manifest import MANIFEST, SHIPPED, VERSIONS

RECORD = "rollouts.json"
KIND_IN_FOLDER = {folder_of(kind): kind for kind in CLASSIFIERS}

VersionByFolder = dict[str, str]
"""From a model's folder name to its version. A model that is left out is the shipped one."""


class _Record(BaseModel):
    lineups: list[VersionByFolder] = Field(min_length=1)


class _Versioned(BaseModel):
    """All that can be expected of a manifest whose format is unknown."""

    version: str


def history(root: Path | None) -> list[VersionByFolder]:
    """Oldest first, and the last is live. Empty until the first rollout."""
    if not root:
        return []
    try:
        return _Record.model_validate_json((root / RECORD).read_text("utf-8-sig")).lineups
    except FileNotFoundError:
        return []
    except (OSError, UnicodeDecodeError, ValidationError) as error:
        raise ModelFilesError(f"{root / RECORD} is not a readable record of rollouts") from error


def write_history(root: Path, lineups: list[VersionByFolder]) -> None:
    with replacing(root / RECORD) as file:
        file.write(_Record(lineups=lineups).model_dump_json(indent=2).encode() + b"\n")


def live(root: Path) -> VersionByFolder:
    """What a server that starts now would load."""
    if lineups := history(root):
        return lineups[-1]
    return {each.name: version for each in root.glob("*") if (version := version_in(each))}


def stored(root: Path, model: str) -> list[Path]:
    """The folder of each version, oldest first."""
    files = list((root / model / VERSIONS).glob(f"*/{MANIFEST}"))
    current = version_in(root / model)
    if not files or (current and current not in {version_in(file.parent) for file in files}):
        files += (root / model).glob(MANIFEST)
    return [file.parent for file in sorted(files, key=lambda file: file.stat().st_mtime_ns)]


def folder_with(root: Path | None, model: str, version: str) -> Path:
    places = [root / model / VERSIONS / version, root / model] if root else []
    for folder in *places, SHIPPED / model:
        if version_in(folder) == version:
            return folder
    raise ModelFilesError(f"{root} has no readable version {version} of {model}")


def naming(root: Path | None, versions: list[str]) -> VersionByFolder:
    """Finds the model that each version belongs to."""
    models = {each.name for place in (root, SHIPPED) if place for each in place.glob("*")}
    lineup: VersionByFolder = {}
    for version in (each.strip().lower() for each in versions):
        if not (model := next((each for each in models if _has(root, each, version)), None)):
            raise ModelFilesError(f"{root or 'This release'} has no version {version}")
        if lineup.setdefault(model, version) != version:
            raise ModelFilesError(f"{lineup[model]} and {version} are both versions of {model}")
    return lineup


def version_in(folder: Path) -> str | None:
    with suppress(OSError, ValidationError):
        return _Versioned.model_validate_json((folder / MANIFEST).read_bytes()).version
    return None


def role_of(model: str) -> str:
    """Its name on Triton: `classifier-accurate` is served as `classifier`."""
    return model.partition("-")[0]


def _has(root: Path | None, model: str, version: str) -> bool:
    with suppress(ModelFilesError):
        return bool(folder_with(root, model, version))
    return False
