import pytest
from hypothesis import given
from hypothesis import strategies as st

from patentstream_models.claims.numbering import live_claims
from patentstream_models.claims.splitting import split_claims
from patentstream_models.claims.tree import MAX_EXPANDED_REFERENCES, parse_claims

FIVE = [f"{number}. A kettle of kind {number}." for number in range(1, 6)]


@pytest.mark.parametrize(
    "cancelled",
    [
        "1-18. (canceled)",
        "1 .- 18 . (Cancelled)",
        "1.-18. (canceled)",
        "1.-18 (canceled)",
        "1\u201318: (Canceled).",
        "Claims 1-18 (canceled)",
        "1 to 18. [deleted]",
        "1-18.",
    ],
)
def test_the_first_live_claim_follows_a_cancelled_range(cancelled):
    assert list(live_claims([cancelled, "A kettle."])) == [(1, 19, "A kettle.")]


@pytest.mark.parametrize(
    ("text", "number", "body"),
    [
        ("7. A kettle.", 7, "A kettle."),
        ("7: A kettle.", 7, "A kettle."),
        ("7) A kettle.", 7, "A kettle."),
        ("7 A kettle.", 7, "A kettle."),
        ("7. (Currently amended) A kettle.", 7, "A kettle."),
        ("7. 6-hydroxy caffeine.", 7, "6-hydroxy caffeine."),
        ("1,3-butadiene in a can.", 1, "1,3-butadiene in a can."),
        ("7. A circuit in which noise is cancelled.", 7, "A circuit in which noise is cancelled."),
        ("7. 一种水壶", 7, "一种水壶"),
    ],
)
def test_number_and_body(text, number, body):
    assert list(live_claims([text])) == [(0, number, body)]


@pytest.mark.parametrize(
    ("phrase", "parents"),
    [
        ("of claim 2, wherein", [2]),
        ("according to Claim No. 2 wherein", [2]),
        ("claim 2, wherein", [2]),
        ("of claim 1 or 3, with", [1, 3]),
        ("of claim 1 or claim 3, with", [1, 3]),
        ("as claimed in claim 1, 2, or 4, with", [1, 2, 4]),
        ("of any one of claims 2 to 4, with", [2, 3, 4]),
        ("of any of claims 1-2 and 4-5, with", [1, 2, 4, 5]),
        ("according to any preceding claim, with", [1, 2, 3, 4, 5]),
        ("as claimed in any one of the foregoing claims, with", [1, 2, 3, 4, 5]),
        ("according to the preceding claim, with", [5]),
        ("of claim 1, 5 mg of salt being inside", [1]),
        ("that pays an insurance claim 2 days old", []),
        ("that compares a bill to previous claims of a customer", []),
        ("that reclaims 3 litres", []),
    ],
)
def test_dependencies(phrase, parents):
    tree = parse_claims([*FIVE, f"6. A kettle {phrase} a lid."])

    assert tree.claims[-1].depends_on == parents
    assert tree.warnings == []


def test_a_range_leaves_out_cancelled_claims():
    tree = parse_claims(["1. A pot.", "2-3. (canceled)", "4. A pan.", "5. The pot of claims 1-4."])

    assert tree.claims[-1].depends_on == [1, 4]


def test_bad_references_give_warnings():
    tree = parse_claims(
        [
            "1. (canceled)",
            "2. The pot of claim 1.",
            "3. The pot of claim 4.",
            "4. A pot of claim 3.",
        ]
    )

    assert tree.warnings == [
        "claims that refer to a claim that is cancelled or missing: 2",
        "claims that refer to themselves or to a later claim: 3",
    ]


def test_dependencies_do_not_grow_with_the_square_of_the_claims():
    later = [f"{number}. The pot of any preceding claim." for number in range(2, 3_001)]

    tree = parse_claims(["1. A pot.", *later])

    assert sum(len(claim.depends_on) for claim in tree.claims) < MAX_EXPANDED_REFERENCES + 6_000
    assert tree.claims[-1].depends_on == [1, 2_999]
    assert "listed by its two ends" in tree.warnings[0]


BODIES = st.sampled_from(
    [
        "A pot of 2.5 litres.",
        "The pot of claim 1.",
        "A method comprising:\n1. boiling water;\n2. adding tea; and\n3. waiting.",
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
        ("", ["(1) A pot.", "(2) The pot of claim 1."]),
        ("", ["1. A kit of:\n(1) A pot;\n(2) A lid.", "2. A pan."]),
        ("", ["1. A kit of:\n1. A pot;\n2. A lid.", "2. A pan."]),
        ("", ["A pot whose number was not typed.", "2. The pot of claim 1."]),
    ],
)
def test_splitting_neither_drops_nor_merges_claims(heading, claims):
    assert split_claims(heading + "\n".join(claims)) == claims
    assert [claim.number for claim in live_claims(claims)] == list(range(1, len(claims) + 1))


FRAGMENTS = [
    "1",
    "23",
    ".",
    "-",
    " ",
    "\n",
    "claim",
    "claims ",
    "of ",
    " or ",
    "(canceled)",
    "A ",
    "٣",
]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=60).map("".join))
def test_any_text_gives_a_consistent_tree(text):
    texts = split_claims(text)

    claims = parse_claims(texts).claims

    assert all(each in text for each in texts)
    assert [claim.position for claim in claims] == sorted({claim.position for claim in claims})
    for claim in claims:
        assert claim.body in texts[claim.position]
        assert claim.depends_on == sorted(set(claim.depends_on))
