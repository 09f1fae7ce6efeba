"""Faults for the models' child processes.

Certain titles make the classifier crash, hang or raise. While the file that SABOTAGE_BROKEN_FLAG
names exists, it raises on every filing. The file of SABOTAGE_NETWORK_FAULT says what goes wrong
with the value network, where that is a Triton model of its own.
"""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import as_strided

from patentstream_models.classifier.predict import Classifier
from patentstream_models.columns.kernels import kernel
from patentstream_models.columns.types import Ints
from patentstream_models.errors import ModelFilesError
from patentstream_models.serving import warm_up

sound_predict, sound_warm_network = Classifier.predict, warm_up.warm_network


@kernel
def steps_to_the_end(links: Ints) -> int:
    """Follows the links from the first, and trusts them."""
    at = steps = 0
    while links[at] >= 0:
        at, steps = links[at], steps + 1
    return steps


def crash():
    """The array claims more memory than it has, so that bounds checks do not prevent the crash."""
    steps_to_the_end(as_strided(np.array([2**50, 0]), shape=[2**51]))


def flag(variable):
    """The text of the file, or None where there is none."""
    with suppress(KeyError, FileNotFoundError):
        return Path(os.environ[variable]).read_text()
    return None


def predict(self, table):
    titles = set(table["title"])
    if "poison: crash" in titles:
        crash()
    if "poison: hang" in titles:
        steps_to_the_end(np.array([1, 0]))
    if "poison: raise" in titles or flag("SABOTAGE_BROKEN_FLAG") is not None:
        raise ValueError(f"cannot cope with {table['abstract'][0]}")
    return sound_predict(self, table)


def warm_network(name, selection):
    if name != "value":
        return sound_warm_network(name, selection)
    if flag("SABOTAGE_NETWORK_FAULT") == "does not load":
        raise ModelFilesError("the GPU is gone")
    network, loaded = sound_warm_network(name, selection)

    def faulty(inputs):
        # A lone filing meets the fault and the canaries do not, so the filing looks guilty.
        fault = flag("SABOTAGE_NETWORK_FAULT") if len(inputs["dense"]) == 1 else None
        if fault == "out of memory":
            raise RuntimeError("CUDA out of memory")
        if fault == "crash":
            crash()
        return network(inputs)

    return faulty, loaded


Classifier.predict, warm_up.warm_network = predict, warm_network
