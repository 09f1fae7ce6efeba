import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patentstream_models.columns.spans import Spans
from patentstream_models.patents.claims import references
from patentstream_models.patents.claims.live import read_claims
from patentstream_models.patents.claims.numbering import as_read, live_positions, read_start
from patentstream_models.patents.claims.splitting import split_claims
from patentstream_models.patents.claims.tree import MAX_EXPANDED_REFERENCES, read_tree
from tests.models.patents.claim_tools import live_claims, tree_of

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
        "1\u201118. Cancelled.",
        "1 through 18 (previously canceled)",
        "17 and 18. (Canceled)",
        "Claims 1-18 cancelled",
        "18. Canceled without prejudice.",
        "18. [[canceled]]",
        "1-3, 5 and 7-18. (Canceled)",
        "Claims 16, 17, and 18 (cancelled)",
        "18. (Not entered)",
        "1-18. (Withdrawn)",
    ],
)
def test_the_first_live_claim_follows_a_cancelled_range(cancelled):
    assert live_claims([cancelled, "A kettle."]) == [(1, 19, "A kettle.", None)]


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
        ("\ufeff7.\u00a0A ket\u00adtle.", 7, "A kettle."),
        ("7.) A kettle.", 7, "A kettle."),
        ("**7.** A kettle.", 7, "A kettle."),
        ("7/ A kettle.", 7, "A kettle."),
        ("[c7] A kettle.", 7, "A kettle."),
        ("7. A ket\u00ad\r\ntle.", 7, "A kettle."),
        ("What is claimed is: 7. A kettle.", 7, "A kettle."),
        ("Claims\nhandling system.", 1, "Claims\nhandling system."),
        ("7. (Newton) rings.", 7, "(Newton) rings."),
        ("7. 一种水壶", 7, "一种水壶"),
    ],
)
def test_number_and_body(text, number, body):
    assert [claim[1:3] for claim in live_claims([text])] == [(number, body)]


@pytest.mark.parametrize("heading", ["CLAIMS", "We claim:", "## What is claimed is:", "Claims (2)"])
def test_a_heading_in_the_list_is_no_claim(heading):
    assert live_claims([heading, "A kettle."]) == [(1, 1, "A kettle.", None)]


@pytest.mark.parametrize(
    ("marker", "status"),
    [
        ("(Original)", "original"),
        ("(Currently Amended):", "currently amended"),
        ("[previously\npresented]", "previously presented"),
        ("(Withdrawn \u2013 currently amended)", "withdrawn currently amended"),
        ("(Not entered)", "not entered"),
        ("(Twice amended)", "twice amended"),
    ],
)
def test_a_status_marker_is_read_and_is_no_part_of_the_body(marker, status):
    assert live_claims([f"7. {marker} A kettle."]) == [(0, 7, "A kettle.", status)]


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
        ("according to one or more of the preceding claims, with", [1, 2, 3, 4, 5]),
        ("according to at least one of the previous claims, with", [1, 2, 3, 4, 5]),
        ("of any of the claims above, with", [1, 2, 3, 4, 5]),
        ("of any preceding apparatus claim, with", [1, 2, 3, 4, 5]),
        ("according to one of the preceding claims 2 to 4, with", [2, 3, 4]),
        ("as claimed in claim 4 when dependent on claim 2, with", [2, 4]),
        ("according to claim 1 or any one of claims 3\u20135, with", [1, 3, 4, 5]),
        ("of claim(s) 1 and/or 2, with", [1, 2]),
        ("of\r\n      claims\r\n      1 to\r\n      3, with", [1, 2, 3]),
        ("of\u00a0CLAIM\u00a02, with", [2]),
        ("of claim [[1]] 2, with", [2]),
        ("of claim I, wherein", [1]),
        ("of claim two, with", [2]),
        ("of claim: 2, with", [2]),
        ("according to the first claim, further with", [1]),
        ("according to any one of claims from 2 to 4, with", [2, 3, 4]),
        ("according to either of the two preceding claims, with", [4, 5]),
        ("of any pre-\nceding claim, with", [1, 2, 3, 4, 5]),
        ("of any preceding claim except claims 2 and 3, with", [1, 4, 5]),
        ("of any of claims 1-4 other than claim 2, wherein it has", [1, 3, 4]),
        ("that files a claim. 2 cups rest on", []),
        ("that pays a claim, a copy of the first claim further having", []),
        ("that files a claim in 2 steps, with", []),
        ("that replies to claim 30 days later, with", []),
        ("of claim 1, 5 mg of salt being inside", [1]),
        ("that pays an insurance claim 2 days old", []),
        ("that compares a bill to previous claims of a customer", []),
        ("that reclaims 3 litres", []),
    ],
)
def test_dependencies(phrase, parents):
    tree = tree_of([*FIVE, f"6. A kettle {phrase} a lid."])

    assert tree.depends_on[-1] == parents
    assert tree.warnings == []


