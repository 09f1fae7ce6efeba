"""Says which version of each model is live in a repository, and finds each version's folder.

`rollouts.json` names the live versions. Until the first rollout, `train` updates it and running
servers ignore it. From then on only rollouts change it and running servers follow it, so training
never changes what a running server serves.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from patentstream_models.errors import ModelFilesError
from patentstream_models.names import CLASSIFIERS, MODELS, folder_of
from patentstream_models.repository.atomic_write import atomic_write

SHIPPED = Path(__file__).parents[1] / "weights"
MANIFEST, VERSIONS, ROLLOUTS = "manifest.json", "versions", "rollouts.json"
KIND_IN_FOLDER = {folder_of(kind): kind for kind in CLASSIFIERS}
FOLDERS = list(dict.fromkeys([*KIND_IN_FOLDER, *MODELS]))
UNREADABLE = "unreadable"
"""The version of a damaged model. Loading it fails, rather than serving the shipped model."""

VersionByFolder = dict[str, str]
"""From a model's folder name to its version. Where it lists the live versions, a model that it
leaves out is served with the shipped weights."""


class Rollouts(BaseModel):
    model_config = ConfigDict(populate_by_name=True)

    steps: list[VersionByFolder] = Field(alias="lineups", min_length=1)
    """Oldest first. The last is live, and a rollback returns to the one before."""
    rolled_out: bool = True

    @property
    def is_in_use(self) -> bool:
        """False for a folder that has neither a model nor a rollout."""
        return self.rolled_out or bool(self.steps[-1])


class _Versioned(BaseModel):
    """All that can be expected of a manifest whose format is unknown."""

    version: str


def read_rollouts(root: Path) -> Rollouts:
    try:
        rollouts = Rollouts.model_validate_json((root / ROLLOUTS).read_text("utf-8-sig"))
    except FileNotFoundError:
        rollouts = Rollouts(steps=[{}], rolled_out=False)
    except (OSError, UnicodeDecodeError, ValidationError) as error:
        raise ModelFilesError(f"{root / ROLLOUTS} is not a readable record of rollouts") from error
    if not rollouts.rolled_out:
        rollouts.steps[-1] = {
            model: rollouts.steps[-1].get(model) or _unnamed_version(root, model)
            for model in FOLDERS
            if (root / model).exists()
        }
    return rollouts


def _unnamed_version(root: Path, model: str) -> str:
    """For a model that `rollouts.json` does not name: the version in MODEL/, or else its only one.

    Release d4bdb30 kept the live version directly in MODEL/, and the shipped weights lie there too.
    """
    folders = stored(root, model)
    return version_in(folders[0] if len(folders) == 1 else root / model) or UNREADABLE


def rollout_steps(root: Path | None) -> list[VersionByFolder]:
    """The steps that running servers follow, oldest first. Empty until the first rollout."""
    return rollouts.steps if root and (rollouts := read_rollouts(root)).rolled_out else []


def live(root: Path | None) -> VersionByFolder:
    """The versions that a starting server loads. A mistyped folder is an error."""
    if not root:
        return {}
    if not (rollouts := read_rollouts(root)).is_in_use:
        raise ModelFilesError(
            f"{root} holds no models. Name the folder given to `train --output`, "
            "or prepare an empty one with `patentstream rollout`."
        )
    return rollouts.steps[-1]


def make_live_unless_rolled_out(root: Path, model: str, version: str) -> None:
    with locked(root):
        if not (rollouts := read_rollouts(root)).rolled_out:
            known = {name: each for name, each in rollouts.steps[-1].items() if each != UNREADABLE}
            write_steps(root, [known | {model: version}], rolled_out=False)


def write_steps(root: Path, steps: list[VersionByFolder], rolled_out: bool = True) -> None:
    rollouts = Rollouts(steps=steps, rolled_out=rolled_out)
    with atomic_write(root / ROLLOUTS) as file:
        text = rollouts.model_dump_json(indent=2, by_alias=True, exclude_defaults=True)
        file.write(f"{text}\n".encode())


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Keeps two commands that update `rollouts.json` at once from undoing each other's change."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # some network file systems cannot lock a folder
                stack.callback(os.close, descriptor := os.open(root, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def stored(root: Path, model: str) -> list[Path]:
    """The folder of each of a model's versions, oldest first."""
    files = list((root / model / VERSIONS).glob(f"*/{MANIFEST}"))
    top_level = version_in(root / model)
    if not files or (top_level and top_level not in {version_in(file.parent) for file in files}):
        files += (root / model).glob(MANIFEST)
    return [file.parent for file in sorted(files, key=lambda file: file.stat().st_mtime_ns)]


def folder_with(root: Path | None, model: str, version: str) -> Path:
    if root and version == UNREADABLE:
        if len(stored(root, model)) > 1:
            raise ModelFilesError(
                f"{root} has several versions of {model}, and none is live. "
                f"List them with `patentstream versions {root}`, and choose one with --use."
            )
        return root / model  # whoever reads it learns what is wrong with it
    if not (folder := search(root, model, version)):
        raise ModelFilesError(f"{root} has no readable version {version} of {model}")
    return folder


def by_folder(root: Path | None, versions: list[str]) -> VersionByFolder:
    """Finds the model that each version belongs to."""
    named: VersionByFolder = {}
    for version in (each.strip().lower() for each in versions):
        if not (model := next((each for each in FOLDERS if search(root, each, version)), None)):
            raise ModelFilesError(f"{root or 'This release'} has no version {version}")
        if named.setdefault(model, version) != version:
            raise ModelFilesError(f"{named[model]} and {version} are both versions of {model}")
    return named


def version_in(folder: Path) -> str | None:
    with suppress(OSError, ValidationError):
        return _Versioned.model_validate_json((folder / MANIFEST).read_bytes()).version
    return None


def model_of_folder(folder: str) -> str:
    """A folder's model name on Triton: `classifier-accurate` is served as `classifier`."""
    return folder.partition("-")[0]


def search(root: Path | None, model: str, version: str) -> Path | None:
    """The folder of this version, in `root` or else among the shipped weights."""
    places = [root / model / VERSIONS / version, root / model] if root else []
    return next((each for each in (*places, SHIPPED / model) if version_in(each) == version), None)
