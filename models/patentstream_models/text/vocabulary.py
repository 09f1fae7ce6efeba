"""Turns texts into weighted bags of words and word pairs, a batch at a time."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]

# The group makes `split` return the words too, which gives their offsets.
WORD = re.compile(r"([^\W\d_]{2,40})")
_PAIR_WEIGHT = 0.5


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


@dataclass(frozen=True)
class Tokens:
    """Every known word of a batch, in reading order."""

    word: Ints
    document: Ints
    passage: Ints
    """Counts through the whole batch."""
    place: Ints
    """The word is the passage's nth, counting unknown words too."""
    weight: Floats
    words_per_document: Ints
    """Known or not."""

    def pair_keys(self, vocabulary_size: int) -> tuple[Ints, Ints]:
        """A number for each two neighbouring words, and the token that is the first of them."""
        first = np.flatnonzero(self.passage[:-1] == self.passage[1:])
        return self.word[first] * vocabulary_size + self.word[first + 1], first


@dataclass(frozen=True)
class Bags:
    """A sparse matrix of documents by terms, in row order. Each row has unit length."""

    term: Ints
    weight: Floats
    sizes: Ints

    @cached_property
    def document(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    def rows(self, chosen: Ints) -> "Bags":
        sizes = self.sizes[chosen]
        shift = self.starts[chosen] - (np.cumsum(sizes) - sizes)
        entries = np.arange(sizes.sum()) + np.repeat(shift, sizes)
        return Bags(self.term[entries], self.weight[entries], sizes)


class Vocabulary:
    """Terms are numbered words first, then pairs."""

    def __init__(self, words: list[str], pairs: Ints, idf: Floats) -> None:
        self.words = words
        self.pairs = pairs
        self.idf = idf
        self._numbers = {word: number for number, word in enumerate(words)}

    @classmethod
    def fit(
        cls, documents: Sequence[Document], ignore: Collection[str], words: int, pairs: int
    ) -> Self:
        """Keeps the commonest words and pairs among those in three documents or more."""
        frequency: Counter[str] = Counter()
        for document in documents:
            text = " ".join(passage.text for passage in document)
            frequency.update(set(map(stem, WORD.findall(text))))
        ranked = sorted(frequency, key=lambda word: (-frequency[word], word))
        kept = [word for word in ranked if frequency[word] >= 3 and word not in ignore][:words]

        tokens = cls(kept, np.empty(0, np.int64), np.empty(0, np.float32)).tokenise(documents)
        keys, first = tokens.pair_keys(len(kept))
        once_per_document = np.unique(keys * len(documents) + tokens.document[first])
        keys, counts = np.unique(once_per_document // len(documents), return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:pairs]
        commonest = np.sort(commonest[counts[commonest] >= 3])

        word_idf = np.log(len(documents) / np.array([frequency[word] for word in kept]))
        pair_idf = np.log(len(documents) / counts[commonest]) * _PAIR_WEIGHT
        return cls(kept, keys[commonest], np.concatenate([word_idf, pair_idf]).astype(np.float32))

    def tokenise(self, documents: Sequence[Document]) -> Tokens:
        passages = list(chain.from_iterable(documents))
        found = [WORD.findall(passage.text) for passage in passages]
        lengths = np.array([len(words) for words in found], np.int64)
        number = self._numbers.get
        word = np.array([number(w, -1) for w in map(stem, chain.from_iterable(found))], np.int64)
        passage = np.repeat(np.arange(len(passages)), lengths)
        place = np.arange(len(word)) - (np.cumsum(lengths) - lengths)[passage]
        document = np.repeat(np.arange(len(documents)), [len(d) for d in documents])[passage]
        weight = np.array([each.weight for each in passages], np.float32)[passage]
        known = word >= 0
        return Tokens(
            word=word[known],
            document=document[known],
            passage=passage[known],
            place=place[known],
            weight=weight[known],
            words_per_document=np.bincount(document, minlength=len(documents)),
        )

    def bag(self, tokens: Tokens) -> Bags:
        """Sublinear TF-IDF, where an occurrence counts as its passage's weight."""
        keys, first = tokens.pair_keys(len(self.words))
        slot = np.searchsorted(self.pairs, keys)
        listed = np.append(self.pairs, -1)[slot] == keys

        terms = np.concatenate([tokens.word, len(self.words) + slot[listed]])
        documents = np.concatenate([tokens.document, tokens.document[first[listed]]])
        cells, cell_of = np.unique(documents * len(self.idf) + terms, return_inverse=True)
        document, term = np.divmod(cells, len(self.idf))
        count = np.bincount(cell_of, np.concatenate([tokens.weight, tokens.weight[first[listed]]]))
        weight = np.log1p(count) * self.idf[term]
        length = np.sqrt(np.bincount(document, weight**2)).clip(min=1e-9)
        return Bags(
            term=term,
            weight=(weight / length[document]).astype(np.float32),
            sizes=np.bincount(document, minlength=len(tokens.words_per_document)),
        )

    def encode(self, documents: Sequence[Document]) -> Bags:
        return self.bag(self.tokenise(documents))

    def words_of(self, terms: Ints) -> tuple[Ints, Ints]:
        """The two words of each pair. A single word stands for both."""
        is_pair = terms >= len(self.words)
        first, second = terms.copy(), terms.copy()
        keys = self.pairs[terms[is_pair] - len(self.words)]
        first[is_pair], second[is_pair] = np.divmod(keys, len(self.words))
        return first, second
