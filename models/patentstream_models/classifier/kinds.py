"""The classifiers that a user can choose from. Imports nothing heavy: the settings read this."""

from typing import Literal, get_args

ClassifierName = Literal["fast", "accurate", "bi-lstm", "cnn", "cnn-bilstm"]
CLASSIFIERS: tuple[ClassifierName, ...] = get_args(ClassifierName)

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def folder_of(name: ClassifierName) -> str:
    return "classifier" if name == "fast" else f"classifier-{name}"
