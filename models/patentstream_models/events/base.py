"""The base class of the events that we publish, and of their parts."""

from pydantic import BaseModel, ConfigDict


class EventPart(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, hide_input_in_errors=True)
