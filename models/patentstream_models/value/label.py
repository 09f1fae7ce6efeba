"""The training label: the field of `outcome` that says whether a patent is of high value."""

from dataclasses import dataclass
from typing import Self

from patentstream_models.errors import TrainingDataError
from patentstream_models.events.filing import TrainingRow
from patentstream_models.events.value import RENEWAL_LABEL, RENEWAL_MEANING

_SPELLINGS = {
    **dict.fromkeys(("true", "high", "yes", "1", "1.0"), True),
    **dict.fromkeys(("false", "low", "no", "0", "0.0"), False),
    **dict.fromkeys(("none", "nan", ""), None),
}


@dataclass(frozen=True)
class Label:
    name: str = RENEWAL_LABEL
    meaning: str = RENEWAL_MEANING

    @classmethod
    def named(cls, name: str, meaning: str | None = None) -> Self:
        name = name.removeprefix("outcome.")
        return cls(name, meaning or (cls.meaning if name == cls.name else f"{name} is high"))

    def is_high(self, row: TrainingRow) -> bool | None:
        spelled = str(dict(row.outcome or {}).get(self.name)).strip().lower()
        if spelled not in _SPELLINGS:
            raise TrainingDataError(
                f"`outcome.{self.name}` of {row.id!r} should be true or false, high or low, "
                f"yes or no, or 1 or 0, not {spelled[:40]!r}"
            )
        return _SPELLINGS[spelled]
