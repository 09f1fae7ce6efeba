"""What turns a network's logits into probabilities and prediction sets."""

from pydantic import BaseModel


class Confidence(BaseModel):
    scale: float
    """The inverse of the temperature."""
    set_threshold: float


class Line(BaseModel):
    slope: float
    intercept: float


class Calibration(BaseModel):
    usual: Confidence
    short: Confidence
    """For a text of a title's length, fitted on the validation rows' titles."""
    climate: Line | None
