"""What the backend is told. `copy_triton_repo` writes it beside each model's model.py."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from patentstream_models.repository.live_versions import VersionByFolder
from patentstream_models.repository.selection import Selection
from patentstream_models.serving.process import Job

SETTINGS_FILE = "settings.json"


class BackendSettings(BaseModel):
    python: str
    """The interpreter in which patentstream is installed."""
    selection: Selection
    candidates: VersionByFolder
    timeout_seconds: float
    separate_networks: tuple[str, ...]
    uses_gpu: bool

    @classmethod
    def read(cls, arguments: dict[str, str]) -> Self:
        """Takes the arguments of `initialize`."""
        folder = Path(arguments["model_repository"], arguments["model_version"])
        return cls.model_validate_json((folder / SETTINGS_FILE).read_bytes())

    def job(self, name: str, selection: Selection) -> Job:
        return Job(selection, self.timeout_seconds, name, python=self.python)

    def device_of_network(self, arguments: dict[str, str]) -> str:
        """Takes the arguments of `initialize`, in which Triton has already resolved KIND_AUTO."""
        is_gpu = arguments["model_instance_kind"] == "GPU"
        of_instance = f"cuda:{arguments['model_instance_device_id']}" if is_gpu else "cpu"
        return self.selection.device or of_instance
