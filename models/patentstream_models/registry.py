"""Loads a model by its name."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from patentstream_models import store
from patentstream_models.claim_type.serve import ClaimTyper
from patentstream_models.classifier.serve import Classifier
from patentstream_models.ensemble import Answer
from patentstream_models.grant_time.serve import GrantTimer
from patentstream_models.value.serve import Valuer


class Model(Protocol):
    @property
    def predict(self) -> Callable[..., Sequence[Answer[Any]]]:
        """Takes one list per tensor in `ensemble.READS`, and answers each filing on its own."""


MODELS: dict[str, Callable[[store.Weights], Model]] = {
    "classifier": Classifier,
    "value": Valuer,
    "claim_type": ClaimTyper,
    "grant_time": GrantTimer,
}


def load_model(name: str, root: Path | None = None) -> Model:
    return MODELS[name](store.load(name, root))
