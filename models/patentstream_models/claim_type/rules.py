"""Types the claims that name their type in their opening words."""

import re
from typing import NamedTuple, get_args

from patentstream_models.enrichment.claims import Category, ClaimType

_OPENING_CHARS = 300

_WORDS: dict[ClaimType, str] = {
    "method": "method methods process processes procedure",
    "use": "use",
    "composition": (
        "composition compound formulation mixture alloy polymer copolymer resin material "
        "catalyst agent ink solution powder antibody protein peptide polypeptide polynucleotide "
        "acid molecule"
    ),
    "apparatus": (
        "apparatus device machine equipment assembly circuit tool module unit structure mechanism "
        "instrument appliance vehicle terminal connector controller sensor valve pump battery"
    ),
    "system": "system",
    "medium": "program",
}
TYPE_WORDS: dict[str, ClaimType] = {
    word: claim_type for claim_type, words in _WORDS.items() for word in words.split()
}

_ASIDE = re.compile(r"\([^()]*\)")
_WORD = re.compile(r"[a-z]+")
# The claimed thing is named before the first of these.
_END_MARKER = re.compile(
    r"[,:;]| (?:for|of|to|in|on|by|with|as|at|that|which|where\w*|according|comprising|comprises"
    r"|consisting|containing|having|including|using|storing|configured|adapted|arranged|capable"
    r"|characteri[sz]ed|performed|executed|implemented|applied|used|useful|suitable|selected"
    r"|represented|encoded|stored|embodied|operable|provided|produced|prepared|made|obtained"
    r"|obtainable|formed|manufactured|carrying|embodying|tangibly|based|applicable)"
    r"(?= |$|[,:])(?! (?:method|process)\b)"
)
# "In a network with ..., a method comprising"
_SETTING = re.compile(r"(?:in|for use (?:in|with)) an? .*?, (?=an? |the improvement)")
_MEDIUM = re.compile(
    r"(?:readable|storage|recording|usable|transitory|accessible)\b.*\b(?:medi(?:um|ums|a)|memory)$"
    r"|readable storage(?: devices?)?$|\b(?:program|software) product$"
)
_MAKING = re.compile(
    r"\b(?:method|process) (?:of|for|to) (?:the )?"
    r"(?:mak|manufactur|produc|prepar|fabricat|form|synthes)"
    r"(?:e|ing|tion|ation|ion|is|izing)?\b"
    r"|\b(?:manufacturing|production|preparation|fabrication) (?:method|process)"
)
_BY_PROCESS = re.compile(
    r",? (?:produced|prepared|made|obtained|obtainable|formed|manufactured) "
    r"(?:by|according to|using|from) (?:an?|the) (?:method|process)"
)


class Opening(NamedTuple):
    head: list[str]
    """The words that name the claimed thing."""
    rest: str


class Ruling(NamedTuple):
    type: ClaimType
    category: Category


def read_opening(body: str) -> Opening:
    text = " ".join(_ASIDE.sub(" ", body[: 2 * _OPENING_CHARS].lower()).split())
    if setting := _SETTING.match(text):
        text = text[setting.end() :]
    text = text.replace("transitory, ", "transitory ").replace("tangible, ", "tangible ")
    marker = _END_MARKER.search(text)
    end = marker.start() if marker else len(text)
    return Opening(_WORD.findall(text[:end]), text[end : end + _OPENING_CHARS])


def category_of(claim_type: ClaimType) -> Category:
    return "activity" if claim_type in ("method", "use", "process") else "product"


def possible_types(opening: Opening) -> tuple[ClaimType, ...]:
    """Where no rule applies. A claim to an activity says so somewhere in its opening words."""
    if any(TYPE_WORDS.get(word) in ("method", "use") for word in opening.head):
        return get_args(ClaimType)
    return "composition", "apparatus", "system", "medium"


def plainly_narrows(body: str) -> bool:
    """Like "The device of claim 1, ...", and unlike a claim that names a thing of its own."""
    start = body[:12].lower()
    return start.startswith("the ") and not start.startswith("the use of")


def apply_rules(opening: Opening) -> Ruling | None:
    head = " ".join(opening.head)
    claim_type = TYPE_WORDS.get(opening.head[-1]) if opening.head else None
    if _MEDIUM.search(head):
        claim_type = "medium"
    elif claim_type == "method":
        making = _MAKING.search(head + opening.rest[:40])
        claim_type = "process" if making else "method"
    elif _BY_PROCESS.match(opening.rest):
        return Ruling("process", "product")
    return Ruling(claim_type, category_of(claim_type)) if claim_type else None
