"""Chooses a classifier and loads it. Only the chosen kind's libraries are imported."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from patentstream_models.classifier.fast.network import FastNetwork
from patentstream_models.classifier.fast.reader import BagReader
from patentstream_models.classifier.network import LocalNetwork, Reader, Uncalibrated
from patentstream_models.classifier.paper.reader import SubwordReader
from patentstream_models.classifier.predict import Classifier, LocalClassifier
from patentstream_models.errors import ModelFilesError
from patentstream_models.extras import has_extra, require_accurate, require_torch
from patentstream_models.names import CLASSIFIERS, CPU, ClassifierName, folder_of
from patentstream_models.networks import Network
from patentstream_models.networks.devices import find_device, has_gpu
from patentstream_models.repository import store
from patentstream_models.repository.selection import DEFAULTS, Selection
from patentstream_models.repository.store import Weights

if TYPE_CHECKING:
    from patentstream_models.classifier.accurate.pretrained import Pretrained

# The batch sizes that take about a second at most: on a CPU, and on a GPU.
_ROWS_PER_CALL = {"fast": (1_024, 1_024), "accurate": (16, 256)}
_ROWS_PER_CALL_OF_OTHERS = (128, 512)


def load_classifier(selection: Selection = DEFAULTS) -> LocalClassifier:
    device = find_device(selection.device)
    name, weights = _chosen(selection, on_gpu=device != CPU)
    return classifier_from(name, weights, selection.encoder_dir, device)


def connect_classifier(selection: Selection, connect: Callable[[str, str], Network]) -> Classifier:
    """A classifier whose network runs elsewhere, so that this process needs no torch."""
    on_gpu = selection.device != CPU if selection.device else has_gpu()
    name, weights = _chosen(selection, on_gpu)
    reader = _reader(name, weights, _pretrained(name, weights, selection.encoder_dir))
    network = connect(folder_of(name), weights.version)
    return Classifier(weights, reader, network, _rows_per_call(name, on_gpu))


def default_classifier(selection: Selection, on_gpu: bool | None = None) -> ClassifierName:
    """`accurate` on a GPU and `fast` elsewhere, but a user's own model before a shipped one."""
    if on_gpu is None:
        on_gpu = find_device(selection.device) != CPU
    preferred: list[ClassifierName] = ["fast", "accurate"]
    if on_gpu and has_extra("accurate"):
        preferred.reverse()
    candidates = [*preferred, *(each for each in CLASSIFIERS if each not in preferred)]
    root, pinned = selection.models_dir, selection.pinned_versions
    own = (each for each in candidates if store.has_own(folder_of(each), root, pinned))
    return next(own, preferred[0])


def classifier_from(
    name: ClassifierName, weights: Weights, encoder_dir: Path | None, device: str
) -> LocalClassifier:
    model = uncalibrated(name, weights, encoder_dir, device)
    return LocalClassifier(weights, model, _rows_per_call(name, on_gpu=device != CPU))


def uncalibrated(
    name: ClassifierName, weights: Weights, encoder_dir: Path | None = None, device: str = CPU
) -> Uncalibrated:
    network: LocalNetwork
    if pretrained := _pretrained(name, weights, encoder_dir):
        from patentstream_models.classifier.accurate.network import AccurateNetwork

        network = AccurateNetwork(weights, pretrained, device)
    elif name == "fast":
        network = FastNetwork(weights, device)
    else:
        require_torch("train", f"The classifier `{name}`")
        from patentstream_models.classifier.paper.network import PaperNetwork

        network = PaperNetwork.from_weights(weights, device)
    return Uncalibrated(weights.config["labels"], _reader(name, weights, pretrained), network)


def _chosen(selection: Selection, on_gpu: bool) -> tuple[ClassifierName, Weights]:
    name = selection.classifier or default_classifier(selection, on_gpu)
    if not store.find(folder_of(name), selection.models_dir, selection.pinned_versions).exists():
        raise ModelFilesError(
            f"the classifier `{name}` ships without weights. Train it with `patentstream train "
            f"classifier --classifier {name}`, and give its --output as --models-dir."
        )
    return name, store.load(folder_of(name), selection.models_dir, selection.pinned_versions)


def _rows_per_call(name: ClassifierName, on_gpu: bool) -> int:
    return _ROWS_PER_CALL.get(name, _ROWS_PER_CALL_OF_OTHERS)[on_gpu]


def _pretrained(name: ClassifierName, weights: Weights, folder: Path | None) -> Pretrained | None:
    if name != "accurate":
        return None
    require_accurate()
    from patentstream_models.classifier.accurate.pretrained import load_pretrained

    if not weights.encoder:
        raise ModelFilesError("the manifest of the classifier `accurate` names no encoder")
    return load_pretrained(weights.encoder, folder)


def _reader(name: ClassifierName, weights: Weights, pretrained: Pretrained | None) -> Reader:
    config = weights.config
    if pretrained:
        from patentstream_models.classifier.accurate.reader import AccurateReader, WordPieceReader

        return AccurateReader(
            BagReader(weights), WordPieceReader(pretrained.tokenizer, config["ignored"])
        )
    return (
        BagReader(weights) if name == "fast" else SubwordReader(config["words"], config["ignored"])
    )
