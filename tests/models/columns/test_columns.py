"""The kernels and the nested columns say what plain Python says."""

import json
import os
import shutil
import subprocess
import sys
from datetime import date

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from patentstream_models.columns import arrays
from patentstream_models.columns.lookup import Lookup
from patentstream_models.columns.nested import Choices, Lists, NotFiniteError, json_rows
from patentstream_models.columns.ragged import (
    entries_of,
    largest,
    offsets_of,
    places_within,
    ranges,
)
from patentstream_models.columns.spans import Spans

rows_of_numbers = st.lists(st.lists(st.integers(-4, 4), max_size=9), max_size=5)


def ints(values):
    return np.array(list(values), np.int64)


def flat(rows):
    return [each for row in rows for each in row]


def test_the_tests_check_bounds():
    with pytest.raises(IndexError):
        ranges(ints([0]), ints([1, 1]))


def test_a_kernel_refuses_other_types_instead_of_compiling_for_them():
    with pytest.raises(TypeError):
        ranges(np.zeros(1), ints([1]))


@given(rows_of_numbers, st.data())
def test_rows_are_found_again(rows, data):
    sizes = ints(map(len, rows))
    chosen = data.draw(st.lists(st.sampled_from(range(len(rows))))) if rows else []

    taken = ints(flat(rows))[entries_of(sizes, ints(chosen))]

    assert taken.tolist() == flat(rows[at] for at in chosen)
    assert places_within(sizes).tolist() == flat(range(len(row)) for row in rows)


@given(rows_of_numbers, st.integers(0, 4), st.integers(-5, 2))
def test_the_largest_are_those_of_a_stable_sort(rows, most, at_least):
    values, sizes = np.array(flat(rows), np.float32), ints(map(len, rows))

    found, counts = largest(values, sizes, np.full(len(rows), most), float(at_least))

    expected = [
        sorted((start + at for at, x in enumerate(row) if x >= at_least), key=lambda e: -values[e])
        for start, row in zip(offsets_of(sizes), rows, strict=False)
    ]
    assert found.tolist() == flat(row[:most] for row in expected)
    assert counts.tolist() == [len(row[:most]) for row in expected]


KEYS = st.integers(0, 40) | st.integers(0, 2**64 - 1)


@given(st.lists(KEYS, unique=True), st.lists(KEYS))
def test_a_lookup_gives_each_keys_place(listed, asked):
    found = Lookup(np.array(listed, np.uint64)).places(np.array(asked + listed, np.uint64))

    assert found.tolist() == [listed.index(key) if key in listed else -1 for key in asked + listed]


@given(st.lists(st.text(st.characters(min_codepoint=1, codec="utf-8"))))
def test_texts_come_back_whole(texts):
    column = Spans.of(texts)

    assert column.strings() == texts
    assert column.characters().tolist() == list(map(len, texts))
    assert [json.loads(row)["t"] for row in json_rows({"t": column.padded()})] == texts


@given(rows_of_numbers, st.sampled_from([np.int8, np.float32]))
def test_numpy_and_torch_sum_bags_alike(rows, dtype):
    random = np.random.default_rng(0)
    table = random.integers(-127, 128, (9, 19)).astype(dtype)
    term, sizes = ints(flat(rows)) + 4, ints(map(len, rows))
    weight, vectors = random.random(len(term), np.float32), random.random((len(rows), 19), "f")
    as_torch = torch.from_numpy

    sums = arrays.bag_sums(table, term, weight, sizes)
    products = arrays.bag_products(table.astype(np.int8), term, vectors, sizes)

    floats = as_torch(table).float()
    expected = arrays.bag_sums(floats, as_torch(term), as_torch(weight), as_torch(sizes))
    assert sums == pytest.approx(expected.numpy(), abs=1e-3)
    expected = arrays.bag_products(floats, as_torch(term), as_torch(vectors), as_torch(sizes))
    assert products == pytest.approx(expected.numpy(), abs=1e-3)


ITEMS = st.fixed_dictionaries(
    {
        "text": st.text(),
        "label": st.sampled_from(["a", 'b"\n', None]),
        "figure": st.floats(-1e9, 1e9),
        "day": st.none() | st.dates(date(1790, 1, 1), date(2300, 1, 1)).map(str),
        "numbers": st.lists(st.integers(-(2**63), 2**63 - 1), max_size=2),
    }
)


@given(st.lists(st.lists(ITEMS, max_size=3), max_size=3), st.booleans())
def test_nested_columns_are_written_as_their_rows(rows, omit_nulls):
    def column(name):
        return [item[name] for item in flat(rows)]

    items = {
        "text": column("text"),
        "label": Choices(["a", 'b"\n'])[
            ints({"a": 0, None: -1}.get(x, 1) for x in column("label"))
        ],
        "figure": np.array(column("figure"), np.float64),
        "day": np.array(column("day"), "datetime64[D]"),
        "numbers": Lists(ints(map(len, column("numbers"))), ints(flat(column("numbers")))),
        "inner": {"same": ["s"] * len(flat(rows))},
    }

    found = json_rows(Lists(ints(map(len, rows)), items), omit_nulls)

    def written(item):
        kept = {name: each for name, each in item.items() if each is not None or not omit_nulls}
        return kept | {"inner": {"same": "s"}}

    assert list(map(json.loads, found)) == [list(map(written, row)) for row in rows]


@pytest.mark.parametrize("figure", [np.nan, np.inf])
def test_a_figure_that_json_lacks_is_refused(figure):
    with pytest.raises(NotFiniteError):
        json_rows({"outer": {"figure": np.array([1.0, figure])}})


ONE_KERNEL = """
import numpy as np
from patentstream_models.columns.ragged import ranges
print(ranges(np.array([3]), np.array([2])))
"""


def test_a_kernel_is_compiled_once_with_a_message_and_needs_no_c_compiler(tmp_path):
    def use():
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PATH": ""}
        done = subprocess.run(
            [sys.executable, "-c", ONE_KERNEL], env=variables, capture_output=True, text=True
        )
        assert done.stdout == "[3 4]\n"
        return done.stderr.count("Compiling")

    assert [use(), use()] == [1, 0]
    for pattern, kept_bytes in ("*.nbc", 0), ("*.nbi", 60):  # as a power cut can leave them
        [file] = (tmp_path / "cache").rglob(pattern)
        os.truncate(file, kept_bytes)
        assert [use(), use()] == [1, 0]
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()  # so that no folder can be made there
    assert use() == 1
