"""Rollouts and rollbacks. Each version is first loaded and checked as a server would do it."""

from pathlib import Path

from patentstream_models.errors import ModelFilesError
from patentstream_models.repository import live_versions
from patentstream_models.repository.live_versions import (
    MANIFEST,
    UNREADABLE,
    VERSIONS,
    VersionByFolder,
)
from patentstream_models.repository.selection import Selection
from patentstream_models.serving.configuration import DEFAULT_TIMEOUT_SECONDS
from patentstream_models.serving.process import Job, ModelProcess


def roll_out(root: Path, versions: list[str], shipped: list[str], encoder_dir: Path | None) -> None:
    """`shipped` names the models that go back to the weights of the release."""
    if (root / MANIFEST).exists() or (root / VERSIONS).exists():
        raise ModelFilesError(f"{root} holds one model. Name the folder given to `train --output`.")
    recorded, named = live_versions.rollout_steps(root), live_versions.by_folder(root, versions)
    if both := sorted(model for model in named if model in shipped):
        raise ModelFilesError(f"{both[0]} cannot be both shipped and version {named[both[0]]}")
    steps = recorded or [_step_before_first_rollout(root, named, shipped)]
    wanted = {k: v for k, v in steps[-1].items() if k not in shipped} | named
    # A first rollout checks every version, since no rollout has checked those that `train` chose.
    _check(
        root, set(named) | _changed(recorded[-1] if recorded else {}, wanted), wanted, encoder_dir
    )
    _replace_steps(root, recorded, steps if wanted == steps[-1] else [*steps, wanted])


def roll_back(root: Path, encoder_dir: Path | None) -> None:
    recorded = live_versions.rollout_steps(root)
    if len(recorded) < 2:
        raise ModelFilesError(
            f"{root} has no rollout to undo. Give `rollout` a version, or --shipped MODEL."
        )
    _check(root, _changed(recorded[-1], recorded[-2]), recorded[-2], encoder_dir)
    _replace_steps(root, recorded, recorded[:-1])


def _step_before_first_rollout(
    root: Path, named: VersionByFolder, shipped: list[str]
) -> VersionByFolder:
    """Where `train` has made a named version live already, a rollback goes to the one before it."""
    before = live_versions.read_rollouts(root).steps[-1]
    for model, version in named.items():
        if before.get(model) == version:
            stored = list(map(live_versions.version_in, live_versions.stored(root, model)))
            earlier = stored[: stored.index(version)] if version in stored else []
            del before[model]
            if earlier and earlier[-1]:
                before[model] = earlier[-1]
    # A damaged model that this rollout does not replace stays in, so that the check refuses it.
    replaced = {*named, *shipped}
    return {k: v for k, v in before.items() if v != UNREADABLE or k not in replaced}


def _changed(old: VersionByFolder, new: VersionByFolder) -> set[str]:
    return {model for model, _ in old.items() ^ new.items()}


def _check(root: Path, models: set[str], wanted: VersionByFolder, encoder_dir: Path | None) -> None:
    """A model that is left out of `wanted` is the shipped one, and needs no check."""
    for model in sorted(models & set(wanted)):
        selection = Selection(
            models_dir=root,
            classifier=live_versions.KIND_IN_FOLDER.get(model, "fast"),
            encoder_dir=encoder_dir,
            pinned_versions={model: wanted[model]},
        )
        try:
            ModelProcess(Job(selection, DEFAULT_TIMEOUT_SECONDS)).close()
        except ModelFilesError as error:
            raise ModelFilesError(
                f"{model} {wanted[model]} is refused, and nothing has changed: {error}"
            ) from None


def _replace_steps(root: Path, old: list[VersionByFolder], new: list[VersionByFolder]) -> None:
    with live_versions.locked(root):
        if live_versions.rollout_steps(root) != old:
            raise ModelFilesError(f"Another rollout changed {root} meanwhile. Look, and try again.")
        live_versions.write_steps(root, new)
