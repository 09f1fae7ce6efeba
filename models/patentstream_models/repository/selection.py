"""Which models to load, and on which device."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

from patentstream_models.names import ClassifierName


def _device(name: str) -> str:
    if not re.fullmatch(r"cpu|cuda(:[1-9]?[0-9])?", name := name.strip().lower()):
        raise ValueError("must be cpu, cuda, or a GPU's number as in cuda:1")
    return name


DeviceName = Annotated[str, AfterValidator(_device)]


class Selection(BaseModel):
    """Each field except `pinned_versions` is the setting of the same name."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    models_dir: Path | None = None
    classifier: ClassifierName | None = None
    encoder_dir: Path | None = None
    device: DeviceName | None = None
    pinned_versions: dict[str, str] | None = None
    """Versions by folder name, to load instead of those that are live in `models_dir`."""


DEFAULTS = Selection()
SELECTING_SETTINGS = set(Selection.model_fields) - {"pinned_versions"}
