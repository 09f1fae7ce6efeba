"""What the claim model reads."""

from patentstream_models.claim_type.rules import Opening
from patentstream_models.text.vocabulary import Passage


def passages(opening: Opening) -> list[Passage]:
    return [Passage("head", " ".join(opening.head), 2.0), Passage("rest", opening.rest, 1.0)]


def without_type_word(opening: Opening) -> Opening:
    """A claim that a rule settles, made to look like one that none does."""
    return Opening(opening.head[:-1], opening.rest)
