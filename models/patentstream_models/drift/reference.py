"""The baseline for drift: how a model answered, and which fields were missing, on a normal feed."""

from collections.abc import Mapping
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field

from patentstream_models.columns.types import Doubles
from patentstream_models.drift.bins import FIELDS_READ_BY, SIGNALS, Counts

# With fewer, a reference's own noise would look like drift. The drift rule has the same minimum.
MIN_ROWS = 200

Share = Annotated[float, Field(ge=0, le=1)]

MISSING = "missing"
SHARE_KEYS = [
    *(
        (model, name, label)
        for model, signals in SIGNALS.items()
        for name, signal in signals.items()
        for label in signal.bins
    ),
    *((model, MISSING, field) for model, fields in FIELDS_READ_BY.items() for field in fields),
]
"""What each number of `reference_shares` is: (model, signal, bin) or (model, MISSING, field)."""


class DriftReference(BaseModel):
    rows: int
    files: list[str]
    shares: dict[str, dict[str, Share]]
    """The share of the filings in each bin of each signal."""
    missing: dict[str, Share]
    """For each field that the model reads, the share of the filings that lack it."""

    @classmethod
    def of(cls, counts: Counts, files: list[str]) -> Self:
        return cls(
            rows=counts.filings,
            files=files,
            shares={
                signal: {label: round(count / total, 4) for label, count in bins.items()}
                for signal, bins in counts.bins.items()
                if (total := sum(bins.values())) >= MIN_ROWS
            },
            missing={name: round(n / counts.filings, 4) for name, n in counts.missing.items()},
        )


def reference_shares(references: Mapping[str, DriftReference | None]) -> Doubles:
    """Flattens the models' references in the order of SHARE_KEYS. An unknown share is NaN."""
    known: dict[tuple[str, str, str], float] = {}
    for model, reference in references.items():
        if not reference:
            continue
        known |= {(model, MISSING, field): share for field, share in reference.missing.items()}
        for name, signal in SIGNALS[model].items():
            # A histogram that was stored with other bins cannot be compared with this one.
            if (shares := reference.shares.get(name, {})).keys() == set(signal.bins):
                known |= {(model, name, label): share for label, share in shares.items()}
    return np.array([known.get(key, np.nan) for key in SHARE_KEYS], np.float64)
