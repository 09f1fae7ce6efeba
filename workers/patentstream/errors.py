"""The running system's errors. Two carry the design: "this is invalid" and "try again later"."""

from patentstream_models.errors import PatentstreamError


class InvalidInputError(PatentstreamError):
    """Trying again cannot help. The message says why, and never quotes a filing's text."""


class UnavailableError(PatentstreamError):
    """Kafka or the models cannot serve now. Nothing is wrong with the input."""


class SetupError(PatentstreamError):
    """A setting, a topic or an installed program is missing or wrong."""


class TooLargeError(PatentstreamError):
    """The message is over the broker's size limit."""
