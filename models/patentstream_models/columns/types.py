"""Names for the arrays that hold a column. A kernel's signature is read from them."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Keys = NDArray[np.uint64]
"""Hashes, or other identities that are only compared."""
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Days = NDArray[np.datetime64]

# The 2 tells the kernel decorator how many dimensions the array has.
Int8Matrix = Annotated[NDArray[np.int8], 2]
IntMatrix = Annotated[Ints, 2]
FloatMatrix = Annotated[Floats, 2]
DoubleMatrix = Annotated[Doubles, 2]

Warnings = dict[int, list[str]]
"""A sparse column: the warnings of each row that has any."""
