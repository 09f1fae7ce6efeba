"""What every part of the output has in common."""

from pydantic import BaseModel, ConfigDict


class EventPart(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, hide_input_in_errors=True)
