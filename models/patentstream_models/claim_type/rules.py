"""Types the claims whose target names their type, and grades how plainly it does.

Each rule is a column of flags. A pattern runs only on the rows that words alone cannot settle.
"""

import re
from typing import NamedTuple

import numpy as np

from patentstream_models.claim_type.lexicon import (
    BIOLOGICAL_NOUNS,
    BIOLOGY,
    CARRIER_QUALITIES,
    CARRIERS,
    COMPUTING_PARTS,
    COMPUTING_WORDS,
    CONJUNCTIONS,
    MAKING_NOUNS,
    MAKING_VERBS,
    MEDIUM_WORDS,
    NOT_ARTICLES,
    NOT_BIOLOGICAL,
    TYPE_NAMES,
    TYPE_WORDS,
)
from patentstream_models.claim_type.opening import Openings
from patentstream_models.claim_type.types import (
    COMPOSITION,
    IS_ACTIVITY,
    MEDIUM,
    METHOD,
    NONE,
    PROCESS,
    TYPES,
    USE,
    Grade,
    TypeFlags,
)
from patentstream_models.claim_type.word_lists import WORD_CHARACTERS, WordColumn, WordLists
from patentstream_models.claims.spans import Spans
from patentstream_models.columns.types import Flags, Ints
from patentstream_models.enrichment.claims import ClaimType

# These read what follows the target.
_MAKING = re.compile(
    rf"(?:, )?(?:(?:of|for|to) )?(?:the )?(?:\w+ly )?(?:\w+ing (?:and|or|and/or) )?"
    rf"(?:{'|'.join(MAKING_VERBS)})(?:e|ing|tion|ation|s|[sz]ing)?\b"
    rf"(?! (?:of )?(?:an? |the )?(?:[\w-]+ ){{0,2}}(?:{'|'.join(sorted(NOT_ARTICLES))})s?"
    r"(?:[,:.]|$| (?:of|for|from|in|on|by|with|using|based|that|to|comprising)\b))"
    r"|of (?:[\w-]+(?<!ing) ){1,2}(?:production|manufacture|fabrication|synthesis)\b"
)
_WHICH_IS = (
    *(f"{which} {verb} " for which in ("which", "that") for verb in ("is", "are", "can be")),
    *("being ", "when ", "whenever ", "as "),
)
_MADE = "produced|prepared|made|obtained|obtainable|formed|manufactured|fabricated"
_MADE_OR_DERIVED = f"{_MADE}|created|generated|synthesised|synthesized|resulting|derived"
_MADE_BY = (
    rf"(?:{_MADE_OR_DERIVED}) (?:by|according to|in accordance with|using|from|with|through|via)"
)
_A_PROCESS = r"(?:(?:using|performing) )?(?:an?|the) (?:[\w-]+ ){0,4}(?:method|process|steps)\b"
# These two read what `_how_it_is_made` leaves.
_BY_PROCESS = re.compile(rf"{_MADE_BY} {_A_PROCESS}|(?:{_MADE}) by(?::| \w+ing\b)")
_BY_CLAIM = re.compile(rf"{_MADE_BY}(?: (?:any|one|either|of|the|preceding))*$")
_MADE_WORDS = tuple(_MADE_OR_DERIVED.split("|"))
# "A library of vectors produced by the method of claim 1"
_OF_PRODUCTS = re.compile(
    rf"of (?:[\w-]+(?<!ing) ){{1,7}}{_MADE_BY} {_A_PROCESS} (?:\w+ ){{1,6}}claim"
)
_BIOLOGY = re.compile(BIOLOGY, re.VERBOSE)
_BIOLOGY_CHARS = 100
# Europe's form for a new use of a known substance. A claim to a device would go on to its parts.
_MEDICAL_USE = re.compile(
    r"for use (?:as an? (?:medicament|medicine|drug)|in (?:an? method (?:of|for) |the )?"
    r"(?:therapy|medicine|treating|treatment|preventing|prevention|prophylaxis))"
    r"(?!.*\b(?:compris|having|including|characteri|configured|adapted))"
)
_LISTS_STEPS = re.compile(
    r"[^:;]{0,200}?(?:the steps of|comprising:? (?:\w+ly )?\w+ing (?:an?|the) )"
)
_OF = re.compile("of ")
_OF_PROCESS = re.compile(r"of (?:the |a )?(?:method|process)\b")
_HOLDS_PROGRAM = re.compile(
    r"[^:;]{0,80}\b(?:instructions|program|programs|code|software|readable)\b"
)
_HOLDS_CARRIER = re.compile(
    r".{0,120}\b(?:(?:readable|usable|accessible|transitory),? (?:[\w-]+,? ){0,3}?|storage )"
    r"(?:medi(?:um|a)|memory|storage|instructions|program)\b"
)
_STORES = re.compile(r"(?:, )?(?:storing|that stores|readable|having (?:\w+ ){0,2}stored)\b")