@pytest.mark.parametrize(
    ("opening", "parents"),
    [
        ("The kettle of clam 2, wherein", [2]),
        ("The kettle according to 2 wherein", [2]),
        ("The kettle of claim of 2, further with", [2]),
        ("The kettle of 2 litres, wherein", []),
        ("The kettle of class 2, wherein", []),
        ("The kettle of 60, wherein", []),
    ],
)
def test_a_reference_with_the_word_claim_mistyped_or_missing(opening, parents):
    assert tree_of([*FIVE, f"6. {opening} a lid."]).depends_on[-1] == parents


@pytest.mark.parametrize("gap", [" ", " , ", " __, "])
def test_a_reference_that_lost_its_number_gives_a_warning(gap):
    tree = tree_of(["1. A pot.", f"2. The pot of claim{gap}wherein it is red."])

    assert tree.warnings == [
        "claims that refer to a claim without its number, and so count as independent: 2"
    ]


def test_a_range_leaves_out_cancelled_claims():
    tree = tree_of(["1. A pot.", "2-3. (canceled)", "4. A pan.", "5. The pot of claims 1-4."])

    assert tree.depends_on[-1] == [1, 4]
    assert tree.warnings == ["claims that refer to a claim that is cancelled or missing: 5"]


def test_any_preceding_claim_gives_a_warning_where_there_is_none():
    tree = tree_of(["1-4. (canceled)", "5. The pot of any preceding claim."])

    assert tree.warnings == ["claims that refer to a claim that is cancelled or missing: 5"]


@given(st.data(), st.integers(2, 30))
def test_a_written_reference_is_read_back(data, number):
    earlier = st.integers(1, number - 1)
    spans = data.draw(st.lists(st.tuples(earlier, earlier).map(sorted), min_size=1, max_size=4))
    through, joint, lead = (
        data.draw(st.sampled_from(choices))
        for choices in (
            ["-", " to ", " \u2013 ", " through claim "],
            [", ", " or ", ", and ", " or claim "],
            ["of claim", "according to any one of Claims", "as claimed in\nclaims"],
        )
    )
    listed = joint.join(f"{low}{through}{high}" if low < high else str(low) for low, high in spans)

    tree = tree_of([*["A pot."] * (number - 1), f"The pot {lead} {listed}, with 2 lids."])

    wanted = {each for low, high in spans for each in range(low, high + 1)}
    assert tree.depends_on[-1] == sorted(wanted)
    assert tree.warnings == []


def test_bad_references_give_warnings():
    tree = tree_of(
        [
            "1. (canceled)",
            "2. The pot of claim 1.",
            "3. The pot of claim 4.",
            "4. A pot of claim 3.",
            "4. A pan.",
        ]
    )

    assert tree.warnings == [
        "claims that refer to a claim that is cancelled or missing: 2",
        "claims that refer to themselves or to a later claim: 3",
        "claims that share their number with another: 4",
    ]


