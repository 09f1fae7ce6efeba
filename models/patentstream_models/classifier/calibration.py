"""The stored parameters that turn logits into probabilities and conformal prediction sets."""

from pydantic import BaseModel


class TemperatureScaling(BaseModel):
    scale: float
    """The inverse of the temperature."""
    set_threshold: float
    """The prediction set holds every subclass with at least this probability."""


class PlattScaling(BaseModel):
    slope: float
    intercept: float


class Calibration(BaseModel):
    usual: TemperatureScaling
    short: TemperatureScaling
    """For a text of a title's length, fitted on the validation rows' titles."""
    climate: PlattScaling | None
