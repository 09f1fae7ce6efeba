"""Collects the training examples from files that differ in text, sampling and order of codes.

The first file represents the live stream: it lists the main code first, and it gives the class
prior and the validation rows. In the other files the order of the codes means nothing.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import batched
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from patentstream_models.columns.types import Floats, Ints
from patentstream_models.events.filing import TrainingRow
from patentstream_models.features.table import Table
from patentstream_models.patents.document_number import without_kind
from patentstream_models.text.words import Words
from patentstream_models.training.common import Sources, is_held_out, require_split, title_key
from patentstream_models.training.office_classes import has_climate_tag, subclasses_of
from patentstream_models.training.sampling import BoundedSample

TextKind = Literal["stream", "text", "title", "scheme"]
"""In order: a row of the first file, another row with text, a bare title, a CPC group's title."""

_MAX_CODES = 6
# Beyond these limits, a random sample is kept. Each row also counts for a fixed overhead.
_MAX_CHARS, _CHARS_PER_ROW, _MAX_VALIDATION_ROWS = 120_000_000, 100, 5_000
_STREAM_FAVOUR = 4
# Offices add Y02 tags late. In a file with fewer than this, their absence means nothing.
_MIN_TAGGED_SHARE = 0.01
# Bare titles come from a few large firms, so a subclass with more than this is downsampled.
_TITLES_ENOUGH = 1_000


class _LabelledText(NamedTuple):
    source: int
    kind: TextKind
    document: list[str]
    target: dict[str, float]
    tagged: bool | None


@dataclass(frozen=True)
class Corpus:
    words: Words
    labels: list[str]
    source: Ints
    kind: list[TextKind]
    target_label: Tensor
    target_share: Tensor
    """Soft labels: for each example, the probability that each `target_label` is the main code."""
    tagged: Floats
    """1 with a Y02 tag, 0 without, NaN where that is unknown."""
    validation: list[TrainingRow]
    climate_validation: list[TrainingRow]

    def draws(self, per_kind: Mapping[TextKind, float]) -> Floats:
        """How many times training should sample each example, in expectation."""
        is_title = np.array([kind == "title" for kind in self.kind])
        label, share = self.target_label.numpy(), self.target_share.numpy()
        titles = np.bincount(label[is_title].ravel(), share[is_title].ravel(), len(self.labels))
        rarity = (share * np.sqrt(_TITLES_ENOUGH / titles.clip(min=_TITLES_ENOUGH))[label]).sum(1)
        usual = [per_kind[kind] for kind in self.kind]
        return np.asarray(usual * np.where(is_title, rarity, 1), np.float32)


def collect(
    sources: Sources,
    climate_sample: Iterable[TrainingRow] = (),
    scheme: Mapping[str, list[str]] | None = None,
) -> Corpus:
    """`scheme` has the titles of each subclass and its groups. Codes outside it are dropped."""
    climate_validation = held_out_of(climate_sample)
    numbers_seen = {_number(row) for row in climate_validation}
    held_out_titles = {title_key(row) for row in climate_validation}
    training = BoundedSample[_LabelledText](_MAX_CHARS)
    held_out = BoundedSample[TrainingRow](_MAX_VALIDATION_ROWS)
    for source, rows in enumerate(sources):
        for row, document in _with_documents(rows):
            codes = [code for code in subclasses_of(row) if not scheme or code in scheme]
            has_text = row.title or row.abstract or row.claims
            if _number(row) in numbers_seen or not (codes and has_text):
                continue
            numbers_seen.add(_number(row))
            if source == 0 and is_held_out(row):
                held_out.add(row)
                held_out_titles.add(title_key(row))
            elif title_key(row) not in held_out_titles:
                example = _labelled(source, row, document, codes)
                chars = _CHARS_PER_ROW + sum(map(len, document))
                training.add(example, chars, favour=_STREAM_FAVOUR if source == 0 else 1)
    examples, validation = training.items(), held_out.items()
    require_split(examples, validation, "rows with text and `cpc` or `ipc`")
    for code, titles in (scheme or {}).items():
        examples += [_LabelledText(len(sources), "scheme", [t], {code: 1.0}, None) for t in titles]

    labels = sorted({label for example in examples for label in example.target})
    source_of = np.array([example.source for example in examples])
    return Corpus(
        Words.read([example.document for example in examples]),
        labels,
        source_of,
        [example.kind for example in examples],
        *_targets(examples, labels),
        _known_tags(examples, source_of),
        validation,
        climate_validation,
    )


def held_out_of(climate_sample: Iterable[TrainingRow]) -> list[TrainingRow]:
    sample = BoundedSample[TrainingRow](_MAX_VALIDATION_ROWS)
    for row in climate_sample:
        if row.cpc and is_held_out(row):
            sample.add(row)
    return sample.items()


def _with_documents(rows: Iterable[TrainingRow]) -> Iterator[tuple[TrainingRow, list[str]]]:
    for batch in batched(rows, 128):
        yield from zip(batch, Table(batch).documents, strict=True)


def _number(row: TrainingRow) -> str:
    return without_kind(row.id)


def _labelled(
    source: int, row: TrainingRow, document: list[str], codes: list[str]
) -> _LabelledText:
    # The subclass with the most codes is the main one nearly nine times in ten.
    votes = {code: count**2 for code, count in Counter(codes).most_common()}
    kind: TextKind = "text" if row.abstract or row.claims else "title"
    if source == 0:
        kind, votes = "stream", {codes[0]: 0} | votes
        votes[codes[0]] += sum(votes.values())
    kept = dict(list(votes.items())[:_MAX_CODES])
    target = {code: vote / sum(kept.values()) for code, vote in kept.items()}
    return _LabelledText(source, kind, document, target, has_climate_tag(row))


def _targets(examples: list[_LabelledText], labels: list[str]) -> tuple[Tensor, Tensor]:
    column = {label: at for at, label in enumerate(labels)}
    label = np.zeros((len(examples), _MAX_CODES), np.int64)
    share = np.zeros((len(examples), _MAX_CODES), np.float32)
    for row, example in enumerate(examples):
        label[row, : len(example.target)] = [column[code] for code in example.target]
        share[row, : len(example.target)] = list(example.target.values())
    return torch.from_numpy(label), torch.from_numpy(share)


def _known_tags(examples: list[_LabelledText], source: Ints) -> Floats:
    tagged = np.array([example.tagged for example in examples], np.float32)
    share = np.bincount(source, tagged == 1) / np.bincount(source).clip(min=1)
    tagged[share[source] < _MIN_TAGGED_SHARE] = np.nan
    return tagged
