"""The words of a batch of texts, as flat arrays that every text model starts from."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]

# The group makes `split` return the words too, which gives their offsets.
WORD = re.compile(r"([^\W\d_]{2,40})")


class Passage(NamedTuple):
    field: str
    text: str
    weight: float


Document = Sequence[Passage]


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    """Lower case and singular."""
    word = word.lower()
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-1] if len(word) > 3 and word[-1] == "s" and word[-2] != "s" else word


class Distinct(NamedTuple):
    """Each document's different stems, in the order in which they first occur."""

    first: Ints
    """That first occurrence."""
    of_word: Ints
    """For each occurrence, its place in `first`."""


@dataclass(frozen=True)
class Words:
    """Each array has an entry for each occurrence of a word, in reading order."""

    spellings: list[str]
    stems: list[str]
    spelling: Ints
    stem: Ints
    document: Ints
    passage: Ints
    """Counts through the whole batch as it was read."""
    part: Ints
    """The passage is its document's nth."""
    place: Ints
    """The word is its passage's nth."""
    weight: Floats
    documents: int

    @classmethod
    def read(cls, documents: Sequence[Document]) -> Self:
        passages = list(chain.from_iterable(documents))
        found = [WORD.findall(passage.text) for passage in passages]
        spellings, spelling = _numbered(list(chain.from_iterable(found)))
        stems, stem_of = _numbered(list(map(stem, spellings)))
        lengths = np.array([len(words) for words in found], np.int64)
        passage = np.repeat(np.arange(len(passages)), lengths)
        parts = np.array([len(document) for document in documents], np.int64)
        return cls(
            spellings=spellings,
            stems=stems,
            spelling=spelling,
            stem=stem_of[spelling],
            document=np.repeat(np.arange(len(documents)), parts)[passage],
            passage=passage,
            part=places_within(parts)[passage],
            place=places_within(lengths),
            weight=np.array([each.weight for each in passages], np.float32)[passage],
            documents=len(documents),
        )

    def __len__(self) -> int:
        return len(self.stem)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.document, minlength=self.documents)

    @cached_property
    def distinct(self) -> Distinct:
        cells = self.document * len(self.stems) + self.stem
        _, first, of_word = np.unique(cells, return_index=True, return_inverse=True)
        is_first = np.zeros(len(self), np.bool_)
        is_first[first] = True
        return Distinct(np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first][of_word])

    def among(self, stems: Collection[str]) -> Flags:
        return np.array([each in stems for each in self.stems], np.bool_)[self.stem]

    def numbers_in(self, vocabulary: dict[str, int]) -> Ints:
        """-1 for a stem that the vocabulary lacks."""
        return np.array([vocabulary.get(each, -1) for each in self.stems], np.int64)[self.stem]

    def document_frequency(self) -> dict[str, int]:
        counts = np.bincount(self.stem[self.distinct.first], minlength=len(self.stems))
        return dict(zip(self.stems, counts.tolist(), strict=True))

    def usual_spellings(self, stems: Sequence[str]) -> list[str]:
        """The commonest form of each stem, which itself may be no word: "apparatu"."""
        rarest_first = np.argsort(np.bincount(self.spelling), kind="stable").tolist()
        usual = {stem(self.spellings[at]): self.spellings[at].lower() for at in rarest_first}
        return [usual[each] for each in stems]

    def where(self, kept: Flags | Ints) -> Self:
        return replace(
            self,
            spelling=self.spelling[kept],
            stem=self.stem[kept],
            document=self.document[kept],
            passage=self.passage[kept],
            part=self.part[kept],
            place=self.place[kept],
            weight=self.weight[kept],
        )

    def rows(self, chosen: Ints) -> Self:
        """These documents as a batch of their own. One may be chosen several times."""
        document = np.repeat(np.arange(len(chosen)), self.sizes[chosen])
        taken = self.where(entries_of(self.sizes, chosen))
        return replace(taken, document=document, documents=len(chosen))


def places_within(sizes: Ints) -> Ints:
    """For rows of these sizes laid end to end, each entry's place in its row."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def entries_of(sizes: Ints, chosen: Ints) -> Ints:
    """For rows of these sizes laid end to end, where the entries of the chosen rows lie."""
    starts = np.cumsum(sizes) - sizes
    return np.repeat(starts[chosen], sizes[chosen]) + places_within(sizes[chosen])


def _numbered(items: list[str]) -> tuple[list[str], Ints]:
    numbers = {item: number for number, item in enumerate(dict.fromkeys(items))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, items), np.int64, len(items))
