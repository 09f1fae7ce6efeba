"""Makes the folder for Triton's --model-repository from triton_repo and the settings.

The copy leaves out the networks that run inside `enrich`, each of which would cost an idle process.
It links to this package and names this Python, because Triton's own Python has neither.

    python -m patentstream_models.serving.copy_triton_repo FOLDER
"""

import shutil
import sys
from pathlib import Path

from pydantic import ValidationError

from patentstream_models.enrich.parsing import describe_faults
from patentstream_models.errors import ModelFilesError, PatentstreamError
from patentstream_models.names import MODELS
from patentstream_models.serving import ENRICH
from patentstream_models.serving.backend.settings import SETTINGS_FILE
from patentstream_models.serving.configuration import ServerSettings

_PACKAGE = Path(__file__).resolve().parents[1]
_INSTALLED = _PACKAGE.parent / "patentstream" / "bundled" / "triton_repo"
TRITON_REPO = _INSTALLED if _INSTALLED.is_dir() else _PACKAGE.parents[1] / "triton_repo"


def write_repository(folder: Path, configuration: ServerSettings) -> None:
    """Replaces the models that an earlier call wrote there."""
    settings = configuration.for_backend()
    # A folder of trained models has subfolders of the same names.
    for each in (folder / name for name in (ENRICH, *MODELS)):
        if each.exists() and not (each / "config.pbtxt").exists():
            raise ModelFilesError(f"{each} is not Triton's, and would be lost. Name a new folder.")
    for name in ENRICH, *MODELS:
        shutil.rmtree(folder / name, ignore_errors=True)
    for name in ENRICH, *settings.separate_networks:
        config = (TRITON_REPO / name / "config.pbtxt").read_text()
        if name == ENRICH:
            config = config.replace("count: 1", f"count: {configuration.enrich_instances}")
        (version := folder / name / "1").mkdir(parents=True)
        (folder / name / "config.pbtxt").write_text(config)
        shutil.copyfile(TRITON_REPO / name / "1" / "model.py", version / "model.py")
        (version / SETTINGS_FILE).write_text(settings.model_dump_json(indent=2), encoding="utf-8")
        (version / _PACKAGE.name).symlink_to(_PACKAGE)  # Triton puts this folder on sys.path


def main(arguments: list[str]) -> None:
    if len(arguments) != 1 or arguments[0].startswith("-"):
        sys.exit("Usage: python -m patentstream_models.serving.copy_triton_repo FOLDER")
    if (folder := Path(arguments[0])).resolve() == TRITON_REPO:
        sys.exit(f"{folder} is the original. Name a folder for the copy.")
    try:
        write_repository(folder, ServerSettings.from_environment())
    except ValidationError as error:
        sys.exit(f"Bad setting: {describe_faults(error)}")
    except (OSError, PatentstreamError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
