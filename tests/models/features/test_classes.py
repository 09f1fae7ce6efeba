"""A filing's classes, and the sparse terms that are made of them."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patentstream_models.columns.ragged import rows_of
from patentstream_models.events.filing import Filing
from patentstream_models.features.classes import Classes, PredictedClasses
from patentstream_models.features.table import Table
from patentstream_models.features.terms import merged
from patentstream_models.grant_time.population import SECTORS, sector_shares
from patentstream_models.text.vocabulary import Bags


def classes_of(*filings, answered=True):
    """The classifier gives each filing 60% for H01M and 30% for C07K."""
    best, probability = (np.tile(each, (len(filings), 1)) for each in ([1, 0], [0.6, 0.3]))
    predicted = PredictedClasses(
        ["C07K", "H01M"], best, probability, np.full(len(filings), answered)
    )
    return Classes.of(Table([Filing(id="a", **fields) for fields in filings]), predicted)


def by_row(bags, names=None):
    rows = [{} for _ in bags.sizes]
    for row, term, weight in zip(rows_of(bags.sizes), bags.term, bags.weight, strict=True):
        rows[row][names[term] if names else term] = pytest.approx(weight)
    return rows


@pytest.mark.parametrize(
    ("codes", "main", "subclass"),
    [
        (["H04L47/10", "G06F"], "H04L47/10", "H04L"),
        (["G"], "G", ""),
        (["G", "A61K9/00"], "G", "A61K"),
        (["Y02E10/50", "C12R2001/19", "C12N1/20"], "C12N1/20", "C12N"),
        (["HELLO", "EMPTY", "A1"], "", ""),
    ],
)
def test_the_main_class_is_the_first_code_that_can_be_one(codes, main, subclass):
    found = classes_of({"cpc": codes}, answered=False)

    assert (found.main, found.office_subclass) == ([main], [subclass])


def test_cpc_comes_before_ipc_and_ipc_before_the_classifier():
    found = classes_of(
        {"cpc": ["G06N3/08", "Y02E10/50", "G06N3/04"], "ipc": ["A61K9/00"]},
        {},
        {"cpc": ["Y02E10/50"], "ipc": ["A61K9/00", "A61B"]},
    )

    assert found.main == ["G06N3/08", "H01M", "H01M"]
    assert by_row(found.terms.bags, found.terms.names) == [
        {"G": 0.5, "G06": 0.5, "G06N": 0.5, "G06N3": 0.5},
        {"H": 0.3, "H01": 0.3, "H01M": 0.3, "C": 0.15, "C07": 0.15, "C07K": 0.15},
        {"A": 0.5, "A61": 0.5, "A61K": 0.25, "A61K9": 0.25, "A61B": 0.25},
    ]


def test_without_codes_or_a_prediction_there_are_no_terms():
    assert classes_of({}, answered=False).terms.bags.sizes.tolist() == [0]


def test_the_offices_main_class_decides_the_sector_and_predicted_classes_share_it():
    shares = sector_shares(classes_of({"cpc": ["A61K9/00", "H01M4/00"]}, {}))

    assert [{s: n for s, n in zip(SECTORS, row, strict=True) if n} for row in shares] == [
        {"Chemistry": 1.0},
        pytest.approx({"Electrical engineering": 0.6, "Chemistry": 0.3}),
    ]


@given(st.lists(st.lists(st.tuples(st.integers(-1, 6), st.integers(0, 9)))))
def test_merging_adds_up_the_weights_of_each_rows_terms(rows):
    term, weight = np.array([entry for row in rows for entry in row], int).reshape(-1, 2).T
    expected = [Counter() for _ in rows]
    for totals, row in zip(expected, rows, strict=True):
        for each, amount in row:
            totals.update({each: amount} if each >= 0 else {})

    found = merged(Bags(term.copy(), weight.astype(np.float32), np.array([*map(len, rows)], int)))

    assert by_row(found) == list(map(dict, expected))
    assert found.sizes.tolist() == list(map(len, expected))
