"""Decides which claims inherit a parent's type, and types the others by rule."""

import re
from typing import NamedTuple

import numpy as np

from patentstream_models.claim_type.lexicon import DEFINING_MARKERS
from patentstream_models.claim_type.opening import Openings, read_openings
from patentstream_models.claim_type.rules import RuleTypes, apply_rules, says_how_it_is_made
from patentstream_models.claim_type.types import NONE, PROCESS, USE
from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.lookup import distinct_of
from patentstream_models.columns.spans import Spans
from patentstream_models.columns.types import Flags, Ints, Keys
from patentstream_models.patents.claims.tree import ClaimTree

_PREAMBLE_CHARS = 600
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
    """For each claim, the row of the claim that decides its type: an ancestor, or itself."""
    is_own: Flags
    """Whether the claim has a type of its own, and so inherits none."""
    by_rule: RuleTypes
    """What the rules found. Meaningful only where `is_own` is set."""


class _Preambles(NamedTuple):
    """What a dependent claim's preamble, up to its first reference, says about its parent.

    A claim inherits if it narrows its parent. Which flag decides that depends on whether the
    parent's target has the same noun and, if not, on whether the parent is an activity.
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

    # 1. Apply the rules to the independent claims, and to each distinct preamble of the others.
    preambles = tree.preamble.rows(children).head(_PREAMBLE_CHARS)
    is_kept, place = distinct_of(preambles.keys())
    distinct = preambles.rows(is_kept)
    texts = Spans(
        bodies.data,
        np.concatenate([bodies.start[roots], distinct.start]),
        np.concatenate([bodies.end[roots], distinct.end]),
    )
    openings = read_openings(texts)
    noun, by_rule = _noun_keys(openings), apply_rules(openings)
    flags = _read_preambles(texts, openings, by_rule, np.arange(len(noun)) >= len(roots))
    # For each claim, the rows of its opening and of its preamble in those results.
    opening, preamble = np.full((2, len(claims)), _UNKNOWN)
    opening[roots], preamble[children] = np.arange(len(roots)), len(roots) + place

    def trace() -> tuple[Ints, Flags]:
        return _trace(tree.sizes, tree.parent, opening, preamble, noun, by_rule.is_activity, *flags)

    # 2. A dependent claim may have its own type. Apply the rules to it and its descendants too.
    source, is_by_process = trace()
    unread = claims[is_child & ((source == claims) | (source == _UNKNOWN))]
    if len(unread):
        openings = read_openings(bodies.rows(unread))
        opening[unread] = len(noun) + np.arange(len(unread))
        noun = np.concatenate([noun, _noun_keys(openings)])
        pairs = zip(by_rule, apply_rules(openings), strict=True)
        by_rule = RuleTypes._make(map(np.concatenate, pairs))
        source, is_by_process = trace()

    by_rule = RuleTypes._make(column[opening] for column in by_rule)
    by_rule.set_product(is_by_process, PROCESS)
    return Trace(source, source == claims, by_rule)


def _noun_keys(openings: Openings) -> Keys:
    return openings.target.tail(1).keys()


def _read_preambles(
    texts: Spans, openings: Openings, by_rule: RuleTypes, is_preamble: Flags
) -> _Preambles:
    target, rest = openings
    is_direct = rest.passes(_LINK.fullmatch, is_preamble)
    is_definite, encloses = np.zeros((2, len(is_preamble)), np.bool_)
    if len(rows := (is_preamble & ~is_direct).nonzero()[0]):
        preamble, noun, link = (each.rows(rows).strings() for each in (texts, target.tail(1), rest))
        is_definite[rows] = list(map(bool, map(_DEFINITE.match, preamble)))
        encloses[rows] = list(map(_encloses, noun, link, strict=True))
        encloses |= by_rule.type == USE

    narrows_other, is_thing = is_direct | (is_definite & ~encloses), ~by_rule.is_activity
    return _Preambles(
        narrows_same_noun=is_direct | is_definite | ~encloses,
        narrows_other_product=narrows_other & is_thing,
        narrows_other_activity=narrows_other & (by_rule.is_activity | (by_rule.type == NONE)),
        made_by=says_how_it_is_made(openings, is_preamble & is_thing),
    )


def _encloses(noun: str, rest: str) -> bool:
    """As in "A kit comprising the pot of claim 1"."""
    return f" {noun} " in rest or bool(_ENCLOSES.search(rest))


@kernel
def _trace(
    sizes: Ints,
    parents: Ints,
    opening_of: Ints,
    preamble_of: Ints,
    noun: Keys,
    is_activity: Flags,
    narrows_same_noun: Flags,
    narrows_other_product: Flags,
    narrows_other_activity: Flags,
    made_by: Flags,
) -> tuple[Ints, Flags]:
    """Each claim's `Trace.source`, and whether it is a product of its parent's process.

    The source is _UNKNOWN if it depends on a claim that the rules have not been applied to yet.
    """
    source, is_by_process, end = np.arange(len(sizes)), np.zeros(len(sizes), np.bool_), 0
    for claim in range(len(sizes)):
        preamble, chosen, end = preamble_of[claim], claim, end + sizes[claim]
        for parent in parents[end - sizes[claim] : end]:
            if parent < 0:
                continue
            if source[parent] == _UNKNOWN or opening_of[source[parent]] == _UNKNOWN:
                chosen = _UNKNOWN
                break
            # In "The pump of any preceding claim", the pumps among them are meant.
            if noun[opening_of[source[parent]]] == noun[preamble]:
                chosen = source[parent]
                break
            if chosen == claim:
                chosen = source[parent]

        if chosen in (claim, _UNKNOWN):
            source[claim] = chosen
            continue
        of_activity = is_activity[opening_of[chosen]] and not is_by_process[chosen]
        if made_by[preamble] and of_activity:
            is_by_process[claim] = True
        elif noun[opening_of[chosen]] == noun[preamble]:
            source[claim] = chosen if narrows_same_noun[preamble] else claim
        elif narrows_other_activity[preamble] if of_activity else narrows_other_product[preamble]:
            source[claim] = chosen
    return source, is_by_process
