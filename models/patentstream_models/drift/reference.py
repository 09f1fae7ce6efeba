"""How a model answered, and which fields were missing, on filings that count as normal."""

from typing import Annotated, Self

from pydantic import BaseModel, Field

from patentstream_models.drift.bins import Counts

# With fewer, a reference's own noise would look like drift. The drift rule has the same minimum.
MIN_ROWS = 200

Share = Annotated[float, Field(ge=0, le=1)]


class DriftReference(BaseModel):
    rows: int
    files: list[str]
    shares: dict[str, dict[str, Share]]
    """By signal and bin."""
    missing: dict[str, Share]
    """By field that the model reads."""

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
