"""The claims that each live claim depends on."""

from typing import NamedTuple

import numpy as np

from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.lookup import slot_of, slots_for
from patentstream_models.columns.spans import Spans
from patentstream_models.columns.types import Flags, Ints, Keys, Warnings
from patentstream_models.patents.claims.faults import add_in_claim_order
from patentstream_models.patents.claims.live import LiveClaims
from patentstream_models.patents.claims.references import (
    ClaimReferences,
    lack_their_number,
    read_references,
)

# "Any preceding claim" makes the list of dependencies quadratic in the number of claims.
MAX_EXPANDED_REFERENCES = 100_000
# Above every claim number, so that `row * _STRIDE + number` sorts by row and then by number.
_STRIDE = 1 << 20


class ClaimTree(NamedTuple):
    sizes: Ints
    """How many dependencies each claim has."""
    depends_on: Ints
    """For each dependency, the number referred to. Those of one claim ascend."""
    parent: Ints
    """For each dependency, the row of the latest earlier claim with that number, or -1."""
    preamble: Spans
    """For each claim, the words before its first reference."""
    warnings: Warnings


def read_tree(claims: LiveClaims) -> ClaimTree:
    rows, body = len(claims.number), claims.body
    references = read_references(body, claims.number)
    keys = claims.filing * _STRIDE + claims.number
    claim, depends_on, is_sound, is_cut = _resolve(references, claims, np.unique(keys))
    sizes = np.bincount(claim, minlength=rows)
    wanted = claims.filing[claim] * _STRIDE + depends_on
    parent, is_repeated = _find_parents(keys.view(np.uint64), wanted.view(np.uint64), sizes)

    counted, lead_end = ~references.excepted, body.end.copy()
    np.minimum.at(lead_end, references.claim[counted], references.at[counted])

    warnings: Warnings = {}
    dangling, forward = np.zeros((2, rows), np.bool_)
    dangling[references.claim[counted & ~is_sound]] = True
    forward[claim[depends_on >= claims.number[claim]]] = True
    faults = {
        "refer to a claim that is cancelled or missing": dangling,
        "refer to themselves or to a later claim": forward,
        "refer to a claim without its number, and so count as independent": lack_their_number(
            body, lead_end == body.end
        ),
        "share their number with another": is_repeated,
    }
    for fault, flags in faults.items():
        add_in_claim_order(warnings, claims, [(row, fault) for row in flags.nonzero()[0].tolist()])
    for filing in is_cut.nonzero()[0].tolist():
        warnings.setdefault(filing, []).append(
            f"past {MAX_EXPANDED_REFERENCES:,} dependencies, a range is listed by its two ends"
        )
    return ClaimTree(sizes, depends_on, parent, Spans(body.data, body.start, lead_end), warnings)


def _resolve(
    references: ClaimReferences, claims: LiveClaims, live: Ints
) -> tuple[Ints, Ints, Flags, Flags]:
    """Each dependency's claim and number, which references are sound, and which filings are cut."""
    first, last, stated = references.first, references.last, references.stated
    filing = claims.filing[references.claim]
    low = live.searchsorted(filing * _STRIDE + first)
    found = np.maximum(live.searchsorted(filing * _STRIDE + last, "right") - low, 0)
    reference, number, budget = _expand(
        first, last, stated, filing, live, low, found, len(claims.sizes)
    )
    # A claim's last mention of a number counts: "claims 1 to 5, except claim 2".
    keys = references.claim[reference] * _STRIDE + number
    order = keys.argsort(kind="stable")
    keys, is_kept = keys[order], ~references.excepted[reference[order]]
    is_kept[:-1] &= keys[:-1] != keys[1:]
    claim, number = np.divmod(keys[is_kept], _STRIDE)
    return claim, number, found > (last - first) * stated, budget < 0


@kernel
def _expand(
    first: Ints,
    last: Ints,
    stated: Flags,
    filing: Ints,
    live: Ints,
    low: Ints,
    found: Ints,
    filings: int,
) -> tuple[Ints, Ints, Ints]:
    """Lists the numbers that each reference writes out, and the live ones between them.

    Those are `found` entries of `live`, from `low` on. Past its filing's budget, a range gives only
    the first and the last. Returns each number's reference, the number, and the budgets left.
    """
    budget = np.full(filings, MAX_EXPANDED_REFERENCES, np.int64)
    room = 4 * len(first) + min(int(found.sum()), filings * MAX_EXPANDED_REFERENCES)
    reference, number, size = np.empty(room, np.int64), np.empty(room, np.int64), 0
    for row in range(len(first)):
        begin = size
        if stated[row]:
            number[size], size = first[row], size + 1
        if stated[row] and last[row] > first[row]:
            number[size], size = last[row], size + 1
        if last[row] > first[row] or not stated[row]:
            budget[filing[row]] -= found[row]
            step = 1 if budget[filing[row]] >= 0 else max(1, found[row] - 1)
            for at in range(low[row], low[row] + found[row], step):
                number[size], size = live[at] % _STRIDE, size + 1
        reference[begin:size] = row
    return reference[:size], number[:size], budget


@kernel
def _find_parents(keys: Keys, wanted: Keys, sizes: Ints) -> tuple[Ints, Flags]:
    """For each wanted key, the latest row with it that comes before the row that wants it.

    Also flags the first row of each key that is repeated.
    """
    latest = np.full(slots_for(len(keys)), -1, np.int32)
    parent, first = np.empty(len(wanted), np.int64), np.arange(len(keys))
    is_repeated, begin = np.zeros(len(keys), np.bool_), 0
    for row in range(len(keys)):
        for entry in range(begin, begin + sizes[row]):
            parent[entry] = latest[slot_of(latest, keys, wanted[entry])]
        begin += sizes[row]
        slot = slot_of(latest, keys, keys[row])
        if latest[slot] >= 0:
            first[row] = first[latest[slot]]
            is_repeated[first[row]] = True
        latest[slot] = row
    return parent, is_repeated
