"""Loads a model by name, with its network in this process or elsewhere."""

from collections.abc import Callable
from typing import Any

from patentstream_models.claim_type import network as claim_type
from patentstream_models.claim_type.predict import ClaimTyper
from patentstream_models.classifier import loading as classifier
from patentstream_models.classifier import network as classifier_network
from patentstream_models.grant_time import network as grant_time
from patentstream_models.grant_time.predict import GrantTimer
from patentstream_models.names import CLAIM_TYPE, CLASSIFIER, GRANT_TIME, VALUE
from patentstream_models.networks import Network, Signature
from patentstream_models.networks.devices import find_device
from patentstream_models.repository import store
from patentstream_models.repository.selection import DEFAULTS, Selection
from patentstream_models.value import network as value
from patentstream_models.value.predict import Valuer

SIGNATURES: dict[str, Signature] = {
    CLASSIFIER: classifier_network.SIGNATURE,
    VALUE: value.SIGNATURE,
    CLAIM_TYPE: claim_type.SIGNATURE,
    GRANT_TIME: grant_time.SIGNATURE,
}

Connect = Callable[[str, str], Network]
"""Reaches a network that runs elsewhere, given its model's folder name and version."""

_LOADERS = {
    VALUE: (Valuer, value.load_network),
    CLAIM_TYPE: (ClaimTyper, claim_type.load_network),
    GRANT_TIME: (GrantTimer, grant_time.load_network),
}


def load_model(name: str, selection: Selection = DEFAULTS, connect: Connect | None = None) -> Any:
    """Without `connect`, its network runs in this process, on the selection's device."""
    if name == CLASSIFIER:
        if connect:
            return classifier.connect_classifier(selection, connect)
        return classifier.load_classifier(selection)
    model, load_network = _LOADERS[name]
    weights = store.load(name, selection.models_dir, selection.pinned_versions)
    if connect:
        return model(weights, connect(name, weights.version))
    return model(weights, load_network(weights, find_device(selection.device)))
