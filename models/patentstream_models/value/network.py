"""The value network: Bayesian dense layers over counts and section, plus the sparse factors.

Serving and training share these functions, on numpy or on torch. Filings lie along the last axis,
because numpy is slow along short axes. `shown` is a mask of `FACTORS` by filings that says what the
network may read. Serving stacks several masks, to measure each factor's effect by hiding it.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from patentstream_models.columns.arrays import Array, library_of, relu, sigmoid, transposed
from patentstream_models.columns.types import Flags, Floats
from patentstream_models.features.terms import ENTRY_INPUTS, Entries, TermIndex
from patentstream_models.networks import Input, Network, Output, Signature, Tensors
from patentstream_models.networks.forward import Arrays, placed
from patentstream_models.repository.store import Weights
from patentstream_models.value.deduplication import once_for_each
from patentstream_models.value.factors import COUNTS, DENSE_FACTORS, FACTORS
from patentstream_models.value.features import SECTIONS

SIGNATURE = Signature(
    inputs={"dense": Input("float32", 2), **ENTRY_INPUTS},
    outputs={
        # The probability under each sample of the weights.
        "samples": Output("float32", 2, rows_of="dense"),
        # For each factor in use, the mean probability minus that with the factor hidden.
        "effects": Output("float32", 2, rows_of="dense"),
    },
)

_COUNTS, _DENSE = len(COUNTS), len(DENSE_FACTORS)
_AS_STORED = ("centre", "spread", "lowest", "highest", "terms.unknown_variance")


class Evidence(NamedTuple):
    """The factors' values, before any is masked. Each array has a column for each filing."""

    counts: Array
    """Standardised, and clipped to the range seen in training."""
    sections: Array
    """One-hot."""
    beyond: Array
    """The square of what was clipped off each count."""
    mean: Array
    """The mean, and then the variance, of what each sparse factor adds to the logit."""
    variance: Array


def load_network(weights: Weights, device: str) -> Network:
    return placed(forward, parameters_of(weights), device)


def forward(parameters: Arrays, inputs: Arrays) -> Arrays:
    """Runs each filing under several masks. The first hides nothing, and each other one factor."""
    dense, entries = inputs["dense"], Entries.among(inputs)
    library, evidence = library_of(dense), evidence_of(parameters, dense, entries)
    shown = transposed(known_factors(dense, entries)) & parameters["masks"]

    # The inputs are the counts, the section, a flag for each hidden count, and a 1 for the bias.
    read = [dense_inputs(evidence, shown), ~shown[:, :_COUNTS], library.ones_like(shown[:, :1])]
    read = library.concatenate(read, 1).swapaxes(0, 1)[parameters["inputs_used"]]
    logits = once_for_each(partial(_sampled_logits, parameters), read.reshape(len(read), -1))

    mean, scale = logit_offset(parameters, evidence, shown)
    logits += library.stack([mean, scale], -1).reshape(-1, 2) @ parameters["one_and_noise"]
    chances = sigmoid(logits).reshape(len(shown), len(dense), -1)
    means = chances.mean(-1)
    return {"samples": chances[0], "effects": transposed(means[0] - means[1:])}


def _sampled_logits(parameters: Arrays, read: Array) -> Array:
    """A row for each column of `read`, with its logit under each sample of the weights."""
    first, *others = (each for name, each in parameters.items() if name.startswith("layer "))

    def first_layer(read: Array) -> Array:
        """All samples share this input, so one matrix product computes them all."""
        return (first.reshape(-1, len(read)) @ read).reshape(*first.shape[:2], -1)

    return apply_layers([first_layer, *(each.__matmul__ for each in others)], read)[:, 0].T


def known_factors(dense: Array, entries: Entries) -> Array:
    """A mask of filings by `FACTORS`: whether the filing states the factor."""
    library = library_of(dense)
    return library.concatenate([~library.isnan(dense), entries.present], 1)


def evidence_of(parameters: Arrays, dense: Array, entries: Entries) -> Evidence:
    library, logged = library_of(dense), dense[:, :_COUNTS]
    counts = (logged - parameters["centre"]) / parameters["spread"]
    counts = library.where(library.isnan(logged), 0, counts)
    clipped = counts.clip(parameters["lowest"], parameters["highest"])
    sections = dense[:, _COUNTS, None] == parameters["sections"]

    # A sum of Gaussians has a closed form. It is centred, so that a factor's mere presence has no
    # effect. Terms unseen in training are not in `entries`, and get the prior's variance.
    mean = entries.sums(parameters["term_means"])[:, :, 0] - parameters["usual_sums"]
    squares = entries.sums(parameters["term_variances"], squared=True)
    unseen = relu(parameters["usual_squares"] - squares[:, :, 1])
    variance = (squares[:, :, 0] + unseen) * parameters["prior_variances"]
    by_filing = clipped, sections, (counts - clipped) ** 2, mean, variance
    return Evidence(*map(transposed, by_filing))


