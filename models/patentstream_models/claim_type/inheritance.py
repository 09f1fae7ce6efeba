"""Decides which claims take a parent's type, and reads the others by rule."""

import re
from typing import NamedTuple

import numpy as np

from patentstream_models.claim_type.lexicon import DEFINING_MARKERS
from patentstream_models.claim_type.opening import Openings, read_openings
from patentstream_models.claim_type.rules import Rulings, apply_rules, says_how_it_is_made
from patentstream_models.claim_type.types import NONE, PROCESS, USE
from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.lookup import Lookup
from patentstream_models.columns.spans import Spans
from patentstream_models.columns.types import Flags, Ints, Keys
from patentstream_models.patents.claims.tree import ClaimTree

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
    """What a claim's lead, the words before its first reference, says of it and its parent.

    A claim inherits if it narrows its parent. That depends on whether the parent has the same noun,
    and if not, on the parent's category.
    """

    narrows_same_noun: Flags
    narrows_other_product: Flags
    narrows_other_activity: Flags
    made_by: Flags
    """As in "A gel made according to claim 1"."""


def trace_types(bodies: Spans, tree: ClaimTree) -> Trace:
    """Only an earlier claim can be a parent, so a cycle of references cannot be followed."""
    claims = np.arange(len(tree.sizes))
    is_child = np.zeros(len(claims), np.bool_)
    is_child[claims.repeat(tree.sizes)[tree.parent >= 0]] = True
    roots, children = claims[~is_child], claims[is_child]

    # 1. Read the claims without a parent, and with them each different lead of the others.
    distinct, place = _distinct(tree.lead.rows(children).head(_LEAD_CHARS))
    texts = Spans(
        bodies.data,
        np.concatenate([bodies.start[roots], distinct.start]),
        np.concatenate([bodies.end[roots], distinct.end]),
    )
    openings = read_openings(texts)
    noun, rulings = _noun_keys(openings), apply_rules(openings)
    leads = _read_leads(texts, openings, rulings, np.arange(len(noun)) >= len(roots))
    # `opening` and `lead` hold each claim's rows in those columns.
    opening, lead = np.full((2, len(claims)), _UNKNOWN)
    opening[roots], lead[children] = np.arange(len(roots)), len(roots) + place

    def trace() -> tuple[Ints, Flags]:
        return _trace(tree.sizes, tree.parent, opening, lead, noun, rulings.is_activity, *leads)

    # 2. A child may turn out to have a type of its own. Read it, and the claims that hang on it.
    source, is_by_process = trace()
    unread = claims[is_child & ((source == claims) | (source == _UNKNOWN))]
    if len(unread):
        openings = read_openings(bodies.rows(unread))
        opening[unread] = len(noun) + np.arange(len(unread))
        noun = np.concatenate([noun, _noun_keys(openings)])
        pairs = zip(rulings, apply_rules(openings), strict=True)
        rulings = Rulings._make(map(np.concatenate, pairs))
        source, is_by_process = trace()

    rulings = Rulings(*(column[opening] for column in rulings))
    rulings.set_product(is_by_process, PROCESS)
    return Trace(source, source == claims, rulings)


def _noun_keys(openings: Openings) -> Keys:
    return openings.target.tail(1).keys()


def _distinct(texts: Spans) -> tuple[Spans, Ints]:
    """The different texts, and each row's place among them."""
    keys = texts.keys()
    stands_for = Lookup(keys).places(keys)
    is_kept = stands_for == np.arange(len(keys))
    return texts.rows(is_kept), is_kept.cumsum()[stands_for] - 1


def _read_leads(texts: Spans, openings: Openings, rulings: Rulings, is_lead: Flags) -> _Leads:
    target, rest = openings
    is_direct = rest.passes(_LINK.fullmatch, is_lead)
    is_definite, encloses = np.zeros((2, len(is_lead)), np.bool_)
    if len(rows := (is_lead & ~is_direct).nonzero()[0]):
        lead, noun, link = (each.rows(rows).strings() for each in (texts, target.tail(1), rest))
        is_definite[rows] = list(map(bool, map(_DEFINITE.match, lead)))
        encloses[rows] = list(map(_encloses, noun, link))
        encloses |= rulings.type == USE

    narrows_other, is_thing = is_direct | (is_definite & ~encloses), ~rulings.is_activity
    return _Leads(
        narrows_same_noun=is_direct | is_definite | ~encloses,
        narrows_other_product=narrows_other & is_thing,
        narrows_other_activity=narrows_other & (rulings.is_activity | (rulings.type == NONE)),
        made_by=says_how_it_is_made(openings, is_lead & is_thing),
    )


def _encloses(noun: str, rest: str) -> bool:
    """As in "A kit comprising the pot of claim 1"."""
    return f" {noun} " in rest or bool(_ENCLOSES.search(rest))


@kernel
def _trace(
    sizes: Ints,
    parents: Ints,
    opening_of: Ints,
    lead_of: Ints,
    noun: Keys,
    is_activity: Flags,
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
            if source[parent] == _UNKNOWN or opening_of[source[parent]] == _UNKNOWN:
                chosen = _UNKNOWN
                break
            # In "The pump of any preceding claim", the pumps among them are meant.
            if noun[opening_of[source[parent]]] == noun[lead]:
                chosen = source[parent]
                break
            if chosen == claim:
                chosen = source[parent]

        if chosen in (claim, _UNKNOWN):
            source[claim] = chosen
            continue
        of_activity = is_activity[opening_of[chosen]] and not is_by_process[chosen]
        if made_by[lead] and of_activity:
            is_by_process[claim] = True
        elif noun[opening_of[chosen]] == noun[lead]:
            source[claim] = chosen if narrows_same_noun[lead] else claim
        elif narrows_other_activity[lead] if of_activity else narrows_other_product[lead]:
            source[claim] = chosen
    return source, is_by_process
