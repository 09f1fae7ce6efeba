"""Which models to load."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from patentstream_models.classifier.kinds import ClassifierName


class Selection(BaseModel):
    """The fields are the settings of the same names."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    models_dir: Path | None = None
    classifier: ClassifierName | None = None
    encoder_dir: Path | None = None


DEFAULTS = Selection()
