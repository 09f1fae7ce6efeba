"""Learns what class and text add to the network's estimate, and how much spread is then left."""

import math
import zlib
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from patentstream_models.features.terms import TEXT, Description, TermIndex
from patentstream_models.grant_time.distribution import Pendency, Ratios
from patentstream_models.grant_time.features import CLASS, technology_of
from patentstream_models.grant_time.flags import NOTHING_KNOWN
from patentstream_models.grant_time.network import by_pattern
from patentstream_models.grant_time.technology import FACTORS, Technology, era_shares
from patentstream_models.networks import Tensors
from patentstream_models.repository.store import Weights
from patentstream_models.training.classified import tabulate
from patentstream_models.training.common import MIN_TRAINING_ROWS, Track, arrays_of
from patentstream_models.training.grant_time.examples import Case
from patentstream_models.training.grant_time.likelihood import log_likelihood, quantile_loss
from patentstream_models.training.grant_time.observations import Observations
from patentstream_models.training.optimisers import optimise
from patentstream_models.training.term_batches import in_random_batches

BATCH_SIZE = 8_192
_FOLDS = 5
_ERA_YEARS = 8
# Chosen by cross-validation.
_PRIOR_SCALES = {TEXT: 0.2, CLASS: 0.3}
_SHARED_VARIANCE = 0.4
_TITLE_ONLY_WEIGHT = 0.2
_NARROWING_WHILE_FITTING = 0.85
_NARROWING_PRIOR_SCALE = 0.3


def fit_technology(
    cases: Sequence[Case], seen: Observations, layers: Tensors, track: Track
) -> Weights:
    """The technology's part of the weights. With too few rows to learn from, it has no effect."""
    if sum(1 for case in cases if case.family) >= MIN_TRAINING_ROWS:
        return _Fitter(cases, seen, layers).fit(track)
    nothing = Technology(torch.zeros(0, 1), torch.zeros(len(FACTORS), 1), torch.zeros(1, 2))
    no_terms = TermIndex.fit(Description(filings=0, words=None, named={}), [CLASS])
    return _stored(no_terms, torch.zeros(1), nothing)


def _stored(index: TermIndex, eras: Tensor, technology: Technology) -> Weights:
    return Weights(arrays_of({"eras": eras, **technology._asdict()}), {"terms": index.to_config()})


