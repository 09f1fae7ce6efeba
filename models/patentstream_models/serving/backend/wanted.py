"""Which versions a server should serve: the live ones of its repository, and its candidates."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from patentstream_models.errors import ModelFilesError
from patentstream_models.repository import live_versions
from patentstream_models.repository.live_versions import (
    KIND_IN_FOLDER,
    VersionByFolder,
    model_of_folder,
)
from patentstream_models.repository.selection import Selection
from patentstream_models.serving.process import ModelProcess

ByModel = dict[str, VersionByFolder]
"""For each model, its versions by folder. The classifier has a folder for each of its kinds."""

Load = Callable[[Selection], ModelProcess]


class Started(NamedTuple):
    process: ModelProcess
    served: ByModel
    refused: dict[str, tuple[VersionByFolder, ModelFilesError]]
    """The live entries of the models that had to fall back, with the reason."""


class WantedVersions:
    def __init__(
        self, selection: Selection, candidates: VersionByFolder, models: Sequence[str]
    ) -> None:
        """`candidates` are served whatever the repository has live, and whatever their kind."""
        kinds = [kind for folder, kind in KIND_IN_FOLDER.items() if folder in candidates]
        if kinds and selection.classifier not in kinds:
            selection = selection.model_copy(update={"classifier": kinds[0]})
        self._selection = selection
        self._candidates = candidates
        self._models = models

    def now(self) -> ByModel | None:
        """None until the first rollout. Before that, a server keeps what it started with."""
        steps = live_versions.rollout_steps(self._selection.models_dir)
        return self._by_model(steps[-1]) if steps else None

    def selection_of(self, entries: ByModel) -> Selection:
        whole = {folder: version for each in entries.values() for folder, version in each.items()}
        return self._selection.model_copy(update={"pinned_versions": whole})

    def start(self, load: Load) -> Started:
        """A model that fails to load falls back to an earlier step, as on the running replicas."""
        root = self._selection.models_dir
        recorded = live_versions.rollout_steps(root) or [live_versions.live(root)]
        steps = list(map(self._by_model, reversed(recorded)))
        choices = {name: _distinct(step[name] for step in steps) for name in self._models}
        refused: dict[str, tuple[VersionByFolder, ModelFilesError]] = {}
        while True:
            entries = {name: each[0] for name, each in choices.items()}
            try:
                return Started(load(self.selection_of(entries)), entries, refused)
            except ModelFilesError as error:
                suspects = list(choices)  # a crash names no model
                if error.model in choices:
                    suspects = [error.model]
                    _, error = refused.setdefault(error.model, (entries[error.model], error))
                if not (can_go_back := [name for name in suspects if len(choices[name]) > 1]):
                    raise error from None
                for name in can_go_back:
                    del choices[name][0]

    def _by_model(self, whole: VersionByFolder) -> ByModel:
        entries = (whole | self._candidates).items()
        return {
            name: {
                folder: version for folder, version in entries if model_of_folder(folder) == name
            }
            for name in self._models
        }


def _distinct(entries: Iterable[VersionByFolder]) -> list[VersionByFolder]:
    return list({frozenset(each.items()): each for each in entries}.values())
