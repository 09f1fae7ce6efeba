"""Types the claims whose target names their type, and grades how plainly it does."""

import re
from typing import NamedTuple

from patentstream_models.claim_type.lexicon import (
    BIOLOGICAL_NOUNS,
    BIOLOGY,
    CARRIER_QUALITIES,
    CARRIERS,
    CONJUNCTIONS,
    MAKING_NOUNS,
    MAKING_VERBS,
    MEDIUM_WORDS,
    NOT_ARTICLES,
    NOT_BIOLOGICAL,
    TYPE_NAMES,
    TYPE_WORDS,
)
from patentstream_models.claim_type.opening import Opening
from patentstream_models.enrichment.claims import Category, ClaimType, Confidence

ACTIVITIES: tuple[ClaimType, ...] = ("method", "use", "process")
THINGS: tuple[ClaimType, ...] = ("composition", "apparatus", "system", "medium")

# These read what follows the target.
_MAKING = re.compile(
    rf"(?:, )?(?:(?:of|for|to) )?(?:the )?(?:\w+ly )?(?:\w+ing (?:and|or|and/or) )?"
    rf"(?:{MAKING_VERBS})(?:e|ing|tion|ation|s|[sz]ing)?\b"
    rf"(?! (?:of )?(?:an? |the )?(?:[\w-]+ ){{0,2}}(?:{'|'.join(sorted(NOT_ARTICLES))})s?"
    r"(?:[,:.]|$| (?:of|for|from|in|on|by|with|using|based|that|to|comprising)\b))"
    r"|of (?:[\w-]+(?<!ing) ){1,2}(?:production|manufacture|fabrication|synthesis)\b"
)
_WHICH_IS = r"(?:, )?(?:(?:which|that) (?:is|are|can be) |being |when |whenever |as )?"
_MADE = r"produced|prepared|made|obtained|obtainable|formed|manufactured|fabricated"
_MADE_BY = (
    rf"(?:{_MADE}|created|generated|synthesi[sz]ed|resulting|derived)"
    r" (?:by|according to|in accordance with|using|from|with|through|via)"
)
_A_PROCESS = r"(?:(?:using|performing) )?(?:an?|the) (?:[\w-]+ ){0,4}(?:method|process|steps)\b"
_BY_PROCESS = re.compile(
    rf"{_WHICH_IS}(?:{_MADE_BY} {_A_PROCESS}|(?:{_MADE}) by(?::| \w+ing\b))"
    # "A library of vectors produced by the method of claim 1"
    rf"|of (?:[\w-]+(?<!ing) ){{1,7}}{_MADE_BY} {_A_PROCESS} (?:\w+ ){{1,6}}claim"
)
_BY_CLAIM = re.compile(rf"{_WHICH_IS}{_MADE_BY}(?: (?:any|one|either|of|the|preceding))*$")
_BIOLOGY = re.compile(BIOLOGY, re.VERBOSE)
_BIOLOGY_CHARS = 100
# Europe's form for a new use of a known substance. A claim to a device would go on to its parts.
_MEDICAL_USE = re.compile(
    r"(?:, )?for use (?:as an? (?:medicament|medicine|drug)|in (?:an? method (?:of|for) |the )?"
    r"(?:therapy|medicine|treating|treatment|preventing|prevention|prophylaxis))"
    r"(?!.*\b(?:compris|having|including|characteri|configured|adapted))"
)
_COMPUTING = re.compile(
    r"comput|program|software|instruction|readable|processor|memory"
    r"|\b(?:stor(?:ed|ing|age)|code|data|medi(?:um|a))\b"
)
_LISTS_STEPS = re.compile(
    r"[^:;]{0,200}?(?:the steps of|comprising:? (?:\w+ly )?\w+ing (?:an?|the) )"
)
_OF_PROCESS = re.compile(r"of (?:the |a )?(?:method|process)\b")
_HOLDS_PROGRAM = re.compile(
    r"[^:;]{0,80}\b(?:instructions|program|programs|code|software|readable)\b"
)
_HOLDS_CARRIER = re.compile(
    r".{0,120}\b(?:(?:readable|usable|accessible|transitory),? (?:[\w-]+,? ){0,3}?|storage )"
    r"(?:medi(?:um|a)|memory|storage|instructions|program)\b"
)
_STORES = re.compile(r"(?:, )?(?:storing|that stores|readable|having (?:\w+ ){0,2}stored)\b")


class Ruling(NamedTuple):
    type: ClaimType
    category: Category
    confidence: Confidence
    """High: the target is a type word. Medium: it has more words. Low: it names two types."""


PRODUCT_BY_PROCESS = Ruling("process", "product", "medium")


def category_of(claim_type: ClaimType) -> Category:
    return "activity" if claim_type in ACTIVITIES else "product"


