"""A Bayesian network over the counts and the section, plus what each sparse factor adds.

Serving and training run these same steps, on numpy or on torch. A case is a filing with some of
its factors hidden. Cases lie along the last axis, because the other axes are short.
"""

from collections.abc import Callable, Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np

from patentstream_models.columns.arrays import Array, library_of, relu, sigmoid
from patentstream_models.columns.types import Floats
from patentstream_models.networks import Arrays, Input, Network, Output, Signature, Tensors, placed
from patentstream_models.store import Weights
from patentstream_models.terms import ENTRY_INPUTS, Entries, TermIndex
from patentstream_models.value.factors import COUNTS, DENSE_FACTORS, FACTORS
from patentstream_models.value.features import SECTIONS

SIGNATURE = Signature(
    inputs={"dense": Input("float32", 2), **ENTRY_INPUTS},
    outputs={
        # The probability under each sample of the weights.
        "samples": Output("float32", 2, rows_of="dense"),
        # For each of `FACTORS`, the mean probability with it less that without it.
        "effects": Output("float32", 2, rows_of="dense"),
    },
)

_COUNTS, _DENSE = len(COUNTS), len(DENSE_FACTORS)
_AS_STORED = ("centre", "spread", "lowest", "highest", "noise", "terms.unknown_variance")


class Evidence(NamedTuple):
    """What each factor says, where it is known. Each has a column for each case."""

    counts: Array
    """Standardised, and clipped to the range that training met."""
    sections: Array
    """One-hot."""
    beyond: Array
    """The square of what was clipped off each count."""
    mean: Array
    """Of what each sparse factor adds to the logit."""
    variance: Array

    def cases(self, filing: Array) -> "Evidence":
        return Evidence(*(each[:, filing] for each in self))


def load_network(weights: Weights, device: str) -> Network:
    return placed(forward, parameters_of(weights), device)


def forward(parameters: Arrays, inputs: Arrays) -> Arrays:
    """Values each filing whole, and then with each of its known factors hidden in turn."""
    library = library_of(inputs["dense"])
    dense, entries = inputs["dense"], Entries.among(inputs)
    known = known_factors(dense, entries).T
    hidden, of_hidden = library.where(known)
    filings = len(dense)
    whole = library.arange(filings, **_on_device_of(dense))
    filing = library.concatenate([whole, of_hidden])
    shown = library.concatenate([known, known[:, of_hidden] & parameters["others"][:, hidden]], 1)
    evidence = evidence_of(parameters, dense, entries).cases(filing)

    # The cases that hide a sparse factor come last. The dense layers see them as the whole filing.
    passes = filings + int(known[:_DENSE].sum())
    read = library.concatenate([dense_inputs(evidence, shown), ~shown[:_COUNTS]])[:, :passes]
    read = library.concatenate([read, library.ones_like(read[:1])])
    layers = [each.__matmul__ for name, each in parameters.items() if name.startswith("layer ")]
    logits = through(layers, read)[:, 0]
    logits = library.concatenate([logits, logits[:, filing[passes:]]], 1)
    chances = sigmoid(logits + additions(parameters, evidence, shown, parameters["noise"]))

    means = chances.mean(0)
    effects = library.zeros_like(known, dtype=means.dtype)
    effects[hidden, of_hidden] = means[of_hidden] - means[filings:]
    return {"samples": chances[:, :filings].T, "effects": effects.T}


def _on_device_of(array: Array) -> dict[str, object]:
    return {} if isinstance(array, np.ndarray) else {"device": array.device}


def known_factors(dense: Array, entries: Entries) -> Array:
    """Filings by `FACTORS`."""
    library = library_of(dense)
    return library.concatenate([~library.isnan(dense), entries.present], 1)


def evidence_of(parameters: Arrays, dense: Array, entries: Entries) -> Evidence:
    library, logged = library_of(dense), dense[:, :_COUNTS]
    counts = (logged - parameters["centre"]) / parameters["spread"]
    counts = library.where(library.isnan(logged), 0, counts)
    familiar = counts.clip(parameters["lowest"], parameters["highest"])
    sections = dense[:, _COUNTS] == parameters["sections"][:, None]

    # A sum of Gaussians needs no sampling. It is centred, so that merely having a factor says
    # nothing. Terms that training never met are not in the entries, and have the prior's variance.
    mean = entries.sums(parameters["term_means"])[:, :, 0] - parameters["usual_sums"]
    squares = entries.sums(parameters["term_variances"], squared=True)
    unmet = relu(parameters["usual_squares"] - squares[:, :, 1])
    variance = (squares[:, :, 0] + unmet) * parameters["prior_variances"]
    return Evidence(familiar.T, sections, ((counts - familiar) ** 2).T, mean.T, variance.T)


