"""Decides which claims take a parent's type, and reads the others by rule."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from patentstream_models.claim_type.lexicon import DEFINING_MARKERS
from patentstream_models.claim_type.opening import Opening, read_opening
from patentstream_models.claim_type.rules import (
    PRODUCT_BY_PROCESS,
    Ruling,
    apply_rules,
    says_how_it_is_made,
)
from patentstream_models.claims.tree import ClaimNode
from patentstream_models.enrichment.claims import Category

_LEAD_CHARS = 600
# All that stands between the target and "claim" in "A pot as set forth in any preceding claim".
_LINK = re.compile(
    r"(?:\W*+\b(?:of|to|in|as|is|per|with|by|according|accordance|pursuant|claimed|recited|defined"
    r"|described|specified|set|forth|out|any|anyone|one|either|at|least|or|more|the|a|patent"
    r"|preceding|previous|foregoing|above)\b)*+\W*+"
)
_ENCLOSES = re.compile(rf"\b(?:{'|'.join(sorted(DEFINING_MARKERS))})\b")


class Own(NamedTuple):
    """A claim with a type of its own. Without a ruling, the model decides."""

    opening: Opening
    ruling: Ruling | None


class Inherited(NamedTuple):
    parent: int
    """Its place among the live claims."""


class _Lead(NamedTuple):
    """The words before a claim's first reference."""

    noun: str
    ruling: Ruling | None
    definite: bool
    direct: bool
    encloses: bool
    """As in "A kit comprising the pot of claim 1"."""
    made_by: bool
    """As in "A gel made according to claim 1"."""


def trace_types(claims: Sequence[ClaimNode]) -> list[Own | Inherited]:
    """Only an earlier claim can be a parent, so a cycle of references cannot be followed."""
    traced: list[Own | Inherited] = []
    roots: list[Own] = []
    place_of: dict[int, int] = {}
    for place, claim in enumerate(claims):
        parent, ruling = None, None
        if earlier := [place_of[number] for number in claim.depends_on if number in place_of]:
            lead = _read_lead(claim.body[: claim.reference_at][:_LEAD_CHARS])
            parent = earlier[0] if len(earlier) == 1 else _likeliest_parent(lead, earlier, roots)
            if lead.made_by and _category(roots[parent]) == "activity":
                parent, ruling = None, PRODUCT_BY_PROCESS
            elif not _narrows(lead, roots[parent]):
                parent = None
        if parent is None:
            opening = read_opening(claim.body)
            roots.append(Own(opening, ruling or apply_rules(opening)))
            traced.append(roots[-1])
        else:
            roots.append(roots[parent])
            traced.append(Inherited(parent))
        place_of[claim.number] = place
    return traced


@lru_cache(maxsize=4_096)  # most dependent claims start with the same few words
def _read_lead(words: str) -> _Lead:
    opening = read_opening(words)
    noun, ruling = _noun(opening), apply_rules(opening)
    is_activity = ruling and ruling.category == "activity"
    return _Lead(
        noun=noun,
        ruling=ruling,
        definite=words[:4].lower().split() in (["the"], ["said"]),
        direct=bool(_LINK.fullmatch(opening.rest)),
        encloses=bool(_ENCLOSES.search(opening.rest)) or f" {noun} " in opening.rest,
        made_by=not is_activity and says_how_it_is_made(opening),
    )


def _likeliest_parent(lead: _Lead, earlier: list[int], roots: list[Own]) -> int:
    """In "The pump of any preceding claim", the pumps among them are meant."""
    return next((at for at in earlier if _noun(roots[at].opening) == lead.noun), earlier[0])


def _narrows(lead: _Lead, parent: Own) -> bool:
    same_noun = lead.noun == _noun(parent.opening)
    if lead.ruling and lead.ruling.category != _category(parent) and not same_noun:
        return False
    if lead.direct:
        return True
    if lead.encloses or (lead.ruling and lead.ruling.type == "use"):
        return lead.definite and same_noun
    return lead.definite or same_noun


def _category(claim: Own) -> Category:
    return claim.ruling.category if claim.ruling else "product"


def _noun(opening: Opening) -> str:
    return opening.target[-1] if opening.target else ""
