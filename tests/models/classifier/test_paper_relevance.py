"""The batched relevance of the paper's networks against equation 2, one neuron at a time."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from patentstream_models.classifier.network import best_against_rest
from patentstream_models.classifier.paper.embedding import SubwordEmbedding
from patentstream_models.classifier.paper.layers import Average, Conv
from patentstream_models.classifier.paper.network import PaperNetwork
from patentstream_models.classifier.paper.reader import SubwordReader
from patentstream_models.columns.ragged import rows_of
from patentstream_models.text.words import Words

ARCHITECTURES = ["bi-lstm", "cnn", "cnn-bilstm"]
VOCABULARY = ["valve", "rotor", "anode", "laser", "pixel", "resin"]
EPSILON, DELTA = 0.001, 1


class Graph:
    """Neurons are numbers into these lists, in the order in which they are computed."""

    def __init__(self):
        self.values, self.sources = [], []

    def add(self, value, source=None):
        self.values.append(value)
        self.sources.append(source)
        return len(self.values) - 1

    def linear(self, inputs, weights, bias=0.0):
        """Equation 1. An input that is None does not exist."""
        links = [(i, w) for i, w in zip(inputs, weights, strict=True) if i is not None]
        return self.add(sum(self.values[i] * w for i, w in links) + bias, (links, bias))

    def passed(self, neuron, function):
        """An activation, or a gate: all relevance goes to `neuron`."""
        return self.add(function(self.values[neuron]), neuron)

    def relevance(self, of_outputs):
        relevance = [of_outputs.get(j, 0.0) for j in range(len(self.values))]
        for j in reversed(range(len(self.values))):
            if isinstance(self.sources[j], int):
                relevance[self.sources[j]] += relevance[j]
            elif self.sources[j]:
                links, b_j = self.sources[j]
                z_j, n = self.values[j], len(links)
                sign = 1 if z_j >= 0 else -1
                for i, w_ij in links:
                    above = self.values[i] * w_ij + (EPSILON * sign + DELTA * b_j) / n
                    relevance[i] += above / (z_j + EPSILON * sign) * relevance[j]
        return relevance


def convolution(graph, steps, layer):
    rows = list(zip(layer.linear.weight.tolist(), layer.linear.bias.tolist(), strict=True))
    margin = [[None] * len(steps[0])] * (layer._width // 2)
    padded = margin + steps + margin
    activation = (lambda z: max(z, 0.0)) if layer._relu else float
    windows = (
        [n for step in padded[t : t + layer._width] for n in step] for t in range(len(steps))
    )
    return [[graph.passed(graph.linear(w, *row), activation) for row in rows] for w in windows]


def average(graph, steps, width):
    windows = [steps[t : t + width] for t in range(0, len(steps), width)]
    return [[graph.linear(f, [1 / len(f)] * len(f)) for f in zip(*w, strict=True)] for w in windows]


def lstm(graph, steps, module):
    units = module.hidden_size
    weights = torch.cat([module.weight_ih_l0, module.weight_hh_l0], 1).tolist()
    biases = (module.bias_ih_l0 + module.bias_hh_l0).tolist()
    states, cells = [[None] * units], [None] * units
    for step in steps:
        z = [graph.linear(step + states[-1], *row) for row in zip(weights, biases, strict=True)]
        state = []
        for unit in range(units):
            i, f, g, o = z[unit::units]
            i, f, o = (1 / (1 + math.exp(-graph.values[gate])) for gate in (i, f, o))
            new = graph.passed(g, lambda value, i=i: i * math.tanh(value))
            kept = cells[unit] and graph.passed(cells[unit], lambda value, f=f: f * value)
            cells[unit] = graph.linear([kept, new], [1, 1])
            state.append(graph.passed(cells[unit], lambda value, o=o: o * math.tanh(value)))
        states.append(state)
    return states[1:]


def neuron_by_neuron(network, vectors):
    graph = Graph()
    steps = words = [[graph.add(value) for value in vector] for vector in vectors]
    for layer in network.stack:
        if isinstance(layer, Conv):
            steps = convolution(graph, steps, layer)
        elif isinstance(layer, Average):
            steps = average(graph, steps, layer._width or len(steps))
        else:
            onward, back = (
                lstm(graph, steps, layer.onward),
                lstm(graph, steps[::-1], layer.backward),
            )
            both = [a + b for a, b in zip(onward, back[::-1], strict=True)]
            steps = [onward[-1] + back[-1]] if layer._summarise else both
    [outputs] = steps
    best = max(outputs, key=graph.values.__getitem__)
    relevance = graph.relevance({best: graph.values[best]})
    return [graph.values[n] for n in outputs], [sum(relevance[n] for n in word) for word in words]


def untrained(architecture):
    torch.manual_seed(0)
    embedding = SubwordEmbedding(len(VOCABULARY), width=4)
    torch.nn.init.normal_(embedding.table)
    return PaperNetwork(architecture, embedding, outputs=3).double().eval().requires_grad_(False)


def read(*texts):
    return SubwordReader(VOCABULARY, ["the"])(Words.read([[text] for text in texts])).tensors


def the_best_alone(outputs):
    return (outputs == outputs.amax(1, keepdim=True)).to(outputs.dtype)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_batched_form_equals_equation_2(architecture):
    network = untrained(architecture)
    words = read("valve rotor unheard anode laser valve", "pixel", "resin anode rotor")

    outputs, relevance = network.explained(words, the_best_alone).values()

    for row in range(3):
        own = rows_of(words["sizes"]) == row
        vectors = network.embedding(words)[own].tolist()
        expected_outputs, expected = neuron_by_neuron(network, vectors)
        assert outputs[row].tolist() == pytest.approx(expected_outputs, abs=1e-6)
        assert relevance[own].tolist() == pytest.approx(expected, rel=1e-5, abs=1e-7)


@pytest.fixture(scope="module", params=ARCHITECTURES)
def network(request):
    return untrained(request.param)


TEXTS = st.lists(st.sampled_from([*VOCABULARY, "unheard"]), min_size=1, max_size=14).map(" ".join)


@settings(max_examples=15)
@given(st.lists(TEXTS, min_size=1, max_size=5))
def test_relevance_is_conserved_and_does_not_depend_on_the_batch(network, texts):
    words = read(*texts)

    outputs, relevance = network.explained(words, best_against_rest).values()

    score = (best_against_rest(outputs) * outputs).sum(1)
    assert np.bincount(rows_of(words["sizes"]), relevance) == pytest.approx(score, abs=1e-4)
    alone = network.explained(read(texts[0]), best_against_rest)["relevance"]
    assert relevance[: words["sizes"][0]] == pytest.approx(alone, abs=1e-5)


def test_documents_without_words_are_answered(network):
    for words in read("", "the"), read("", "valve"):
        outputs, relevance = network.explained(words, best_against_rest).values()

        assert np.isfinite(outputs).all()
        assert np.isfinite(relevance).all()


def test_an_unseen_word_lies_near_the_words_that_it_resembles():
    embedding = SubwordEmbedding(len(VOCABULARY), width=200)
    torch.nn.init.normal_(embedding.table, generator=torch.Generator().manual_seed(0))

    new, similar, other = embedding(read("chloropyridine fluoropyridine gearbox"))

    assert torch.cosine_similarity(new, similar, 0) > 0.5 > torch.cosine_similarity(new, other, 0)
