"""The settings of a Triton server, and what follows from them on this machine."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, PositiveFloat, PositiveInt

from patentstream_models.names import CPU, MODELS
from patentstream_models.networks.devices import has_gpu
from patentstream_models.repository import live_versions
from patentstream_models.repository.selection import SELECTING_SETTINGS, Selection
from patentstream_models.serving.backend.settings import BackendSettings

DEFAULT_TIMEOUT_SECONDS = 15.0


def _items(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _network_names(text: str) -> str:
    names = _items(text.lower())
    if names not in (["all"], ["none"]) and not (names and set(names) <= set(MODELS)):
        raise ValueError(f"must be all, none, or some of {', '.join(MODELS)}")
    return ",".join(names)


NetworkNames = Annotated[str, AfterValidator(_network_names)]


class ServerSettings(BaseModel):
    """Each field except `selection` is the setting of the same name."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    selection: Selection = Selection()
    candidate: str | None = None
    model_timeout_seconds: PositiveFloat = DEFAULT_TIMEOUT_SECONDS
    triton_networks: NetworkNames | None = None
    enrich_instances: PositiveInt = 1

    @classmethod
    def from_environment(cls) -> Self:
        found = {name: os.environ.get(f"PATENTSTREAM_{name.upper()}") for name in SERVER_SETTINGS}
        return cls.from_settings(found)

    @classmethod
    def from_settings(cls, settings: Mapping[str, object]) -> Self:
        given = {name: value for name, value in settings.items() if value}
        return cls.model_validate(given | {"selection": given})

    def for_backend(self) -> BackendSettings:
        """Folders become absolute, since tritonserver may be started somewhere else."""
        folders = {name: each.absolute() for name, each in self.selection if isinstance(each, Path)}
        candidates = _items(self.candidate or "")
        return BackendSettings(
            python=sys.executable,
            selection=self.selection.model_copy(update=folders),
            candidates=live_versions.by_folder(self.selection.models_dir, candidates),
            timeout_seconds=self.model_timeout_seconds,
            separate_networks=self.separate_networks(),
            uses_gpu=self.uses_gpu(),
        )

    def uses_gpu(self) -> bool:
        return self.selection.device != CPU if self.selection.device else has_gpu()

    def separate_networks(self) -> tuple[str, ...]:
        """The networks that run as Triton models of their own, and not inside `enrich`."""
        names = _items(self.triton_networks or ("all" if self.uses_gpu() else "none"))
        return tuple(each for each in MODELS if each in names or names == ["all"])


SERVER_SETTINGS = SELECTING_SETTINGS | set(ServerSettings.model_fields) - {"selection"}
