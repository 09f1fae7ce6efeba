"""Decides which claims take a parent's type, and reads the others by rule."""

import re
from typing import NamedTuple

import numpy as np

from patentstream_models.claim_type.lexicon import DEFINING_MARKERS
from patentstream_models.claim_type.opening import Openings, read_openings
from patentstream_models.claim_type.rules import Rulings, apply_rules, says_how_it_is_made
from patentstream_models.claim_type.types import NONE, PROCESS, USE
from patentstream_models.claims.spans import Spans
from patentstream_models.claims.tree import ClaimTree
from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.lookup import Lookup
from patentstream_models.columns.ragged import rows_of
from patentstream_models.columns.types import Flags, Ints, Keys

_LEAD_CHARS = 600
# All that stands between the target and "claim" in "A pot as set forth in any preceding claim".
_LINK = re.compile(
    r"(?:\W*+\b(?:of|to|in|as|is|per|with|by|according|accordance|pursuant|claimed|recited|defined"
    r"|described|specified|set|forth|out|any|anyone|one|either|at|least|or|more|the|a|patent"
    r"|preceding|previous|foregoing|above)\b)*+\W*+"
)
_ENCLOSES = re.compile(rf"\b(?:{'|'.join(sorted(DEFINING_MARKERS))})\b")
_DEFINITE = re.compile(r"the(?:\s|$)|said", re.IGNORECASE)
_UNKNOWN = -1


class Trace(NamedTuple):
    source: Ints
    """For each claim, the row of the one that it has its type from: an ancestor, or itself."""
    is_own: Flags
    """It inherits nothing."""
    rulings: Rulings
    """Only those of the claims that inherit nothing count."""


class _Leads(NamedTuple):
    """What the words before a reference say of the claim's relation to its parent."""

    noun: Keys
    narrows_same_noun: Flags
    narrows_other_product: Flags
    narrows_other_activity: Flags
    made_by: Flags
    """As in "A gel made according to claim 1"."""


def trace_types(bodies: Spans, tree: ClaimTree) -> Trace:
    """Only an earlier claim can be a parent, so a cycle of references cannot be followed."""
    rows = len(tree.sizes)
    rulings, noun, is_read = Rulings.none(rows), np.zeros(rows, np.uint64), np.ones(rows, np.bool_)

    def keep(claims: Ints, openings: Openings, found: Rulings) -> None:
        noun[claims] = openings.target.last.key[: len(claims)]
        for column, new in zip(rulings, found, strict=True):
            column[claims] = new[: len(claims)]

    # 1. Read the claims without a parent, and each different lead of the others.
    is_read[rows_of(tree.sizes)[tree.parent >= 0]] = False
    roots, children = is_read.nonzero()[0], (~is_read).nonzero()[0]
    distinct, place = _distinct(tree.lead.rows(children).head(_LEAD_CHARS))
    texts = Spans(
        bodies.data,
        np.concatenate([bodies.start[roots], distinct.start]),
        np.concatenate([bodies.end[roots], distinct.end]),
    )
    found = apply_rules(openings := read_openings(texts))
    keep(roots, openings, found)
    leads = _read_leads(texts, openings, found, np.arange(len(texts.start)) >= len(roots))
    lead = np.full(rows, _UNKNOWN)
    lead[children] = len(roots) + place

    def trace() -> tuple[Ints, Flags]:
        return _trace(tree.sizes, tree.parent, is_read, noun, rulings.is_activity, lead, *leads)

    # 2. A child may turn out to have a type of its own. Read it, and the claims that hang on it.
    source, is_by_process = trace()
    unread = (~is_read & ((source == np.arange(rows)) | (source == _UNKNOWN))).nonzero()[0]
    if len(unread):
        openings = read_openings(bodies.rows(unread))
        keep(unread, openings, apply_rules(openings))
        is_read[unread] = True
        source, is_by_process = trace()
    rulings.set_product(is_by_process, PROCESS)
    return Trace(source, source == np.arange(rows), rulings)


def _distinct(texts: Spans) -> tuple[Spans, Ints]:
    """The different texts, and each row's place among them."""
    keys = texts.keys()
    stands_for = Lookup(keys).places(keys)
    is_kept = stands_for == np.arange(len(keys))
    return texts.rows(is_kept), is_kept.cumsum()[stands_for] - 1


def _read_leads(texts: Spans, openings: Openings, rulings: Rulings, is_lead: Flags) -> _Leads:
    target, rest = openings
    is_direct = rest.passes(_LINK.fullmatch, is_lead)
    is_indirect = is_lead & ~is_direct
    is_definite = texts.passes(_DEFINITE.match, is_indirect & texts.starts_with(("the", "said")))
    # As in "A kit comprising the pot of claim 1", and "Use of the pot of claim 1".
    encloses = rulings.type == USE
    strings = target.tail(1).rows(is_indirect).strings(), rest.rows(is_indirect).strings()
    encloses[is_indirect] |= np.fromiter(map(_encloses, *strings), np.bool_)

    narrows_other = is_direct | (is_definite & ~encloses)
    return _Leads(
        noun=target.last.key,
        narrows_same_noun=is_direct | is_definite | ~encloses,
        narrows_other_product=narrows_other & ~rulings.is_activity,
        narrows_other_activity=narrows_other & (rulings.is_activity | (rulings.type == NONE)),
        made_by=~rulings.is_activity & says_how_it_is_made(openings),
    )


def _encloses(noun: str, rest: str) -> bool:
    return f" {noun} " in rest or bool(_ENCLOSES.search(rest))


@kernel
def _trace(
    sizes: Ints,
    parents: Ints,
    is_read: Flags,
    noun: Keys,
    is_activity: Flags,
    lead_of: Ints,
    lead_noun: Keys,
    narrows_same_noun: Flags,
    narrows_other_product: Flags,
    narrows_other_activity: Flags,
    made_by: Flags,
) -> tuple[Ints, Flags]:
    """Each claim's source, and whether it is the product of its parent's process.

    The source is unknown if the choice depends on a claim that is not read yet.
    """
    source, is_by_process, end = np.arange(len(sizes)), np.zeros(len(sizes), np.bool_), 0
    for claim in range(len(sizes)):
        lead, chosen, end = lead_of[claim], claim, end + sizes[claim]
        for parent in parents[end - sizes[claim] : end]:
            if parent < 0:
                continue
            if source[parent] == _UNKNOWN or not is_read[source[parent]]:
                chosen = _UNKNOWN
                break
            # In "The pump of any preceding claim", the pumps among them are meant.
            if noun[source[parent]] == lead_noun[lead]:
                chosen = source[parent]
                break
            if chosen == claim:
                chosen = source[parent]

        if chosen in (claim, _UNKNOWN):
            source[claim] = chosen
            continue
        of_activity = is_activity[chosen] and not is_by_process[chosen]
        if made_by[lead] and of_activity:
            is_by_process[claim] = True
        elif noun[chosen] == lead_noun[lead]:
            source[claim] = chosen if narrows_same_noun[lead] else claim
        elif narrows_other_activity[lead] if of_activity else narrows_other_product[lead]:
            source[claim] = chosen
    return source, is_by_process
