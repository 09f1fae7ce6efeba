"""The names of the four models, and of the classifiers and devices that a user can choose."""

from typing import Literal, get_args

CLASSIFIER, VALUE, CLAIM_TYPE, GRANT_TIME = MODELS = (
    "classifier",
    "value",
    "claim_type",
    "grant_time",
)
READS_CLASSES = (VALUE, GRANT_TIME)
"""These also read bibliographic fields and the predicted class. The others read only text."""

ClassifierName = Literal["fast", "accurate", "bi-lstm", "cnn", "cnn-bilstm"]
CLASSIFIERS: tuple[ClassifierName, ...] = get_args(ClassifierName)

CPU = "cpu"

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def folder_of(name: ClassifierName) -> str:
    return "classifier" if name == "fast" else f"classifier-{name}"
