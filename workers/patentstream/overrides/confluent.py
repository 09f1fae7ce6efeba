"""Works around a crash in confluent-kafka on a header name that is not UTF-8."""

import gc
from functools import partial
from typing import Any

from confluent_kafka import Message

# For such a name, `Message.headers` sets an exception but also returns a list, with a null pointer
# in place of the name. Called through `partial`, it always raises SystemError. A direct call stops
# checking once the interpreter has specialised it, and the null pointer then crashes the process.
_checked_headers = partial(Message.headers)


def headers_of(message: Any) -> Any:
    """The pairs of name and value. A name that is not UTF-8 becomes U+FFFD."""
    try:
        return _checked_headers(message) or ()
    except SystemError:
        pairs = message.headers()
    # The garbage collector skips null pointers, so it can tell which pairs lack their name.
    return [pair if len(gc.get_referents(pair)) == 2 else ("\ufffd", pair[1]) for pair in pairs]
