"""Changes what a repository has live, after trying each change the way a server will."""

from pathlib import Path

from patentstream_models.errors import ModelFilesError
from patentstream_models.repository import live_versions
from patentstream_models.repository.live_versions import VersionByFolder
from patentstream_models.repository.manifest import MANIFEST, VERSIONS
from patentstream_models.repository.selection import Selection
from patentstream_models.serving.configuration import DEFAULT_TIMEOUT_SECONDS
from patentstream_models.serving.process import Job, ModelProcess


def roll_out(root: Path, versions: list[str], shipped: list[str], encoder_dir: Path | None) -> None:
    """`shipped` names the models that go back to the weights of the release."""
    if (root / MANIFEST).exists() or (root / VERSIONS).exists():
        raise ModelFilesError(f"{root} holds one model. Name the folder given to `train --output`.")
    known, named = live_versions.history(root), live_versions.naming(root, versions)
    if both := sorted(model for model in named if model in shipped):
        raise ModelFilesError(f"{both[0]} cannot be both shipped and version {named[both[0]]}")
    lineups = known or [_before_the_first(root, named)]
    wanted = {k: v for k, v in lineups[-1].items() if k not in shipped} | named
    # The first record also vouches for the versions that merely were current.
    _try(root, set(named) | _changed(lineups[-1] if known else {}, wanted), wanted, encoder_dir)
    _record(root, known, lineups if wanted == lineups[-1] else [*lineups, wanted])


def roll_back(root: Path, encoder_dir: Path | None) -> None:
    known = live_versions.history(root)
    if len(known) < 2:
        raise ModelFilesError(
            f"{root} has no rollout to undo. Give `rollout` a version, or --shipped MODEL."
        )
    _try(root, _changed(known[-1], known[-2]), known[-2], encoder_dir)
    _record(root, known, known[:-1])


def _before_the_first(root: Path, named: VersionByFolder) -> VersionByFolder:
    """`train` has made its version current already. A rollback goes to the one it displaced."""
    before = live_versions.live(root)
    for model, version in named.items():
        if before.get(model) == version:
            stored = [
                live_versions.version_in(folder) for folder in live_versions.stored(root, model)
            ]
            earlier = stored[: stored.index(version)] if version in stored else []
            del before[model]
            if earlier and earlier[-1]:
                before[model] = earlier[-1]
    return before


def _changed(old: VersionByFolder, new: VersionByFolder) -> set[str]:
    return {model for model, _ in old.items() ^ new.items()}


def _try(root: Path, models: set[str], wanted: VersionByFolder, encoder_dir: Path | None) -> None:
    """A model that is left out of `wanted` is the release's own, and needs no trial."""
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


def _record(root: Path, known: list[VersionByFolder], lineups: list[VersionByFolder]) -> None:
    if live_versions.history(root) != known:
        raise ModelFilesError(f"Another rollout changed {root} meanwhile. Look, and try again.")
    live_versions.write_history(root, lineups)
