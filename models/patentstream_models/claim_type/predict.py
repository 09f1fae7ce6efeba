"""Types the claims of a batch of filings."""

import re
from collections import Counter
from functools import lru_cache
from itertools import pairwise
from typing import get_args

import msgspec
import numpy as np

from patentstream_models.claim_type.estimate import Estimates, Estimator
from patentstream_models.claim_type.features import Questions
from patentstream_models.claim_type.inheritance import Trace, trace_types
from patentstream_models.claim_type.opening import read_openings
from patentstream_models.claim_type.rules import possible_types
from patentstream_models.claim_type.types import CONFIDENCES, IS_ACTIVITY, NONE, TYPES
from patentstream_models.columns.nested import Choices, Lists, Objects
from patentstream_models.columns.ragged import offsets_of, ranges
from patentstream_models.columns.types import Flags, Ints, Warnings
from patentstream_models.events.claims import Category, ClaimType, DecidedBy
from patentstream_models.features.part import Part
from patentstream_models.features.table import Table
from patentstream_models.networks import Network
from patentstream_models.patents.claims.faults import add_in_claim_order
from patentstream_models.patents.claims.live import LiveClaims
from patentstream_models.patents.claims.tree import ClaimTree, read_tree
from patentstream_models.repository.store import Weights

_DESIGN = re.compile(r"(?:the|an)\s+ornamental\s+design\b", re.IGNORECASE)
# A few words of ASCII, such as "Kettle.", get the benefit of the doubt.
_ENGLISH = re.compile(
    r"^an?\s|^[ -~]{0,40}$|\b(?:the|of|and|or|for|with|to|by|from|that|which|wherein|comprising"
    r"|having|including|consisting|containing|storing|characteri[sz]ed)\b",
    re.IGNORECASE,
)
_TYPES, _CONFIDENCES = Choices(TYPES), Choices(CONFIDENCES)
_DECIDERS, _CATEGORIES = Choices(get_args(DecidedBy)), Choices(get_args(Category))
_RULE, _MODEL, _PARENT = map(_DECIDERS.names.index, ("rule", "model", "parent"))
_ACTIVITY, _PRODUCT = map(_CATEGORIES.names.index, ("activity", "product"))


class ClaimTyper:
    def __init__(self, weights: Weights, network: Network | None = None) -> None:
        """Unless a `network` is given, the weights run on the CPU in this process."""
        self.version = weights.version
        self.estimator = Estimator(weights, network)
        self.network = self.estimator.network

    def predict(self, table: Table) -> Part:
        claims = table.claims
        tree = read_tree(claims)
        trace = trace_types(claims.body, tree)
        own = self._own_types(table, trace)
        first_type, answered = own.types[trace.source, 0], claims.sizes > 0
        first_claim = np.zeros(len(table))
        first_claim[answered] = first_type[offsets_of(claims.sizes)[:-1][answered]]
        return Part(
            answered,
            Lists(claims.sizes, _claim_columns(claims, tree, trace, own)),
            _warnings(claims, tree, trace),
            readings={"first_claim": first_claim},
            omit_nulls=True,
            beside={"claim_summary": _summaries(claims, first_type, tree.sizes == 0)},
        )

    def _own_types(self, table: Table, trace: Trace) -> Estimates:
        """Each claim's type by rule, or else by the model. Meaningless for one that inherits."""
        ruled = trace.by_rule.type
        own = Estimates(ruled[:, None].repeat(2, 1), np.ones((len(ruled), 2)), np.ones_like(ruled))
        if len(unsettled := (trace.is_own & (ruled == NONE)).nonzero()[0]):
            openings = read_openings(table.claims.body.rows(unsettled))
            filings = table.claims.filing[unsettled].tolist()
            titles, abstracts = (
                [table[each][at] for at in filings] for each in ("title", "abstract")
            )
            questions = Questions(openings, titles, abstracts, possible_types(openings))
            for column, estimated in zip(own, self.estimator.estimate(questions), strict=True):
                column[unsettled] = estimated
        return own


def _claim_columns(claims: LiveClaims, tree: ClaimTree, trace: Trace, own: Estimates) -> Objects:
    """The fields of `Claim`."""
    source, is_own, by_rule = trace
    is_ruled = by_rule.type != NONE
    is_activity = np.where(is_ruled, by_rule.is_activity, IS_ACTIVITY[own.types[:, 0]])
    given = ranges(2 * source, own.sizes[source])
    return {
        "number": claims.number,
        "index": claims.index,
        "text": claims.text,
        "status": claims.status,
        "depends_on": Lists(tree.sizes, tree.depends_on),
        "decided_by": _DECIDERS[np.where(is_own, np.where(is_ruled, _RULE, _MODEL), _PARENT)],
        "confidence": _CONFIDENCES[np.where(is_own, by_rule.confidence, NONE)],
        "category": _CATEGORIES[np.where(is_activity[source], _ACTIVITY, _PRODUCT)],
        "types": Lists(
            own.sizes[source],
            {"type": _TYPES[own.types.take(given)], "probability": own.probabilities.take(given)},
        ),
    }


def _warnings(claims: LiveClaims, tree: ClaimTree, trace: Trace) -> Warnings:
    warnings, own = tree.warnings, trace.is_own.nonzero()[0]
    bodies = claims.body.rows(own)
    suspects = own[~bodies.starts_with(("a ", "an ")) | bodies.contains("ornamental")]
    reasons = map(_why_unreliable, claims.body.rows(suspects).strings())
    found = zip(suspects.tolist(), reasons, strict=True)
    add_in_claim_order(warnings, claims, [(row, reason) for row, reason in found if reason])
    for filing in (claims.sizes == 0).nonzero()[0].tolist():
        warnings[filing] = ["the filing has no live claims"]
    return warnings


def _why_unreliable(body: str) -> str | None:
    if _DESIGN.match(body):
        return "are to a design, which none of the types fits"
    if not _ENGLISH.search(body):
        return "are not in English, so that their types and dependencies are unreliable"
    return None


def _summaries(claims: LiveClaims, first_type: Ints, is_independent: Flags) -> list[bytes]:
    """The JSON of each filing's `ClaimSummary`."""
    types = first_type[is_independent].astype(np.uint8).tobytes()
    offsets = offsets_of(np.bincount(claims.filing[is_independent], minlength=len(claims.sizes)))
    return [
        _summary(types[start:end], live)
        for (start, end), live in zip(
            pairwise(offsets.tolist()), claims.sizes.tolist(), strict=True
        )
    ]


@lru_cache(maxsize=1_024)  # most filings have one of a few shapes
def _summary(independent_types: bytes, live: int) -> bytes:
    by_type: dict[ClaimType, int] = {
        TYPES[each]: count for each, count in Counter(independent_types).most_common()
    }
    summary = {
        "independent": len(independent_types),
        "dependent": live - len(independent_types),
        "independent_by_type": by_type,
    }
    return msgspec.json.encode(summary if live else None)
