"""Copies triton_repo, the folder for Triton's --model-repository, and fits it to the settings.

triton_repo can be served as it is. This copy leaves out the networks that run inside `enrich`, each
of which would cost an idle process, and has the number of `enrich` instances that was asked for.

    python -m patentstream_models.serving.copy_triton_repo FOLDER
"""

import shutil
import sys
from pathlib import Path

from pydantic import ValidationError

from patentstream_models.enrich.parsing import describe_faults
from patentstream_models.names import MODELS
from patentstream_models.serving import ENRICH
from patentstream_models.serving.configuration import ServerSettings

_PACKAGES = Path(__file__).resolve().parents[2]
_INSTALLED = _PACKAGES / "patentstream" / "bundled" / "triton_repo"
TRITON_REPO = _INSTALLED if _INSTALLED.is_dir() else _PACKAGES.parent / "triton_repo"


def write_repository(folder: Path, configuration: ServerSettings) -> None:
    """Replaces the models that an earlier call wrote there."""
    for name in ENRICH, *MODELS:
        shutil.rmtree(folder / name, ignore_errors=True)
    for name in ENRICH, *configuration.separate_networks():
        config = (TRITON_REPO / name / "config.pbtxt").read_text()
        if name == ENRICH:
            config = config.replace("count: 1", f"count: {configuration.enrich_instances}")
        (folder / name / "1").mkdir(parents=True)
        (folder / name / "config.pbtxt").write_text(config)
        shutil.copyfile(TRITON_REPO / name / "1" / "model.py", folder / name / "1" / "model.py")


def main(arguments: list[str]) -> None:
    if len(arguments) != 1 or arguments[0].startswith("-"):
        sys.exit("Usage: python -m patentstream_models.serving.copy_triton_repo FOLDER")
    if (folder := Path(arguments[0])).resolve() == TRITON_REPO:
        sys.exit(f"{folder} is the original. Name a folder for the copy.")
    try:
        write_repository(folder, ServerSettings.from_environment())
    except ValidationError as error:
        sys.exit(f"Bad setting: {describe_faults(error)}")


if __name__ == "__main__":
    main(sys.argv[1:])