def test_dependencies_do_not_grow_with_the_square_of_the_claims():
    later = [f"{number}. The pot of any preceding claim." for number in range(2, 3_001)]

    tree = tree_of(["1. A pot.", *later])

    assert sum(map(len, tree.depends_on)) < MAX_EXPANDED_REFERENCES + 6_000
    assert tree.depends_on[-1] == [1, 2_999]
    assert "listed by its two ends" in tree.warnings[0]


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

    positions = [position for position, *_ in live_claims(texts)]

    assert all(each in text for each in texts)
    assert positions == sorted(set(positions))
    for depends_on in tree_of(texts).depends_on:
        assert depends_on == sorted(set(depends_on))


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "piece",
    [" ", ".\n", "1", "1 ", ", 1", "claim 1,", "claim ", "[[a", "(", "a-", " or ", "\u200b", "*"],
)
def test_no_repeated_piece_makes_the_parser_quadratic(piece):
    """At this length a pattern that backtracks would not end."""
    text = "1. A pot.\n2. The pot of claim 1, wherein " + piece * (200_000 // len(piece)) + "x"

    first, second, *_ = tree_of(split_claims(text)).depends_on

    assert (first, second[0]) == ([], 1)


WORDS = ["the pot", " of", " to", " claim", " 1", " 23", ",", " or", " mg", ".", "5", " wherein"]


@given(
    st.sampled_from([*references._PLAIN_OPENINGS, " claim ", " of claims "]),
    st.sampled_from(["", *references._PLAIN_ENDINGS]),
    st.lists(st.sampled_from(WORDS), max_size=4).map("".join),
)
def test_a_plain_reference_is_the_one_that_the_patterns_find(opening, ending, more):
    text = f"the pot{opening}2{ending}{more}".strip()

    _, *columns = references.read_references(Spans.of([text]), np.array([99]))

    assert list(zip(*columns, strict=True)) == references.find_references(text, 99)


@given(
    st.sampled_from(["7", "007", "12345", "123456", ""]),
    st.sampled_from([". ", ": ", ".  ", "."]),
    st.sampled_from(["The", "A", "an", "Are", "And"]),
    st.sampled_from(["", " ", " pot.", " cancelled", " 9", " [[pot]]"]),
)
def test_a_plain_start_is_read_as_the_patterns_read_it(number, mark, article, rest):
    text = number + mark + article + rest
    start = read_start(as_read(text))

    expected = [(0, start.number or 1, start.body, start.status)]
    assert live_claims([text]) == (expected if start.body else [])


NUMBERS = st.integers(1, 6)
CLAIM_SETS = st.lists(st.tuples(NUMBERS, NUMBERS, NUMBERS), max_size=7)


@given(st.lists(CLAIM_SETS, max_size=3))
def test_a_range_holds_its_filings_live_claims_and_a_parent_is_the_latest_of_its_number(filings):
    texts = [[f"{n}. The pot of claims {a}-{b}." for n, a, b in claims] for claims in filings]

    tree = read_tree(read_claims(texts))

    expected, row = [], 0
    for claims in filings:
        latest, live = {}, {number for number, *_ in claims}
        for number, *ends in claims:
            wanted = {*ends, *(each for each in live if min(ends) <= each <= max(ends))}
            expected += [(each, latest.get(each, -1)) for each in sorted(wanted)]
            latest[number], row = row, row + 1
    assert list(zip(tree.depends_on, tree.parent, strict=True)) == expected


def test_numbering_and_the_limit_on_dependencies_start_anew_in_each_filing():
    many = ["A pot.", *["The pot of any preceding claim."] * 500]

    claims = read_claims([many, None, many[:4]])
    tree = read_tree(claims)

    assert (claims.sizes.tolist(), claims.number[-4:].tolist()) == ([501, 0, 4], [1, 2, 3, 4])
    assert (tree.sizes[-5:].tolist(), list(tree.warnings)) == ([2, 0, 1, 2, 3], [0])


@given(st.lists(st.lists(st.sampled_from([*FRAGMENTS, "2. The ", "[[a]]"])).map("".join)))
def test_the_live_positions_are_those_of_the_live_claims(texts):
    assert list(live_positions(texts)) == [position for position, *_ in live_claims(texts)]
