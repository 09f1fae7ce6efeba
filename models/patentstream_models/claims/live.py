"""The live claims of a batch of filings, as columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patentstream_models.claims.numbering import live_positions
from patentstream_models.columns.types import Ints


class LiveClaims(NamedTuple):
    sizes: Ints
    """How many each filing has. All other columns have an entry for each claim."""
    index: Ints
    """The place in the filing's list."""
    text: list[str]


def read_claims(filings: Sequence[list[str] | None]) -> LiveClaims:
    positions = [list(live_positions(claims or ())) for claims in filings]
    return LiveClaims(
        np.array(list(map(len, positions)), np.int64),
        np.array([at for each in positions for at in each], np.int64),
        [claims[at] for claims, each in zip(filings, positions) for at in each],
    )