def apply_rules(opening: Opening) -> Ruling | None:
    """English puts the noun last: "A process cartridge" is no process."""
    target = opening.target
    if not target or alternatives(target):
        return None
    if _is_medium(opening):
        return Ruling("medium", "product", "high" if MEDIUM_WORDS.issuperset(target) else "medium")
    noun = target[-1]
    claim_type = TYPE_WORDS.get(noun)
    if target == ["application"] and opening.rest.startswith("of "):  # translated from Chinese
        claim_type = "use"
    if claim_type not in ACTIVITIES and _is_product_by_process(opening):
        return PRODUCT_BY_PROCESS
    if claim_type is None:
        return Ruling("composition", "product", "medium") if _is_matter(opening) else None
    confidence = _grade(target, claim_type)
    if claim_type == "method" and _makes_something(opening):
        claim_type = "process"
    return Ruling(claim_type, category_of(claim_type), confidence)


def alternatives(target: list[str]) -> tuple[ClaimType, ...]:
    """The types that a target such as "method and apparatus" offers side by side."""
    if CONJUNCTIONS.isdisjoint(target):
        return ()
    named = [
        TYPE_NAMES[word]
        for word, following in zip(target, [*target[1:], "and"], strict=False)
        if word in TYPE_NAMES and following in CONJUNCTIONS
    ]
    offered = tuple(dict.fromkeys(named))
    return offered if len(offered) > 1 else ()


def possible_types(opening: Opening) -> tuple[ClaimType, ...]:
    """What the model may choose from. A claim to an activity says so, or lists steps."""
    if offered := alternatives(opening.target):
        return offered
    names_activity = any(
        TYPE_NAMES.get(word) == "method" and (word != "process" or following in CONJUNCTIONS)
        for word, following in zip(opening.target, opening.target[1:], strict=False)
    )
    things = THINGS
    if not _COMPUTING.search(" ".join([*opening.target, opening.rest])):
        things = tuple(each for each in THINGS if each != "medium")
    if names_activity or not opening.target or _LISTS_STEPS.match(opening.rest):
        return ACTIVITIES + things
    return things


def says_how_it_is_made(opening: Opening) -> bool:
    """Of the words before a reference, like "A gel made according to"."""
    return bool(_BY_CLAIM.match(opening.rest))


def _grade(target: list[str], claim_type: ClaimType) -> Confidence:
    if len(target) == 1:
        return "high"
    names_another = any(TYPE_NAMES.get(word, claim_type) != claim_type for word in target)
    return "low" if names_another else "medium"


def _is_medium(opening: Opening) -> bool:
    target, rest = opening
    noun, qualified = target[-1], not CARRIER_QUALITIES.isdisjoint(target)
    if noun in ("article", "product") and _HOLDS_CARRIER.match(rest):
        return True
    if noun in ("device", "devices"):  # "A program storage device readable by a machine"
        is_storage = target[-2:-1] in (["storage"], ["memory"])
        only_medium_words = qualified and MEDIUM_WORDS.issuperset(target)
        return only_medium_words or (is_storage and _stores_program(rest))
    if noun in ("code", "instructions"):
        return qualified or "computer" in target
    if noun not in CARRIERS:
        return False
    if qualified:
        return True
    # Not "A culture medium", or "A recording medium" that is paper.
    if noun.startswith("medi") or target[-2:] == ["data", "carrier"]:
        return target[-2:-1] == ["storage"] or bool(_HOLDS_PROGRAM.match(rest))
    return noun != "product" and _stores_program(rest)


def _stores_program(rest: str) -> bool:
    return bool(_STORES.match(rest) and _HOLDS_PROGRAM.match(rest))


def _is_matter(opening: Opening) -> bool:
    """Where the noun alone does not tell."""
    target, rest = opening
    if target[-1] in BIOLOGICAL_NOUNS:
        # What follows "for" is a purpose: "A plant for purifying antibodies".
        near = [*target, f" {rest[:_BIOLOGY_CHARS]}".partition(" for ")[0].lstrip()]
        if NOT_BIOLOGICAL.isdisjoint(target) and _BIOLOGY.search(" ".join(near)):
            return True
    is_solid_form = "form" in target and target[0] in ("crystalline", "crystal", "polymorphic")
    return is_solid_form or bool(_MEDICAL_USE.match(rest))


def _makes_something(opening: Opening) -> bool:
    *before, modifier, _ = "", *opening.target
    named = modifier in MAKING_NOUNS and before[-1] not in NOT_ARTICLES
    return named or bool(_MAKING.match(opening.rest))


def _is_product_by_process(opening: Opening) -> bool:
    return bool(
        _BY_PROCESS.match(opening.rest)
        or (opening.target == ["product"] and _OF_PROCESS.match(opening.rest))
    )
