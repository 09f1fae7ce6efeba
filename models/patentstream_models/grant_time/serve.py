"""Estimates the grant time of a batch of filings."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

import torch
from torch import Tensor

from patentstream_models.enrichment.classification import Classification
from patentstream_models.enrichment.grant_time import Chance, Driver, GrantTime
from patentstream_models.ensemble import Answer
from patentstream_models.filing import FilingFacts, FilingText
from patentstream_models.grant_time.distribution import PERCENTILES
from patentstream_models.grant_time.features import (
    CLASS,
    FLAG_GROUPS,
    GROUP_OF_FLAG,
    PARENT_TYPES,
    entry_date,
    features_of,
    has_only_strange_parents,
)
from patentstream_models.grant_time.model import GrantTimeModel, Parts
from patentstream_models.grant_time.population import YEAR_DAYS, year_of
from patentstream_models.store import Weights
from patentstream_models.terms import TEXT

_HORIZON_YEARS = (1, 2, 3, 4, 5)
_MIN_SHARE_STILL_PENDING = 0.001
_MIN_DRIVER_DAYS = 7


class GrantTimer:
    def __init__(self, weights: Weights) -> None:
        self.version = weights.version
        self.model = GrantTimeModel.from_weights(weights)

    def predict(
        self,
        texts: Sequence[FilingText],
        filings: Sequence[FilingFacts],
        classified: Sequence[Answer[Classification]],
    ) -> list[Answer[GrantTime]]:
        timing = torch.tensor(list(map(_timing, filings)), dtype=torch.float64)
        years, before_entry, waited = timing.T
        parts = self.model.parts(list(map(features_of, texts, filings, classified)), years)
        pendency = self.model.pendency(parts)
        days = pendency.quantiles(PERCENTILES, _after(waited))

        passed = pendency.share_by(waited[:, None])
        horizons = days.new_tensor(_HORIZON_YEARS) * YEAR_DAYS - before_entry[:, None]
        chances = ((pendency.share_by(horizons) - passed) / (1 - passed)).clamp(0, 1)

        without = self._medians_without(parts, waited)
        effects = {name: days[:, 1] - median for name, median in without.items()}
        effects["national_stage_date"] = before_entry
        effect_rows = torch.stack(list(effects.values()), dim=1).round().long().tolist()
        return list(
            map(
                self._answer,
                filings,
                passed[:, 0].tolist(),
                (days + before_entry[:, None]).round().long().tolist(),
                chances.round(decimals=4).tolist(),
                [dict(zip(effects, row, strict=True)) for row in effect_rows],
            )
        )

    def _medians_without(self, parts: Parts, waited: Tensor) -> dict[str, Tensor]:
        """By driver. In one pass, since a small batch costs by the pass and not by the row."""
        names, cases = zip(*_each_hidden(parts), ("publication_date", parts), strict=True)
        stacked = Parts(*(torch.cat(column) for column in zip(*cases, strict=True)))
        waits = torch.cat([waited.repeat(len(names) - 1), torch.zeros_like(waited)])
        medians = self.model.pendency(stacked).quantiles((0.5,), _after(waits))
        return dict(zip(names, medians.view(len(names), -1), strict=True))

    def _answer(
        self,
        facts: FilingFacts,
        passed: float,
        days: list[int],
        chances: list[float],
        effects: dict[str, int],
    ) -> Answer[GrantTime]:
        reason = facts.why_not_us_utility() or _why_not_pending(facts)
        if reason or not facts.filing_date:
            return self._nothing(reason or "the filing has no filing_date")
        if 1 - passed < _MIN_SHARE_STILL_PENDING:
            return self._nothing("it has been pending for longer than the model has seen")
        p10, median, p90 = days
        published = facts.publication_date
        strongest = sorted(effects.items(), key=lambda effect: -abs(effect[1]))
        part = GrantTime(
            p10_days=p10,
            median_days=median,
            p90_days=p90,
            expected_date=facts.filing_date + timedelta(median),
            granted_within=[
                Chance(years=years, probability=chance)
                for years, chance in zip(_HORIZON_YEARS, chances, strict=True)
            ],
            drivers=[
                Driver(name=name, effect_days=effect)
                for name, effect in strongest
                if abs(effect) >= _MIN_DRIVER_DAYS
            ],
            pending_on=published if published and published >= facts.filing_date else None,
        )
        doubts = list(_doubts(facts, facts.filing_date))
        return Answer[GrantTime](version=self.version, part=part, warnings=doubts)

    def _nothing(self, reason: str) -> Answer[GrantTime]:
        return Answer[GrantTime](version=self.version, warnings=[reason])


def _timing(facts: FilingFacts) -> tuple[float, int, int]:
    """The year of entry, the days from filing to entry, and those from entry without a grant."""
    filed = facts.filing_date or date.min  # its answer is not used
    entered = entry_date(facts, filed)
    # An application that was published as such had not been granted by then.
    waited = (facts.publication_date or entered) - entered
    return year_of(entered), (entered - filed).days, waited.days


def _after(waited: Tensor) -> Tensor:
    return torch.stack([waited, torch.full_like(waited, torch.inf)], dim=1)


def _each_hidden(parts: Parts) -> list[tuple[str, Parts]]:
    """For each driver, the same cases with that one unknown."""
    group_of_flag, nothing = torch.tensor(GROUP_OF_FLAG), torch.zeros_like(parts.level)
    return [
        *(
            (name, parts._replace(flags=parts.flags.where(group_of_flag != group, torch.nan)))
            for group, name in enumerate(FLAG_GROUPS)
        ),
        (CLASS, parts._replace(sector=nothing, fine_class=nothing)),
        (TEXT, parts._replace(text=nothing)),
    ]


def _doubts(facts: FilingFacts, filed: date) -> Iterator[str]:
    """Where the estimate passes over what the filing says, or rests on an assumption."""
    if facts.publication_date and facts.publication_date < filed:
        yield "publication_date is before filing_date, and was passed over"
    if facts.national_stage_date and facts.national_stage_date < filed:
        yield "national_stage_date is before filing_date, which was taken as the day of entry"
    if not facts.national_stage_date and "NST" in (facts.parent_types or ()):
        yield "there is no national_stage_date, so filing_date was taken as the day of entry"
    if has_only_strange_parents(facts):
        yield f"parent_types has none of {', '.join(PARENT_TYPES)}, and was passed over"


def _why_not_pending(facts: FilingFacts) -> str | None:
    # A bare A marks a US patent from before 2001; applications are A1, A2 and A9.
    granted = facts.kind and (facts.kind == "A" or facts.kind[0] in "BCE")
    return f"kind {facts.kind} shows that it is already granted" if granted else None