class Rulings(NamedTuple):
    type: Ints
    """NONE where no rule applies."""
    is_activity: Flags
    confidence: Ints
    """High: the target is a type word. Medium: it has more words. Low: it names two types."""

    @classmethod
    def none(cls, rows: int) -> "Rulings":
        return cls(np.full(rows, NONE), np.zeros(rows, np.bool_), np.full(rows, NONE))

    def set_product(self, rows: Flags, claim_type: int, confidence: int = Grade.MEDIUM) -> None:
        self.type[rows], self.is_activity[rows] = claim_type, False
        self.confidence[rows] = confidence


class _Nouns:
    def __init__(self, types: dict[str, ClaimType]) -> None:
        self._words = tuple(types)
        self._types = np.array([*map(TYPES.index, types.values()), NONE])

    def type_of(self, column: WordColumn) -> Ints:
        return self._types[column.places_in(self._words)]


_TYPE_NAMES, _TYPE_WORDS = _Nouns(TYPE_NAMES), _Nouns(TYPE_WORDS)


def apply_rules(openings: Openings) -> Rulings:
    """The first rule that applies decides. By its noun, "A process cartridge" is no process."""
    target, rest = openings
    rulings = Rulings.none(len(target.sizes))
    is_open = (target.sizes > 0) & (_alternatives(target).sum(1) < 2)

    # 1. A medium is named by a phrase.
    is_medium = is_open & _is_medium(openings)
    rulings.set_product(is_medium, MEDIUM)
    rulings.confidence[is_medium & target.has_only(MEDIUM_WORDS)] = Grade.HIGH
    is_open &= ~is_medium

    named = _TYPE_WORDS.type_of(target.last)
    is_application = (target.sizes == 1) & target.last.equals("application")
    named[rest.passes(_OF.match, is_application)] = USE  # translated from Chinese

    # 2. A thing that is defined by how it is made.
    is_by_process = _is_product_by_process(openings, is_open & ~IS_ACTIVITY[named])
    rulings.set_product(is_by_process, PROCESS)
    is_open &= ~is_by_process

    # 3. Matter, whose noun does not tell.
    rulings.set_product(_is_matter(openings, is_open & (named == NONE)), COMPOSITION)
    is_open &= named != NONE

    # 4. The noun names the type.
    rulings.type[is_open], rulings.is_activity[is_open] = (
        named[is_open],
        IS_ACTIVITY[named[is_open]],
    )
    rulings.confidence[is_open] = _grade(target, named)[is_open]
    rulings.type[_makes_something(openings, is_open & (named == METHOD))] = PROCESS
    return rulings


def possible_types(openings: Openings) -> TypeFlags:
    """What the model may choose from. A claim to an activity says so, or lists steps."""
    target, rest = openings
    words, following = target.words, target.following
    is_method_word = (_TYPE_NAMES.type_of(words) == METHOD) & (following.key != 0)
    names_activity = is_method_word & (~words.equals("process") | following.is_in(CONJUNCTIONS))
    may_be_activity = target.any(names_activity) | (target.sizes == 0)
    may_be_activity |= rest.passes(_LISTS_STEPS.match, ~may_be_activity)

    possible = may_be_activity[:, None] | ~IS_ACTIVITY[: len(TYPES)]
    possible[:, MEDIUM] = _is_about_computing(target.text) | _is_about_computing(rest)
    offered = _alternatives(target)
    return np.where(offered.sum(1, keepdims=True) > 1, offered, possible)


def says_how_it_is_made(openings: Openings) -> Flags:
    """Of the words before a reference, like "A gel made according to"."""
    return _how_it_is_made(openings.rest, _BY_CLAIM)


