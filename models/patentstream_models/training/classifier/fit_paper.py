"""Trains one of the paper's networks."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from patentstream_models.classifier.features import STOP_WORDS
from patentstream_models.classifier.network import CLIMATE
from patentstream_models.classifier.paper.embedding import SubwordEmbedding
from patentstream_models.classifier.paper.network import PaperNetwork
from patentstream_models.classifier.paper.reader import BUCKETS, SubwordReader
from patentstream_models.classifier.sequences import drawn_batches
from patentstream_models.repository.store import Weights
from patentstream_models.text.vocabulary import Vocabulary
from patentstream_models.text.words import Words
from patentstream_models.training.classifier.examples import Corpus, TextKind
from patentstream_models.training.classifier.fasttext import read_vectors
from patentstream_models.training.classifier.objective import Objective
from patentstream_models.training.common import Track, arrays_of
from patentstream_models.training.optimisers import optimise

_DRAWS: dict[TextKind, float] = {"stream": 12.0, "text": 6.0, "title": 2.5, "scheme": 5.0}
_WIDTH = 100
_MAX_VOCABULARY = 30_000
# The start of a text is the most informative, and short sequences allow more steps per minute.
_TRAINING_WORDS = 48
_WORDS_PER_BATCH = 2_048
_WORD_DROPOUT = 0.2


def fit(corpus: Corpus, track: Track, architecture: str, vectors: Path | None = None) -> Weights:
    """Embeddings start from the fastText `vectors`, or else at random, and are trained too."""
    known = Vocabulary.fit(corpus.words, STOP_WORDS, _MAX_VOCABULARY, pairs=0).words
    labels, reader = [*corpus.labels, CLIMATE], SubwordReader(known, STOP_WORDS)
    embedding = _embedding(corpus.words, known, vectors)
    network = PaperNetwork(architecture, embedding, len(labels))
    random = np.random.default_rng(0)
    draws = corpus.draws(_DRAWS)
    objective = Objective(corpus, draws)
    sequences = reader.sequences(corpus.words).cut_to(_TRAINING_WORDS)
    batches = drawn_batches(sequences.sizes, draws, _WORDS_PER_BATCH, random)

    def loss_at(step: int) -> Tensor:
        rows = batches[step]
        batch = sequences.rows(rows).word_dropout(_WORD_DROPOUT, random)
        return objective(network(network.embed(reader.tensors(corpus.words, batch))), rows)

    optimisers = [
        torch.optim.Adagrad(embedding.parameters(), lr=0.1),
        torch.optim.AdamW(network.layers.parameters(), lr=8e-3, weight_decay=0.02),
    ]
    optimise(optimisers, loss_at, len(batches), track, warm_up=0.02)
    *_, output_bias = network.layers.parameters()
    output_bias.data += objective.serving_bias
    tensors = arrays_of({name: each.half() for name, each in network.state_dict().items()})
    config = {"architecture": architecture, "words": known, "labels": labels}
    return Weights(tensors, config | {"ignored": sorted(STOP_WORDS)})


def _embedding(words: Words, known: list[str], vectors: Path | None) -> SubwordEmbedding:
    if not vectors:
        embedding = SubwordEmbedding(len(known), _WIDTH)
        nn.init.normal_(embedding.table, std=0.1)
        return embedding
    start = torch.from_numpy(read_vectors(vectors, words.usual_spellings(known)))
    embedding = SubwordEmbedding(len(known), start.shape[1])
    embedding.table.data[BUCKETS:] = 0.5 * start / start[start.any(1)].std()
    return embedding
