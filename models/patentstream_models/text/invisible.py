"""Characters that Word, PDFs and web pages leave in text, and that a reader does not see."""

from patentstream_models.columns.kernels import kernel_helper

SOFT_HYPHEN = "\u00ad"
WORD_JOINER = "\u2060"
BYTE_ORDER_MARK = "\ufeff"
_ZERO_WIDTH = "\u200b\u200c\u200d"  # a space, a non-joiner and a joiner
_DIRECTION_MARKS = "\u200e\u200f"

JOINERS = SOFT_HYPHEN + WORD_JOINER
"""Between two letters, these do not end the word."""
INVISIBLE = JOINERS + _ZERO_WIDTH + _DIRECTION_MARKS + BYTE_ORDER_MARK
_JOINER_CODES = tuple(map(ord, JOINERS))


@kernel_helper
def is_joiner(code: int) -> bool:
    return code in _JOINER_CODES
