"""Reads the drift references of the served versions for the workers, which have no model files."""

import time
from collections.abc import Mapping
from pathlib import Path

from patentstream_models.columns.types import Doubles
from patentstream_models.drift.reference import reference_shares
from patentstream_models.repository.manifest import find_reference

# `patentstream reference` replaces a version's reference while that version is being served.
REFRESH_SECONDS = 60.0


class ReferenceCache:
    def __init__(self, versions: Mapping[str, str], models_dir: Path | None) -> None:
        self._versions = versions
        self._models_dir = models_dir
        self._read()

    def shares(self) -> Doubles:
        if time.monotonic() - self._read_at >= REFRESH_SECONDS:
            self._read()
        return self._shares

    def _read(self) -> None:
        versions = self._versions.items()
        found = {model: find_reference(version, self._models_dir) for model, version in versions}
        self._shares, self._read_at = reference_shares(found), time.monotonic()
