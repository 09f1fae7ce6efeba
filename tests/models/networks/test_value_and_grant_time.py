"""The value and grant-time networks, on numpy and on torch."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from patentstream_models.columns.arrays import search_rows
from patentstream_models.columns.nested import NotFiniteError
from patentstream_models.events.filing import Filing
from patentstream_models.grant_time import network as grant_time
from patentstream_models.grant_time.predict import GrantTimer
from patentstream_models.networks.forward import with_torch
from patentstream_models.repository import store
from patentstream_models.value import network as value
from patentstream_models.value.deduplication import once_for_each
from patentstream_models.value.predict import Valuer
from tests.models.outcomes import tabulated
from tests.support import examples

MODELS = {"value": (Valuer, value), "grant_time": (GrantTimer, grant_time)}
FILINGS = [*(Filing(**each) for each in examples()), Filing(id="bare")]
each_model = pytest.mark.parametrize("name", MODELS)


def call(name, filings):
    """The network's inputs and outputs when the shipped model answers these filings."""
    kind, module = MODELS[name]
    weights, calls = store.load(name), []
    network = module.load_network(weights, "cpu")

    def recording(inputs):
        calls.append((inputs, network(inputs)))
        return calls[-1][1]

    kind(weights, recording).predict(*tabulated(filings))
    [only] = calls
    return only


def joined(*tensors):
    return {name: np.concatenate([each[name] for each in tensors]) for name in tensors[0]}


def assert_close(found, expected):
    assert found.keys() == expected.keys()
    for name, each in expected.items():
        assert found[name].dtype == each.dtype
        np.testing.assert_allclose(found[name], each, rtol=1e-5, atol=1e-5)


@each_model
def test_the_tensors_are_those_of_the_signature(name):
    signature = MODELS[name][1].SIGNATURE

    inputs, outputs = call(name, FILINGS)

    for tensors, declared in (inputs, signature.inputs), (outputs, signature.outputs):
        assert {key: (each.dtype.name, each.ndim) for key, each in tensors.items()} == {
            key: (each.dtype, each.dimensions) for key, each in declared.items()
        }
    for key, each in signature.outputs.items():
        assert len(outputs[key]) == len(inputs[each.rows_of])


@each_model
def test_torch_gives_what_numpy_gives(name):
    module = MODELS[name][1]
    inputs, outputs = call(name, FILINGS)

    network = with_torch(module.forward, module.parameters_of(store.load(name)), "cpu")

    assert_close(network(inputs), outputs)


@each_model
def test_two_calls_can_be_merged(name):
    inputs, outputs = zip(call(name, FILINGS[:2]), call(name, FILINGS[2:]), strict=True)

    network = MODELS[name][1].load_network(store.load(name), "cpu")

    assert_close(network(joined(*inputs)), joined(*outputs))


@pytest.mark.parametrize(
    ("name", "tensor"),
    [
        (name, tensor)
        for name in MODELS
        for tensor, each in sorted(store.load(name).tensors.items())
        if each.dtype.kind == "f"
    ],
)
def test_weights_that_are_not_numbers_give_answers_that_cannot_be_written(name, tensor):
    weights = store.load(name)
    broken = replace(weights, tensors=weights.tensors | {tensor: weights.tensors[tensor] * np.nan})

    with np.errstate(all="ignore"):
        part = MODELS[name][0](broken).predict(*tabulated(FILINGS[:1]))

    assert part.answered.all()
    with pytest.raises(NotFiniteError):
        part.json()


@given(
    arrays(
        np.float32,
        st.tuples(st.integers(1, 7), st.integers(1, 400)),
        elements=st.sampled_from([0, 1, -1, 0.5, np.nan]),
        fill=st.nothing(),
    )
)
def test_a_column_that_repeats_is_computed_once(columns):
    computed = []

    def transposed(some):
        computed.extend(column.tobytes() for column in some.T)
        return some.T

    np.testing.assert_array_equal(once_for_each(transposed, columns), columns.T)
    assert len(computed) == len(set(computed))


@given(st.data(), st.sampled_from([1, 3]))
def test_searching_rows_is_the_same_on_numpy_and_torch(data, row_columns):
    numbers = st.integers(0, 9)
    table = np.sort(data.draw(arrays(np.float64, (4, 6), elements=numbers)))
    values = data.draw(arrays(np.float64, (5, 3), elements=numbers))
    row = data.draw(arrays(np.int64, (5, row_columns), elements=st.integers(0, 3)))

    expected = (table[row] < values[..., None]).sum(-1).tolist()

    assert search_rows(table, row, values).tolist() == expected
    assert search_rows(*map(torch.from_numpy, (table, row, values))).tolist() == expected


@each_model
def test_a_model_can_be_evaluated_without_torch(name):
    module = f"patentstream_models.training.{name}.evaluate"
    code = f"import sys; sys.modules['torch'] = None; import {module}"

    result = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False)

    assert result.returncode == 0, result.stderr.decode()
