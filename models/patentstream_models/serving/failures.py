"""The ways in which a call to a served model fails, and how they cross Triton as text."""

import re

from patentstream_models.errors import ModelFailureError, PatentstreamError


class GpuFaultError(ModelFailureError):
    """A CUDA error or a lack of GPU memory. A smaller batch may still succeed."""


class OutageError(PatentstreamError):
    """The models could not be asked, so no filing is at fault."""


class StillLoadingError(OutageError):
    """A network is loading the version that was asked for."""


_KINDS = {
    kind.__name__: kind
    for kind in (ModelFailureError, GpuFaultError, OutageError, StillLoadingError)
}
_MESSAGE = re.compile(f"({'|'.join(_KINDS)}): (.*)", re.DOTALL)


def as_message(error: PatentstreamError) -> str:
    """Triton's own error codes do not survive a call from one model to another."""
    return f"{type(error).__name__}: {error}"


def from_message(message: str) -> PatentstreamError:
    """The inverse of `as_message`. Any other message is Triton's own, and means an outage."""
    found = _MESSAGE.search(message)
    return _KINDS[found[1]](found[2]) if found else OutageError(message)
