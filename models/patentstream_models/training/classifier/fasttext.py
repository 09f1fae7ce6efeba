"""Reads a user's fastText vectors."""

from pathlib import Path

import numpy as np

from patentstream_models.columns.types import Floats
from patentstream_models.errors import TrainingDataError
from patentstream_models.extras import require_extra


def read_vectors(path: Path, words: list[str]) -> Floats:
    """Reads `.bin` or `.vec`, gzipped or not. Only `.bin` has subwords for unknown words."""
    require_extra("train", "--vectors")
    from gensim.models import KeyedVectors, fasttext

    is_binary = ".bin" in [suffix.lower() for suffix in path.suffixes]
    read = fasttext.load_facebook_vectors if is_binary else KeyedVectors.load_word2vec_format
    try:
        vectors = read(str(path))
    except Exception as error:  # gensim has no error of its own for a wrong file
        raise TrainingDataError(
            f"{path} is not in fastText's {'.bin' if is_binary else '.vec'} format: {error}"
        ) from error
    found = np.zeros((len(words), vectors.vector_size), np.float32)
    for row, word in enumerate(words):
        if word in vectors:
            found[row] = vectors[word]
    if not found.any():
        raise TrainingDataError(f"{path} has none of the words of the training text")
    return found
