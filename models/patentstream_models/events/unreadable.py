"""The warnings about the fields that a filing lists as `unreadable`."""

# These follow from other fields once they count as unknown, so they can still have a value.
_FILLED_IN = ("office", "kind", "num_claims")


def unreadable_warning(field: str, value: object) -> str | None:
    """`value` is what the filing has now. There is no warning if it has been put right since."""
    if value is None or field in _FILLED_IN:
        return f"{field} cannot be read, and counts as unknown"
    if isinstance(value, str | list | dict) or field == "outcome":
        return f"{field} has a part that cannot be read, which is passed over"
    return None
