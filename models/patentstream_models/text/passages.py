"""What the models read of a filing: the title, the abstract and the start of the claims.

A document is a list of passages in that order, with a passage for each live claim. Each passage is
a prefix of its field, so offsets into it are offsets into the field.
"""

from collections.abc import Sequence

import numpy as np

from patentstream_models.columns.types import Ints
from patentstream_models.limits import MAX_TITLE_CHARS

TITLE, ABSTRACT, FIRST_CLAIM = range(3)
"""A passage's index in its document."""
PASSAGE_WEIGHTS = np.array([3.0, 1.0, 0.5], np.float32)
"""The weight of a word in the title, in the abstract and in any claim."""

CLAIM_CHARS = 3_000
ABSTRACT_CHARS = 5_000
SUMMARY_CHARS = (MAX_TITLE_CHARS, 2_000)
"""How much of the title and abstract the value and grant-time models read.

They do not read claims, since those of a granted patent were amended during examination.
"""


def documents_of(
    titles: Sequence[str | None], abstracts: Sequence[str | None], claims: list[str], sizes: Ints
) -> list[list[str]]:
    """`claims` are the live ones of all filings, and `sizes` says how many each has."""
    documents, first = [], 0
    for title, abstract, size in zip(titles, abstracts, sizes.tolist(), strict=True):
        passages, room = [title or "", _prefix(abstract or "", ABSTRACT_CHARS)], CLAIM_CHARS
        for claim in claims[first : first + size]:
            if len(claim) >= room:
                passages.append(_prefix(claim, room))
                break
            passages.append(claim)
            room -= len(claim)
        documents.append(passages)
        first += size
    return documents


def _prefix(text: str, chars: int) -> str:
    """At most so many characters, cut between two words."""
    return text if len(text) <= chars else text[: chars + 1].rpartition(" ")[0]
