"""Loads what a child process is to serve, and tries it on the canaries.

The canaries run the same code as a request does, so no real filing pays for a cold start.
"""

from collections.abc import Mapping

from pydantic import ValidationError

from patentstream_models.classifier.loading import connect_classifier, default_classifier
from patentstream_models.columns.kernels import compile_kernels
from patentstream_models.enrich.enricher import Enricher
from patentstream_models.enrich.loading import SIGNATURES, Connect, load_model
from patentstream_models.enrich.parsing import describe_faults, parse_filing
from patentstream_models.errors import ModelFailureError, ModelFilesError
from patentstream_models.events.canaries import CANARY_EVENTS, heavy_batch
from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.events.results import Rejection
from patentstream_models.names import CLASSIFIER, CPU, folder_of
from patentstream_models.networks import Network
from patentstream_models.networks.devices import find_device
from patentstream_models.repository.selection import Selection
from patentstream_models.serving.process import Loaded


def warm_enricher(
    selection: Selection, elsewhere: Mapping[str, Connect], runs_canaries: bool = True
) -> tuple[Enricher, Loaded]:
    """If any networks run in other processes, they get the device, and the rest run on the CPU."""
    selection = _settled(selection, uses_device=not elsewhere)
    here = selection.model_copy(update={"device": CPU}) if elsewhere else selection
    enricher = Enricher.load(here, elsewhere)
    if CLASSIFIER in elsewhere and selection.device != CPU:  # a GPU takes more rows in one call
        enricher.classifier = connect_classifier(selection, elsewhere[CLASSIFIER])
    compile_kernels()
    if runs_canaries:
        _try(enricher, on_gpu=here.device != CPU)
    return enricher, _loaded(enricher, selection)


def warm_network(name: str, selection: Selection) -> tuple[Network, Loaded]:
    """A temporary Enricher turns the canaries into inputs for the network."""
    if name != CLASSIFIER:
        selection = selection.model_copy(update={"classifier": "fast"})
    selection = _settled(selection, uses_device=True)
    network = load_model(name, selection).network
    enricher = Enricher.load(
        selection.model_copy(update={"device": CPU}), {name: lambda *_: network}
    )
    compile_kernels()
    _try(enricher, on_gpu=selection.device != CPU)
    return network, _loaded(enricher, selection)


def _settled(selection: Selection, uses_device: bool) -> Selection:
    """Names the device and the kind of classifier, so that a restart makes the same choices."""
    device = find_device(selection.device) if uses_device else selection.device
    if uses_device and device != CPU:
        import torch

        torch.cuda.set_device(device)  # or the first GPU would be given a context too
    kind = selection.classifier or default_classifier(selection, on_gpu=device != CPU)
    return selection.model_copy(update={"classifier": kind, "device": device})


def _try(enricher: Enricher, on_gpu: bool) -> None:
    canaries = list(map(parse_filing, CANARY_EVENTS))
    try:
        if on_gpu:  # torch's allocator keeps this peak memory, so no other process can take it
            enricher.enrich(heavy_batch())
        for result in enricher.enrich(canaries).results + enricher.enrich(canaries[:1]).results:
            if isinstance(result, Rejection):
                raise ModelFailureError(result.reason)
            EnrichedFiling.model_validate_json(result.json)
    except ValidationError as error:
        raise ModelFilesError(f"a canary's event is invalid: {describe_faults(error)}") from error
    except ModelFailureError as error:
        refusal = ModelFilesError(f"{error.model or 'a model'} fails on the canaries: {error}")
        refusal.model = error.model
        raise refusal from error


def _loaded(enricher: Enricher, selection: Selection) -> Loaded:
    by_folder = dict(enricher.versions)
    by_folder[folder_of(selection.classifier or "fast")] = by_folder.pop(CLASSIFIER)
    again = selection.model_copy(update={"pinned_versions": by_folder})
    return Loaded(enricher.versions, again, enricher.rows_per_call, SIGNATURES)
