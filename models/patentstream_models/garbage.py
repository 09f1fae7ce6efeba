"""Garbage collection for a process that is ours alone."""

import gc


def settle_for_serving() -> None:
    """Call once start-up is over. A full collection would walk all that the imports have made."""
    gc.freeze()
    gc.set_threshold(50_000)  # a batch makes many objects, and hardly a cycle