def _alternatives(target: WordLists) -> TypeFlags:
    """The types that a target such as "method and apparatus" offers side by side."""
    named, following = _TYPE_NAMES.type_of(target.words), target.following
    is_offered = (named != NONE) & (following.is_in(CONJUNCTIONS) | (following.key == 0))
    offered = np.zeros((len(target.sizes), len(TYPES)), np.bool_)
    offered[target.row[is_offered], named[is_offered]] = True
    return offered


def _grade(target: WordLists, claim_type: Ints) -> Ints:
    named = _TYPE_NAMES.type_of(target.words)
    names_another = target.any((named != NONE) & (named != claim_type[target.row]))
    grade = np.where(names_another, Grade.LOW, Grade.MEDIUM)
    grade[target.sizes == 1] = Grade.HIGH
    return grade


def _is_medium(openings: Openings) -> Flags:
    target, rest = openings
    noun, modifier, qualified = target.last, target.from_end(2), target.has(CARRIER_QUALITIES)
    is_article = rest.passes(_HOLDS_CARRIER.match, noun.is_in(("article", "product")))
    is_code = noun.is_in(("code", "instructions")) & (qualified | target.has(("computer",)))

    # "A program storage device readable by a machine"
    is_device, is_carrier = noun.is_in(("device", "devices")), noun.is_in(CARRIERS)
    is_named = qualified & (is_carrier | (is_device & target.has_only(MEDIUM_WORDS)))

    # Not "A culture medium", or "A recording medium" that is paper.
    is_media = noun.is_in(("medium", "mediums", "media", "medias"))
    is_media |= noun.equals("carrier") & modifier.equals("data")
    is_named |= is_media & modifier.equals("storage")
    is_storage = is_device & modifier.is_in(("storage", "memory"))
    is_storage |= is_carrier & ~is_media & ~noun.equals("product")
    stores = rest.passes(_STORES.match, is_storage & ~is_named)
    holds_program = rest.passes(_HOLDS_PROGRAM.match, stores | (is_media & ~is_named))
    return is_article | is_code | is_named | holds_program


def _is_matter(openings: Openings, where: Flags) -> Flags:
    target, rest = openings
    if not where.any():
        return where
    is_living = where & target.last.is_in(BIOLOGICAL_NOUNS) & ~target.has(NOT_BIOLOGICAL)
    strings = target.text.rows(is_living).strings(), rest.rows(is_living).strings()
    is_living[is_living.nonzero()] = list(map(_is_near_biology, *strings))

    is_crystal = target.first.is_in(("crystalline", "crystal", "polymorphic"))
    is_solid_form = where & is_crystal & target.has(("form",))
    rest = rest.without_prefix((", ",))
    is_for_use = where & rest.starts_with(("for use ",))
    return is_living | is_solid_form | rest.passes(_MEDICAL_USE.match, is_for_use)


def _is_near_biology(target: str, rest: str) -> bool:
    """What follows "for" is a purpose: "A plant for purifying antibodies"."""
    near = f" {rest[:_BIOLOGY_CHARS]}".partition(" for ")[0].lstrip()
    return bool(_BIOLOGY.search(f"{target} {near}"))


def _makes_something(openings: Openings, where: Flags) -> Flags:
    target, rest = openings
    is_named = target.from_end(2).is_in(MAKING_NOUNS) & ~target.from_end(3).is_in(NOT_ARTICLES)
    return (where & is_named) | rest.passes(_MAKING.match, where & rest.contains(*MAKING_VERBS))


def _is_product_by_process(openings: Openings, where: Flags) -> Flags:
    target, rest = openings
    is_just_product = (target.sizes == 1) & target.last.equals("product")
    return where & (
        _how_it_is_made(rest, _BY_PROCESS)
        | rest.passes(
            _OF_PRODUCTS.match, where & rest.starts_with(("of ",)) & rest.contains("claim")
        )
        | rest.passes(_OF_PROCESS.match, is_just_product)
    )


def _how_it_is_made(rest: Spans, pattern: re.Pattern[str]) -> Flags:
    """Matches the pattern after an optional ", which is"."""
    rest = rest.without_prefix((", ",)).without_prefix(_WHICH_IS)
    return rest.passes(pattern.match, rest.starts_with(_MADE_WORDS))


def _is_about_computing(text: Spans) -> Flags:
    return text.contains(*COMPUTING_PARTS) | WordLists(text, WORD_CHARACTERS).has(COMPUTING_WORDS)
