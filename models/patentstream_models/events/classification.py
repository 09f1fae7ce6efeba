"""The classifier's part of the event."""

from pydantic import Field

from patentstream_models.events.base import EventPart


class Section(EventPart):
    code: str
    label: str
    probability: float


class Subclass(EventPart):
    code: str
    label: str | None = Field(default=None, description="A short plain name")
    probability: float


class Word(EventPart):
    text: str
    field: str = Field(description="`title`, `abstract` or `claims.N`, N being a claim's `index`")
    start: int = Field(description="`start:end` slices that field, in code points, to `text`")
    end: int
    relevance: float = Field(description="What the word adds to the target's lead, in logits")


class Explanation(EventPart):
    target: str
    words: list[Word] = Field(description="The words that speak for the target, strongest first")
    against: list[Word] = Field(default=[], description="Those against it, strongest first")


class Classification(EventPart):
    section: Section
    subclasses: list[Subclass] = Field(description="The best five, best first")
    prediction_set: list[str] = Field(description="Holds the main subclass nine times in ten")
    climate_probability: float | None = Field(
        default=None, description="That the office adds a Y02 tag, for climate technology"
    )
    unknown_word_share: float | None = Field(
        default=None, description="Of the words read, those in neither patent nor everyday English"
    )
    explanation: Explanation
