import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from patentstream_models.events.filing import FilingText
from patentstream_models.limits import MAX_CLAIMS
from patentstream_models.patents.claims import splitting
from patentstream_models.patents.claims.splitting import split_claims
from tests.models.patents.claim_tools import live_claims
from tests.support import real_rows

BODIES = st.sampled_from(
    [
        "A pot of 2.5 litres.",
        "The pot of claim 1.",
        "A method comprising:\n1. boiling water;\n2. adding tea; and\n3. waiting.",
        "A method comprising these steps:\n1. Boil water.\n2. Add tea.\n3. Wait.",
        "A kit comprising: 1) a pot; 2) a lid comprising a knob; and 3) the cup of claim 1.",
        "A kit comprising:\n(1) A pot;\n(2) A lid.",
        "A peptide comprising SEQ ID No. 3.",
        "A pot heated in step 2. Then it rests.",
        "(canceled)",
        "A compound of the formula:",
        "Use of the pot of claim 1 or 2 for tea.",
    ]
)


@given(
    bodies=st.lists(BODIES, min_size=1, max_size=12),
    heading=st.sampled_from(["", "What is claimed is:\n", "CLAIMS\n\n", "We claim: "]),
    gap=st.sampled_from(["\n", "\r\n", "\n\n  ", " "]),
)
def test_one_text_splits_into_the_claims_that_made_it(bodies, heading, gap):
    claims = [f"{number}. {body}" for number, body in enumerate(bodies, 1)]

    assert split_claims(heading + gap.join(claims)) == claims


@pytest.mark.parametrize(
    ("heading", "claims"),
    [
        ("The invention claimed is as follows: ", ["1. A pot.", "2. The pot of claim 1."]),
        ("We claim the following:\n", ["1. Pot with a lid.", "2. Pan.", "3. A lid."]),
        ("", ["1. A compound of formula I:", "2. The compound of claim 1, or", "3. Salt."]),
        ("", ["1- A POT.", "2- THE POT OF CLAIM 1."]),
        ("", ["[Claim 1] A pot.", "[Claim 2] The pot of claim 1."]),
        ("", ["**1.** A pot.", "**2.** The pot of claim 1."]),
        ("", ["1/ A pot.", "2/ The pot of claim 1."]),
        ("", ["[c1] A pot.", "[c2] The pot of claim 1."]),
        ("", ["1. A pot.", "[[3]]2. The pot of claim [[2]] 1.", "[[4]] 3. A pan."]),
        ("We claim:\n", ["A pot comprising a lid.", "The pot of claim 1."]),
        ("", ["(1) A pot.", "(2) The pot of claim 1."]),
        ("", ["1. A kit of:\n(1) A pot;\n(2) A lid.", "2. A pan."]),
        ("", ["1. A kit of:\n1. A pot;\n2. A lid.", "2. A pan."]),
        ("", ["A pot whose number was not typed.", "2. The pot of claim 1."]),
    ],
)
def test_splitting_neither_drops_nor_merges_claims(heading, claims):
    assert split_claims(heading + "\n".join(claims)) == claims
    assert [number for _, number, *_ in live_claims(claims)] == list(range(1, len(claims) + 1))


@pytest.mark.parametrize("gap", ["\n", " "])
@pytest.mark.parametrize(
    "numbers", [(1, 2, 2, 4), (1, 2, 3, 3), (1, 22, 3, 4), (1, 2, 1, 4), (5, 6, 9, 10)]
)
def test_a_mistyped_number_costs_no_claim(numbers, gap):
    claims = [f"{number}. The pot of claim 1, wherein it is red." for number in numbers]

    assert split_claims(gap.join(claims)) == claims


@pytest.mark.parametrize("gap", ["\n", "\r\n\r\n"])
def test_claims_that_lost_their_numbers_are_split_by_paragraph(gap):
    claims = [
        "A pot comprising:\na lid; and\na base.",
        "The pot of claim 1.",
        "The pot of claim 2, holding water of pH 7.",
        "A method comprising boiling.\nThe water is hot.",
    ]

    assert split_claims(gap.join(claims)) == claims


def test_a_list_of_cancelled_numbers_stays_in_one_piece():
    claims = ["1, 2 and 3. (Canceled)", "4. A pot.", "5-6, 8 (canceled)", "9. A pan."]

    assert split_claims("\n".join(claims)) == claims


def test_the_list_in_a_claim_without_a_number_is_not_taken_for_claims():
    claim = "A method comprising:\n1. boiling water;\n2. adding tea."

    assert split_claims(claim) == [claim]


def test_claims_are_split_where_the_space_between_them_is_lost():
    claims = ["1. A pot.", "2. (canceled)", "3. The pot of claim 1, with a lid.", "4. A pan."]

    assert split_claims("\ufeff" + "".join(claims)) == claims


@pytest.mark.parametrize("width", range(8, 60, 4))
def test_wrapping_the_lines_moves_no_boundary(width):
    claims = [
        "1. A pot comprising a lid as in FIG. 2.",
        "2. The pot of claim 1.",
        "3. The pot according to claim 2. It is red.",
        "4. A peptide of SEQ ID No. 5.",
        "5. A pan.",
    ]
    wrapped = [textwrap.fill(claim, width, break_long_words=False) for claim in claims]

    assert split_claims("\n".join(wrapped)) == wrapped


@pytest.mark.parametrize("gap", ["\n", " "])
def test_real_claim_sets_split_as_the_office_split_them(gap):
    sets = [row["claims"] for row in real_rows("applications-2023/test") if row.get("claims")]

    wrong = sum(split_claims(gap.join(claims)) != claims for claims in sets)

    assert wrong / len(sets) < 0.003


def test_too_many_claims_stay_too_many():
    claims = [f"{number}. Pot with a lid." for number in range(1, MAX_CLAIMS + 9)]

    assert split_claims("\n".join(claims))[:MAX_CLAIMS] == claims[:MAX_CLAIMS]
    with pytest.raises(ValidationError, match="at most"):
        FilingText(claims=" ".join(claims))


def test_the_items_of_lists_do_not_count_towards_too_many_claims(monkeypatch):
    monkeypatch.setattr(splitting, "MAX_CLAIMS", 4)
    steps = "1. Boil water. 2. Add tea. 3. Wait."
    claims = [f"{number}. A method comprising: {steps}" for number in (1, 2, 3)]

    assert split_claims("\n".join(claims)) == claims
