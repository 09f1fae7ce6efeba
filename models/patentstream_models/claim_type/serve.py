"""Types the claims of a batch of filings."""

import re
from collections import Counter
from typing import get_args

import msgspec
import numpy as np

from patentstream_models.claim_type.features import Question, WordNumbers, words_of
from patentstream_models.claim_type.inheritance import trace_types
from patentstream_models.claim_type.network import check_kind, load_network
from patentstream_models.claim_type.rules import category_of, possible_types
from patentstream_models.claims.tree import claim_warnings, parse_claims
from patentstream_models.columns.arrays import softmax
from patentstream_models.columns.nested import Lists
from patentstream_models.devices import CPU
from patentstream_models.enrichment.claims import ClaimType
from patentstream_models.networks import Network
from patentstream_models.part import Part
from patentstream_models.store import Weights
from patentstream_models.table import Table

_DESIGN = re.compile(r"(?:the|an)\s+ornamental\s+design\b", re.IGNORECASE)
_ENGLISH = re.compile(
    r"^an?\s|^[ -~]{0,40}$|\b(?:the|of|and|or|for|with|to|by|from|that|which|wherein|comprising"
    r"|having|including|consisting|containing|storing|characteri[sz]ed)\b",
    re.IGNORECASE,
)


class ClaimTyper:
    def __init__(self, weights: Weights, network: Network | None = None) -> None:
        check_kind(weights)
        self.version = weights.version
        self.network = network or load_network(weights, CPU)
        self._config = weights.config
        self._numbers = WordNumbers(weights.config["words"])

    def predict(self, table: Table) -> Part:
        trees = [parse_claims(claims or []) for claims in table["claims"]]
        traces = [trace_types(tree.claims) for tree in trees]
        questions = [
            Question(own.opening, title, abstract, possible_types(own.opening))
            for title, abstract, tree, trace in zip(table["title"], table["abstract"], trees, traces)
            for node, own in zip(tree.claims, trace)
            if own.claim is node and not own.ruling
        ]
        estimates = iter(self._estimate(questions))
        rows, warnings, summaries, first = [], {}, [], []
        for row, (tree, trace) in enumerate(zip(trees, traces)):
            typed, unreliable, independent = {}, {}, []
            for node, source in zip(tree.claims, trace):
                decided_by, confidence = "parent", None
                if source.claim is node:
                    if source.ruling:
                        claim_type, category, confidence = source.ruling
                        decided_by, types = "rule", [(claim_type, 1.0)]
                    else:
                        decided_by, types = "model", next(estimates)
                        category = category_of(types[0][0])
                    typed[node.position] = category, types
                    if reason := _why_unreliable(node.body):
                        unreliable.setdefault(reason, []).append(node.number)
                category, types = typed[source.claim.position]
                rows.append((node, decided_by, confidence, category, types))
                if not node.depends_on:
                    independent.append(types[0][0])
            found = tree.warnings + claim_warnings(unreliable)
            if found or not trace:
                warnings[row] = found if trace else ["the filing has no live claims"]
            summary = {
                "independent": len(independent),
                "dependent": len(trace) - len(independent),
                "independent_by_type": dict(Counter(independent).most_common()),
            }
            summaries.append(msgspec.json.encode(summary if trace else None))
            first.append(get_args(ClaimType).index(rows[-len(trace)][4][0][0]) if trace else 0)

        def ints(values):
            return np.array(list(values), np.int64)

        claims = table.claims
        columns = {
            "number": ints(each[0].number for each in rows),
            "index": claims.index,
            "text": claims.text,
            "status": [each[0].status for each in rows],
            "depends_on": Lists(
                ints(len(each[0].depends_on) for each in rows),
                ints(number for each in rows for number in each[0].depends_on),
            ),
            "decided_by": [each[1] for each in rows],
            "confidence": [each[2] for each in rows],
            "category": [each[3] for each in rows],
            "types": Lists(
                ints(len(each[4]) for each in rows),
                {
                    "type": [name for each in rows for name, _ in each[4]],
                    "probability": np.array([p for each in rows for _, p in each[4]], np.float64),
                },
            ),
        }
        return Part(
            claims.sizes > 0,
            Lists(claims.sizes, columns),
            warnings,
            {"first_claim": np.array(first, np.float64)},
            omit_nulls=True,
            beside={"claim_summary": summaries},
        )

    def _estimate(self, questions):
        if not questions:
            return []
        labels = self._config["labels"]
        words = self._numbers.encode([words_of(each, self._config["variant"]) for each in questions])
        possible = [[label in each.possible for label in labels] for each in questions]
        chances = softmax(np.where(possible, self.network({"words": words})["logits"], -np.inf))
        return [
            [
                (labels[at], round(float(row[at]), 4))
                for rank, at in enumerate(np.argsort(-row)[:2])
                if rank == 0 or row[at] >= 0.25 or len(question.possible) == 2
            ]
            for question, row in zip(questions, chances)
        ]


def _why_unreliable(body: str) -> str | None:
    if _DESIGN.match(body):
        return "are to a design, which none of the types fits"
    if not _ENGLISH.search(body):
        return "are not in English, so that their types and dependencies are unreliable"
    return None
