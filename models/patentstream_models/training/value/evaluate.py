"""Scores the value model against its label."""

from collections.abc import Collection, Sequence
from itertools import batched

import numpy as np

from patentstream_models.columns.types import Doubles, Flags
from patentstream_models.training.classified import tabulate
from patentstream_models.training.reliability import calibration_error, reliability
from patentstream_models.training.value.examples import ValueExample
from patentstream_models.value.features import features_of
from patentstream_models.value.predict import Valuer

_NOT_KNOWN_AT_FILING = dict.fromkeys(
    (
        "publication_date",
        "cpc",
        "ipc",
        "num_cpc_codes",
        "num_backward_citations",
        "num_npl_citations",
        "num_forward_citations",
        "family_size",
        "family_countries",
    )
)


def evaluate(valuer: Valuer, examples: Sequence[ValueExample]) -> dict[str, float]:
    high = labels_of(examples)
    cases = {"": examples, "_at_filing": list(map(_at_filing, examples))}
    samples = {name: samples_of(valuer, each) for name, each in cases.items()}
    if "owner" in valuer.used:
        # How well the model does for an owner that was not in the training data.
        samples |= {
            f"{name}_without_owner": samples_of(valuer, each, hidden={"owner"})
            for name, each in cases.items()
        }
    wrong = misclassified(samples[""], high)
    return {
        "rows": len(examples),
        **{f"auc{name}": auc(each.mean(1), high) for name, each in samples.items()},
        **{
            f"calibration_error{name}": calibration_error(
                reliability(zip(each.mean(1), high, strict=True))
            )
            for name, each in samples.items()
        },
        "u_0": float(wrong[~high].mean()),
        "u_1": float(wrong[high].mean()),
    }


def samples_of(
    valuer: Valuer, examples: Sequence[ValueExample], hidden: Collection[str] = ()
) -> Doubles:
    """The probabilities, with a row for each example and a column for each weight sample."""
    factors = [factor for factor in valuer.used if factor not in hidden]
    batches = batched((each.classified for each in examples), 1_024)
    return np.concatenate([valuer.samples(features_of(*tabulate(b), factors)) for b in batches])


def _at_filing(example: ValueExample) -> ValueExample:
    row = example.row.model_copy(update=_NOT_KNOWN_AT_FILING)
    return example._replace(classified=example.classified._replace(row=row))


def labels_of(examples: Sequence[ValueExample]) -> Flags:
    return np.array([each.high for each in examples])


def misclassified(samples: Doubles, high: Flags | bool) -> Doubles:
    """The paper's u_k (equation 5): the share of weight samples that give the wrong label."""
    shares: Doubles = ((samples.T > 0.5) != high).mean(0)
    return shares


def auc(probability: Doubles, high: Flags) -> float:
    low = np.sort(probability[~high])
    outranked = sum(low.searchsorted(probability[high], side) for side in ("left", "right"))
    return float(np.mean(outranked) / 2 / len(low))
