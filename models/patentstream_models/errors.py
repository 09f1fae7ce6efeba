"""Errors whose message tells a user what to fix."""

import traceback
from pathlib import Path


class PatentstreamError(Exception):
    """The command line shows one of these as its message alone, without a traceback."""

    model: str | None = None
    """The name of the model at fault, where that is known."""


class ModelFilesError(PatentstreamError):
    """A model's files are missing, damaged or of another format."""


class DeviceError(PatentstreamError):
    """The GPU that was asked for cannot be used."""


class MissingExtraError(PatentstreamError):
    """An optional part of the package is not installed."""


class TrainingDataError(PatentstreamError):
    """The rows cannot train or test the model."""


class ModelFailureError(PatentstreamError):
    """A model ran and failed. Either it is broken, or a filing in the batch makes it fail."""


def without_message(error: BaseException) -> str:
    """The error's type, file and line. Its message is left out, since it could quote a filing."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return type(error).__name__ + place