class _Fitter:
    def __init__(self, cases: Sequence[Case], seen: Observations, layers: Tensors) -> None:
        described = [case for case in cases if case.family]
        self._seen = seen[torch.tensor([bool(case.family) for case in cases])]
        self._fold = torch.tensor([zlib.crc32(case.family.encode()) % _FOLDS for case in described])
        is_detailed = torch.tensor([case.is_detailed for case in described])
        self._weight = torch.where(is_detailed, 1.0, _TITLE_ONLY_WEIGHT)
        # Centring and calibration use the rows that are as detailed as a live filing.
        self._like_stream = is_detailed & (self._seen.pattern != NOTHING_KNOWN)
        if self._like_stream.sum() < MIN_TRAINING_ROWS:
            self._like_stream = torch.ones_like(is_detailed)

        ratios = by_pattern(layers)
        self._cumulative = torch.from_numpy(ratios.cumulative)
        self._log_medians = torch.from_numpy(ratios.log_median())
        description = technology_of(*tabulate([c.classified for c in described if c.classified]))
        self._index = TermIndex.fit(description, [CLASS])
        self._batches = in_random_batches(self._index.encode(description), BATCH_SIZE)
        self._eras = _eras(self._seen.year)
        self._shares = torch.from_numpy(era_shares(self._eras.numpy(), self._seen.year.numpy()))

    def fit(self, track: Track) -> Weights:
        shifts = torch.zeros_like(self._seen.days)
        for fold in track(range(_FOLDS)):
            without_fold = self._fit_effects(self._fold != fold)
            shifts = shifts.where(self._fold != fold, self._shifts(without_fold))
        technology = self._fit_effects(torch.ones_like(self._like_stream))
        technology = technology._replace(log_narrowing=self._fit_narrowing(technology, shifts))
        return _stored(self._index, self._eras, technology)

    def _fit_effects(self, included: Tensor) -> Technology:
        """The MAP effects under a Gaussian prior. Each has a part that all eras share."""
        index, eras = self._index, self._eras
        by_factor = torch.tensor([[_PRIOR_SCALES[factor]] for factor in FACTORS])
        scale = torch.from_numpy(index.membership()) @ by_factor
        shared = nn.Parameter(torch.zeros(len(index), 1))
        by_era = nn.Parameter(torch.zeros(len(index), len(eras)))
        offset = nn.Parameter(torch.zeros(int(self._seen.file.max()) + 1))
        nothing_usual, no_narrowing = torch.zeros(len(index.factors), 1), torch.zeros(len(eras), 2)

        def so_far() -> Technology:
            mixed = shared * _SHARED_VARIANCE**0.5 + by_era * (1 - _SHARED_VARIANCE) ** 0.5
            return Technology(scale * mixed, nothing_usual, no_narrowing)

        def loss(step: int) -> Tensor:
            rows, entries = self._batches[step % len(self._batches)]
            shifts = so_far().shifts(entries, self._shares[rows]).sum(1)
            narrowing = shifts.new_full((len(rows), 2), _NARROWING_WHILE_FITTING)
            fit = log_likelihood(*self._estimates(rows, shifts, offset, narrowing))
            prior = (shared.square().sum() + by_era.square().sum()) / 2
            return prior - (fit * self._weight[rows] * included[rows]).sum() * len(self._batches)

        groups = [{"params": [shared, by_era], "lr": 0.08}, {"params": [offset], "lr": 0.02}]
        steps = max(80, 20 * len(self._batches))
        optimise([torch.optim.Adam(groups)], loss, steps, iter)
        with torch.no_grad():
            return self._centred(so_far())

    def _centred(self, technology: Technology) -> Technology:
        totals, counts = torch.zeros(1), torch.zeros(1)
        for rows, entries in self._batches:
            chosen = self._like_stream[rows]
            totals = totals + entries.sums(technology.effects)[chosen].sum(0)
            counts = counts + entries.present[chosen].sum(0)
        return technology._replace(usual=totals / counts.clamp(min=1)[:, None])

    def _shifts(self, technology: Technology) -> Tensor:
        shifts = torch.zeros_like(self._seen.days)
        for rows, entries in self._batches:
            shifts[rows] = technology.shifts(entries, self._shares[rows]).sum(1).double()
        return shifts

    def _fit_narrowing(self, technology: Technology, shifts_out_of_fold: Tensor) -> Tensor:
        """Uses the quantile loss, since by likelihood a few outliers keep the interval too wide.

        An era without rows as detailed as a live filing keeps the network's whole spread.
        """
        rows, shifts = self._like_stream.nonzero()[:, 0], shifts_out_of_fold[self._like_stream]
        log_narrowing = nn.Parameter(torch.zeros(len(self._eras), 2))
        fitted, has_class = technology._replace(log_narrowing=log_narrowing), torch.ones(len(rows))
        offset = nn.Parameter(torch.zeros(int(self._seen.file.max()) + 1))

        def loss(_step: int) -> Tensor:
            narrowing = fitted.narrowing(has_class, self._shares[rows])
            misfit = quantile_loss(*self._estimates(rows, shifts, offset, narrowing))
            return (log_narrowing / _NARROWING_PRIOR_SCALE).square().sum() / 2 + misfit.sum()

        optimise([torch.optim.Adam([log_narrowing, offset], lr=0.05)], loss, 100, iter)
        return log_narrowing.detach()

    def _estimates(
        self, rows: Tensor, shifts: Tensor, offset: Tensor, narrowing: Tensor
    ) -> tuple[Pendency, Observations]:
        """`offset` is a fixed effect for each file, so its speed is not put down to its subject."""
        seen = self._seen[rows]
        location = seen.log_level + shifts + offset[seen.file]
        ratios = Ratios(self._cumulative, seen.pattern[:, None])
        median = self._log_medians[seen.pattern]
        return Pendency.around(ratios, median, location[:, None], narrowing), seen


def _eras(years: Tensor) -> Tensor:
    first, last = years.quantile(years.new_tensor([0.01, 0.99])).tolist()
    return torch.linspace(first, last, 1 + math.floor((last - first) / _ERA_YEARS + 0.5))
