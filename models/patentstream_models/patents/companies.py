"""Company names, without case, accents, punctuation and legal form."""

import re
from functools import lru_cache

from patentstream_models.text.phrases import words_of

# Without spaces and dots, so that "S.p.A.", "S. p. A." and "SpA" are one.
_LEGAL_FORMS = """
    ab ag aktiebolag aktiengesellschaft anonimsirketi aps as asa bhd bv bvba co coltd company
    corp corporation cv ev gesellschaftmitbeschrankterhaftung gk gmbh inc incorporated jsc
    kabushikigaisha kabushikikaisha kft kg kgaa kk limited limitedliabilitycompany
    limitedpartnership llc llp lp ltd ltda mbh nv ohg ooo oy oyj plc privatelimited pte pty publ
    publiclimitedcompany pvt sa sadecv sarl sas sasu sau sdn se sl slu societeanonyme spa spzoo
    srl sro ug ulc vzw zrt
    beslotenvennootschap ehf gesmbh naamlozevennootschap pbc spolkazograniczonaodpowiedzialnoscia
"""
_SUFFIXES = frozenset(_LEGAL_FORMS.split())
_ALSO_NAMES = {"asa", "sas"}
_PREFIXES = frozenset({"the", "aktiebolaget", "kabushikigaisha", "kabushikikaisha", "ooo"})
_MAX_FORM_WORDS = 5

_NAME_WORD = re.compile(r"[^\W_]+")
_NOT_PART_OF_AN_OWNER = re.compile(
    "the|of|and|at|for|in|board|regents|trustees|inc|incorporated|corp|corporation|co|company|"
    "ltd|limited|llc|plc|gmbh|ag|research|foundation"
)


def is_legal_form(text: str) -> bool:
    return "".join(words_of(text)) in _SUFFIXES - _ALSO_NAMES


def name_words(name: str) -> list[str]:
    words = [word for word in words_of(name) if word != "and"]  # as "&" is left out
    for count in (1, 2):
        if len(words) > count and "".join(words[:count]) in _PREFIXES:
            del words[:count]
    while count := _suffix_length(words):
        del words[-count:]
    return words


def _suffix_length(words: list[str]) -> int:
    lengths = range(min(_MAX_FORM_WORDS, len(words) - 1), 0, -1)
    return next((count for count in lengths if "".join(words[-count:]) in _SUFFIXES), 0)


@lru_cache(maxsize=8_192)
def owner_term(name: str) -> str:
    """The name under which the value model knows an owner.

    Its training data is of universities, so this also drops words such as "regents". Trained
    weights list owners in this form, so a change needs new weights.
    """
    words = _NAME_WORD.findall(name.lower())
    return " ".join([word for word in words if not _NOT_PART_OF_AN_OWNER.fullmatch(word)])
