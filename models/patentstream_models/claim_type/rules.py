"""The rules that type a claim from its target, with a grade of confidence.

Each rule is a boolean column over the batch. Regular expressions are slow, so they run only on the
rows that word look-ups cannot settle.
"""

import re
from typing import NamedTuple

import numpy as np

from patentstream_models.claim_type.lexicon import (
    BIOLOGICAL_NOUNS,
    BIOLOGY,
    CARRIER_QUALITIES,
    CARRIERS,
    CODE,
    CODE_QUALITIES,
    COMPUTING_PARTS,
    COMPUTING_WORDS,
    CONJUNCTIONS,
    CRYSTALLINE,
    DEVICES,
    FORM,
    GOODS,
    INTANGIBLES,
    MAKING_NOUNS,
    MAKING_VERBS,
    MEDIA,
    MEDIUM_WORDS,
    NOT_BIOLOGICAL,
    STORES,
    TYPE_NAMES,
    TYPE_WORDS,
    USE_NOUNS,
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
from patentstream_models.claim_type.word_lists import NO_WORD, WORD_CHARACTERS, WordLists, by_word
from patentstream_models.columns.spans import Spans
from patentstream_models.columns.types import Flags, Ints

# These patterns match the text that follows the target.
_MAKING = re.compile(
    rf"(?:, )?(?:(?:of|for|to) )?(?:the )?(?:\w+ly )?(?:\w+ing (?:and|or|and/or) )?"
    rf"(?:{MAKING_VERBS})(?:e|ing|tion|ation|s|[sz]ing)?\b"
    rf"(?! (?:of )?(?:an? |the )?(?:[\w-]+ ){{0,2}}(?:{'|'.join(sorted(INTANGIBLES))})s?"
    r"(?:[,:.]|$| (?:of|for|from|in|on|by|with|using|based|that|to|comprising)\b))"
    r"|of (?:[\w-]+(?<!ing) ){1,2}(?:production|manufacture|fabrication|synthesis)\b"
)
_WHICH_IS = r"(?:, )?(?:(?:which|that) (?:is|are|can be) |being |when |whenever |as )?"
_MADE = "produced|prepared|made|obtained|obtainable|formed|manufactured|fabricated"
_MADE_OR_DERIVED = f"{_MADE}|created|generated|synthesised|synthesized|resulting|derived"
_MADE_BY = (
    rf"(?:{_MADE_OR_DERIVED}) (?:by|according to|in accordance with|using|from|with|through|via)"
)
_A_PROCESS = r"(?:(?:using|performing) )?(?:an?|the) (?:[\w-]+ ){0,4}(?:method|process|steps)\b"
_BY_PROCESS = re.compile(rf"{_WHICH_IS}(?:{_MADE_BY} {_A_PROCESS}|(?:{_MADE}) by(?::| \w+ing\b))")
_BY_CLAIM = re.compile(rf"{_WHICH_IS}{_MADE_BY}(?: (?:any|one|either|of|the|preceding))*$")
# _BY_PROCESS and _BY_CLAIM are tried only on a text with one of these prefixes, for speed.
_MADE_STARTS = tuple(
    comma + word
    for comma in ("", ", ")
    for word in f"which|that|being|when|as |{_MADE_OR_DERIVED}".split("|")
)
# "A library of vectors produced by the method of claim 1"
_OF_PRODUCTS = re.compile(
    rf"of (?:[\w-]+(?<!ing) ){{1,7}}{_MADE_BY} {_A_PROCESS} (?:\w+ ){{1,6}}claim"
)
_BIOLOGY = re.compile(BIOLOGY, re.VERBOSE)
_BIOLOGY_CHARS = 100
# Europe's form for a new use of a known substance. A claim to a device would go on to its parts.
_MEDICAL_USE = re.compile(
    r"(?:, )?for use (?:as an? (?:medicament|medicine|drug)|in (?:an? method (?:of|for) |the )?"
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


class RuleTypes(NamedTuple):
    type: Ints
    """NONE where no rule applies."""
    is_activity: Flags
    confidence: Ints
    """High: the target is a type word. Medium: it has more words. Low: it names two types."""

    def set_product(self, rows: Flags, claim_type: int) -> None:
        self.type[rows], self.is_activity[rows] = claim_type, False
        self.confidence[rows] = Grade.MEDIUM


_TYPE_BY_NAME, _TYPE_BY_NOUN = (
    by_word({word: TYPES.index(each) for word, each in types.items()}, otherwise=NONE)
    for types in (TYPE_NAMES, TYPE_WORDS)
)
_MEDIUM_NOUNS = CARRIERS | GOODS | CODE | DEVICES


def apply_rules(openings: Openings) -> RuleTypes:
    """The first rule that applies decides. Only the target's last word is taken as its noun."""
    target, rest = openings
    rows = len(target.sizes)
    by_rule = RuleTypes(np.full(rows, NONE), np.zeros(rows, np.bool_), np.full(rows, NONE))
    is_open = (target.sizes > 0) & ~_offers_alternatives(target)

    # 1. A medium is named by a phrase.
    if _any(is_medium := _is_medium(openings, is_open & target.last.is_in(_MEDIUM_NOUNS))):
        by_rule.set_product(is_medium, MEDIUM)
        by_rule.confidence[is_medium & target.has_only(MEDIUM_WORDS)] = Grade.HIGH
        is_open &= ~is_medium

    named = _TYPE_BY_NOUN[target.last.number]
    named[rest.passes(_OF.match, (target.sizes == 1) & target.last.is_in(USE_NOUNS))] = USE
    names_activity = IS_ACTIVITY[named]

    # 2. Product-by-process: a thing that is defined by how it is made.
    is_by_process = _is_product_by_process(openings, is_open & ~names_activity)
    by_rule.set_product(is_by_process, PROCESS)
    is_open &= ~is_by_process

    # 3. A composition whose noun does not say so, such as "A host cell".
    by_rule.set_product(_is_matter(openings, is_open & (named == NONE)), COMPOSITION)
    is_open &= named != NONE

    # 4. The noun names the type.
    by_rule.type[is_open], by_rule.is_activity[is_open] = named[is_open], names_activity[is_open]
    by_rule.confidence[is_open] = _grade(target, named)[is_open]
    by_rule.type[_makes_something(openings, is_open & (named == METHOD))] = PROCESS
    return by_rule


def possible_types(openings: Openings) -> TypeFlags:
    """The types that the model may choose from. An activity must be named, or have steps listed."""
    target, rest = openings
    words, following = target.words, target.following
    is_method_word = (_TYPE_BY_NAME[words.number] == METHOD) & (following.number != NO_WORD)
    names_activity = is_method_word & (~words.equals("process") | following.is_in(CONJUNCTIONS))
    may_be_activity = target.any(names_activity) | (target.sizes == 0)
    may_be_activity |= rest.passes(_LISTS_STEPS.match, ~may_be_activity)

    possible: TypeFlags = may_be_activity[:, None] | ~IS_ACTIVITY[: len(TYPES)]
    possible[:, MEDIUM] = _is_about_computing(target.text) | _is_about_computing(rest)
    if _any(has_alternatives := _offers_alternatives(target)):
        possible[has_alternatives] = _alternatives(target)[has_alternatives]
    return possible


def says_how_it_is_made(openings: Openings, where: Flags) -> Flags:
    """Whether a preamble ends like "A gel made according to", just before its reference."""
    return openings.rest.passes(_BY_CLAIM.match, where, starts=_MADE_STARTS)


def _any(flags: Flags) -> bool:
    """Lets callers skip a rule that no row meets: in a small batch, each numpy call counts."""
    return bool(np.count_nonzero(flags))


def _offers_alternatives(target: WordLists) -> Flags:
    has_conjunction = target.has(CONJUNCTIONS)
    return _alternatives(target).sum(1) > 1 if _any(has_conjunction) else has_conjunction


def _alternatives(target: WordLists) -> TypeFlags:
    """The types that a target such as "method and apparatus" offers side by side."""
    named, following = _TYPE_BY_NAME[target.words.number], target.following
    is_offered = (named != NONE) & (following.is_in(CONJUNCTIONS) | (following.number == NO_WORD))
    offered = np.zeros((len(target.sizes), len(TYPES)), np.bool_)
    offered[target.row[is_offered], named[is_offered]] = True
    return offered


def _grade(target: WordLists, claim_type: Ints) -> Ints:
    named = _TYPE_BY_NAME[target.words.number]
    names_another = target.any((named != NONE) & (named != claim_type[target.row]))
    grade = np.where(names_another, Grade.LOW, Grade.MEDIUM)
    grade[target.sizes == 1] = Grade.HIGH
    return grade


def _is_medium(openings: Openings, where: Flags) -> Flags:
    if not _any(where):
        return where
    target, rest = openings
    noun, modifier = target.last, target.second_last
    is_carrier, is_device = noun.is_in(CARRIERS), noun.is_in(DEVICES)
    is_media = noun.is_in(MEDIA) | (noun.equals("carrier") & modifier.equals("data"))

    # The target may suffice: "A computer-readable memory", "A storage medium", "Computer code".
    only_medium_words = is_device & target.has_only(MEDIUM_WORDS)
    is_named = target.has(CARRIER_QUALITIES) & (is_carrier | only_medium_words)
    is_named |= is_media & modifier.equals("storage")
    is_named |= noun.is_in(CODE) & target.has(CODE_QUALITIES)

    # Else it must hold a program, unlike "A culture medium" or "A recording medium" of paper.
    is_open = where & ~is_named
    is_store = (is_device & modifier.is_in(STORES)) | (is_carrier & ~is_media & ~noun.is_in(GOODS))
    stores = rest.passes(_STORES.match, is_open & is_store)
    holds_program = rest.passes(_HOLDS_PROGRAM.match, stores | (is_open & is_media))
    holds_carrier = rest.passes(_HOLDS_CARRIER.match, is_open & noun.is_in(GOODS))
    return (where & is_named) | holds_program | holds_carrier


def _is_matter(openings: Openings, where: Flags) -> Flags:
    if not _any(where):
        return where
    target, rest = openings
    is_living = where & target.last.is_in(BIOLOGICAL_NOUNS) & ~target.has(NOT_BIOLOGICAL)
    if _any(is_living):
        strings = target.text.rows(is_living).strings(), rest.rows(is_living).strings()
        is_living[is_living.nonzero()] = list(map(_is_near_biology, *strings, strict=True))
    is_solid_form = where & target.first.is_in(CRYSTALLINE) & target.has(FORM)
    is_medicine = rest.passes(_MEDICAL_USE.match, where, starts=("for use ", ", for use "))
    return is_living | is_solid_form | is_medicine


def _is_near_biology(target: str, rest: str) -> bool:
    """What follows "for" is a purpose: "A plant for purifying antibodies"."""
    near = f" {rest[:_BIOLOGY_CHARS]}".partition(" for ")[0].lstrip()
    return bool(_BIOLOGY.search(f"{target} {near}"))


def _makes_something(openings: Openings, where: Flags) -> Flags:
    target, rest = openings
    is_named = target.second_last.is_in(MAKING_NOUNS) & ~target.third_last.is_in(INTANGIBLES)
    return (where & is_named) | rest.passes(_MAKING.match, where)


def _is_product_by_process(openings: Openings, where: Flags) -> Flags:
    target, rest = openings
    is_just_product = (target.sizes == 1) & target.last.equals("product")
    return (
        rest.passes(_BY_PROCESS.match, where, starts=_MADE_STARTS)
        | rest.passes(_OF_PRODUCTS.match, where & rest.contains("claim"))
        | rest.passes(_OF_PROCESS.match, where & is_just_product)
    )


def _is_about_computing(text: Spans) -> Flags:
    return text.contains(*COMPUTING_PARTS) | WordLists(text, WORD_CHARACTERS).has(COMPUTING_WORDS)