def dense_inputs(evidence: Evidence, shown: Array) -> Array:
    """`shown` is `FACTORS` by cases. A count that is not shown is average, which is 0."""
    inputs = [evidence.counts * shown[:_COUNTS], evidence.sections & shown[_COUNTS]]
    return library_of(shown).concatenate(inputs)


def through(layers: Iterable[Callable[[Array], Array]], hidden: Array) -> Array:
    for depth, layer in enumerate(layers):
        hidden = layer(relu(hidden) if depth else hidden)
    return hidden


def additions(parameters: Arrays, evidence: Evidence, shown: Array, noise: Array) -> Array:
    """What is added to the dense layers' logit, given standard normal noise."""
    library, sparse = library_of(shown), shown[_DENSE:]
    unknown = parameters["terms.unknown_variance"][:, None]
    variance = library.where(sparse, evidence.variance, unknown).sum(0)
    # Past the training range a count's slope is unlearned, so it has a standard normal prior.
    variance = variance + (evidence.beyond * shown[:_COUNTS]).sum(0)
    return (evidence.mean * sparse).sum(0) + library.sqrt(variance + 1e-12) * noise


def term_tables(stored: Arrays, membership: Array) -> dict[str, Array]:
    """What `evidence_of` reads for the sparse factors. `membership` is terms by factors, one-hot."""
    library, prior_scale = library_of(membership), stored["terms.prior_scale"]
    means = stored["terms.mean"] * (membership @ prior_scale)
    variances = library.exp(2 * stored["terms.log_scale"])
    return {
        "term_means": means[:, None],
        "term_variances": library.stack([variances, library.ones_like(variances)], 1),
        "usual_sums": (means * stored["terms.usual_weight"]) @ membership,
        "usual_squares": stored["terms.usual_square"],
        "prior_variances": prior_scale**2,
    }


def membership_of(index: TermIndex) -> Floats:
    return np.eye(len(index.factors), dtype=np.float32)[index.factor_of_term()]


def used_factors(stored: Tensors) -> list[str]:
    """Training found the others missing or constant."""
    return list(compress(FACTORS, [*stored["used"], *(stored["terms.prior_scale"] != 0)]))


def weight_samples(stored: Tensors, depth: int) -> Floats:
    """Samples by inputs by outputs. The noise is stored, so that every machine draws the same."""
    mean, raw_scale, noise = (stored[f"layers.{depth}.{n}"] for n in ("mean", "raw_scale", "noise"))
    samples: Floats = mean + np.log1p(np.exp(raw_scale)) * noise
    return samples


def parameters_of(weights: Weights) -> Tensors:
    stored, config = weights.tensors, weights.config
    layers = range(len(config["hidden"]) + 1)
    return {
        **{name: stored[name] for name in _AS_STORED},
        **term_tables(stored, membership_of(TermIndex.from_config(config["terms"]))),
        **{f"layer {depth}": _sampled_layer(stored, depth) for depth in layers},
        "sections": np.arange(len(SECTIONS) * config["reads_section"], dtype=np.float32),
        "others": ~np.eye(len(FACTORS), dtype=bool),
    }


def _sampled_layer(stored: Tensors, depth: int) -> Floats:
    """Samples by outputs by inputs: the whole layer as one matrix product.

    The last input is a constant 1, which adds the bias and is handed on as the last output.
    """
    samples, bias = weight_samples(stored, depth), stored[f"layers.{depth}.bias"]
    if depth == 0:
        # In each sample an unknown count takes another of the values that training met. A further
        # input for each count says whether it is unknown.
        stand_ins = stored["stand_ins"].swapaxes(1, 2) * samples[:, :_COUNTS]
        samples = np.concatenate([samples, stand_ins], 1)
    layer = np.pad(samples.swapaxes(1, 2), ((0, 0), (0, 1), (0, 1)))
    layer[:, :, -1] = [*bias, 1]
    return np.ascontiguousarray(layer)
