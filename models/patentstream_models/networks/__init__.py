"""What the four networks have in common: numeric tensors in and out, wherever they run.

A model does the text work and calls its network once for a batch. The network is in the same
process, on numpy or on a GPU, or it is a Triton model of its own.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]
Network = Callable[[Tensors], Tensors]
"""Takes and gives arrays on the host."""


class Input(NamedTuple):
    dtype: str
    dimensions: int = 1
    optional: bool = False


class Output(NamedTuple):
    dtype: str
    dimensions: int
    rows_of: str
    """The input whose number of rows it has. If that input is absent, so is this output."""


class Signature(NamedTuple):
    """A network's tensors.

    Dynamic batching merges calls by concatenating each input along its first axis. An input must
    therefore hold no index into another: ragged rows come with their sizes, not their offsets.
    """

    inputs: dict[str, Input]
    outputs: dict[str, Output]