def dense_inputs(evidence: Evidence, shown: Array) -> Array:
    """A hidden count becomes 0, which is the mean after standardisation."""
    counts, section = shown[..., :_COUNTS, :], shown[..., _COUNTS:_DENSE, :]
    inputs = [evidence.counts * counts, evidence.sections & section]
    return library_of(shown).concatenate(inputs, -2)


def apply_layers(layers: Iterable[Callable[[Array], Array]], hidden: Array) -> Array:
    for depth, layer in enumerate(layers):
        hidden = layer(relu(hidden) if depth else hidden)
    return hidden


def logit_offset(parameters: Arrays, evidence: Evidence, shown: Array) -> tuple[Array, Array]:
    """The mean and the standard deviation of what is added to the dense layers' logit."""
    library, counts, sparse = library_of(shown), shown[..., :_COUNTS, :], shown[..., _DENSE:, :]
    unknown = parameters["terms.unknown_variance"][:, None]
    variance = library.where(sparse, evidence.variance, unknown).sum(-2)
    # Beyond the training range a count's slope is unknown, so it keeps a standard normal prior.
    variance = variance + (evidence.beyond * counts).sum(-2)
    return (evidence.mean * sparse).sum(-2), library.sqrt(variance + 1e-12)


def term_tables(stored: Arrays, membership: Array) -> dict[str, Array]:
    """What `evidence_of` reads for the sparse factors, given the index's `membership`."""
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


def section_numbers(reads_section: bool) -> Floats:
    return np.arange(len(SECTIONS) if reads_section else 0, dtype=np.float32)


def used_factors(stored: Arrays) -> list[str]:
    """The factors that varied in the training rows. The others were missing or constant."""
    return list(compress(FACTORS, [*stored["used"], *(stored["terms.prior_scale"] != 0)]))


def weight_samples(stored: Tensors, depth: int) -> Floats:
    """Samples by inputs by outputs. The noise is stored, so that every machine draws the same."""
    mean, raw_scale, noise = (stored[f"layers.{depth}.{n}"] for n in ("mean", "raw_scale", "noise"))
    samples: Floats = mean + np.log1p(np.exp(raw_scale)) * noise
    return samples


def parameters_of(weights: Weights) -> Tensors:
    stored, config = weights.tensors, weights.config
    sections, noise = section_numbers(config["reads_section"]), stored["noise"][:, 0]
    counts_used = stored["used"][:_COUNTS]
    inputs_used = np.flatnonzero([*counts_used, *[True] * len(sections), *counts_used, True])
    layers = [_sampled_layer(stored, depth) for depth in range(len(config["hidden"]) + 1)]
    layers[0], layers[-1] = layers[0][:, :, inputs_used], layers[-1][:, :-1]
    return {
        **{name: stored[name] for name in _AS_STORED},
        **term_tables(stored, TermIndex.from_config(config["terms"]).membership()),
        **{f"layer {depth}": np.ascontiguousarray(each) for depth, each in enumerate(layers)},
        "sections": sections,
        "inputs_used": inputs_used,
        "one_and_noise": np.stack([np.ones_like(noise), noise]),
        "masks": _masks(used_factors(stored))[:, :, None],
    }


def _masks(used: list[str]) -> Flags:
    """Masks by `FACTORS`. The first shows every used factor, and each of the others hides one."""
    return np.array(
        [[name != hidden and name in used for name in FACTORS] for hidden in ["", *used]]
    )


def _sampled_layer(stored: Tensors, depth: int) -> Floats:
    """Samples by outputs by inputs: the layer and its bias as one matrix for each sample.

    The last input is a constant 1, which adds the bias and is passed on as the last output.
    """
    samples, bias = weight_samples(stored, depth), stored[f"layers.{depth}.bias"]
    if depth == 0:
        # A hidden count is imputed: each sample uses another quantile of its training values.
        stand_ins = stored["stand_ins"].swapaxes(1, 2) * samples[:, :_COUNTS]
        samples = np.concatenate([samples, stand_ins], 1)
    layer = np.pad(samples.swapaxes(1, 2), ((0, 0), (0, 1), (0, 1)))
    layer[:, :, -1] = [*bias, 1]
    return layer
