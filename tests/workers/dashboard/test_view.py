"""The one renderer, the report, and the export's pieces."""

import io
from datetime import date

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

import patentstream
from patentstream.dashboard import export
from patentstream.dashboard.entries import parse_event
from patentstream.dashboard.view import render
from patentstream.dashboard.view.claim_tree import claim_trees
from patentstream.dashboard.view.formatting import FILTERS
from patentstream.dashboard.view.grant_chart import grant_chart
from patentstream.dashboard.view.heat_map import HeatMap
from patentstream_models.events.claims import Claim
from patentstream_models.events.enriched import EnrichedFiling
from tests.support import REPOSITORY, encoded
from tests.workers.dashboard.events import enriched_examples, event


def page_of(shown):
    return html.fromstring(render("filing.html", event=shown))


def test_every_use_of_a_word_is_marked_and_wide_characters_shift_nothing():
    abstract = "🔋🔌 A battery, and two BATTERIES with a lithium anode. 🔋 No batteryless lithium."
    [shown] = patentstream.enrich([{"id": "a", "abstract": abstract}])

    [paragraph] = page_of(shown).find_class("abstract")

    assert paragraph.text_content() == abstract
    marks = [mark.text for mark in paragraph.find_class("for")]
    assert {"battery", "BATTERIES"} <= set(marks)
    assert marks.count("lithium") == 2
    assert set(marks) <= set(abstract.replace(",", "").replace(".", "").split())


@given(st.text("ab s-🔋"), st.lists(st.tuples(st.integers(-2, 9), st.integers(-2, 9))))
def test_the_pieces_are_the_text_wherever_an_event_points(text, spans):
    words = [
        {"text": text[start:end], "field": "title", "start": start, "end": end, "relevance": 0}
        for start, end in spans
    ]
    odd = event("a")
    odd["classification"]["explanation"]["words"] = words

    pieces = HeatMap(parse_event(encoded(odd))).pieces("title", text)

    assert "".join(piece.text for piece in pieces) == text


def test_a_struct_has_the_page_and_the_json_of_the_model():
    for each in enriched_examples():
        struct, model = parse_event(encoded(each)), EnrichedFiling.model_validate(each)

        assert render("filing.html", event=struct) == render("filing.html", event=model)
        assert EnrichedFiling.model_validate_json(struct.to_json()) == model


def test_a_figure_that_rounds_to_zero_has_no_sign():
    shown = [FILTERS["signed"](each) for each in (-0.06, -0.04, 0.04, 0.06)]
    assert shown == ["\u22120.1", "0.0", "0.0", "+0.1"]


def claims_of(references):
    return [
        Claim.model_construct(number=number, depends_on=parents) for number, parents in references
    ]


@given(st.lists(st.tuples(st.integers(1, 9), st.lists(st.integers(0, 9), max_size=3))))
def test_each_claim_has_a_place_of_its_own_below_a_claim_that_it_names(references):
    trees = claim_trees(claims_of(references))

    assert sum(len(tree.nodes) for tree in trees) == len(references)
    for tree in trees:
        assert len({(node.x, node.y) for node in tree.nodes}) == len(tree.nodes)
        for node in tree.nodes[1:]:
            assert node.parent.claim.number in node.claim.depends_on
            assert node.parent.y < node.y < tree.height
            assert 0 < node.x < tree.width


def test_the_longest_chain_of_claims_is_laid_out():
    [tree] = claim_trees(claims_of((n, [n - 1]) for n in range(1, 20_001)))
    assert tree.nodes[-1].depth == 19_999


def test_the_grant_curve_rises_through_the_events_own_figures():
    for each in enriched_examples():
        grant = parse_event(encoded(each)).grant_time
        curve = grant_chart(grant, date.fromisoformat(each["filing_date"]))
        chances = [round(point.chance, 2) for point in curve.points]
        assert chances == sorted(chances)
        assert (curve.median.days, curve.median.chance) == (grant.median_days, 0.5)
        assert {chance.probability for chance in grant.granted_within} <= {
            point.chance for point in curve.points
        }


def test_events_of_the_first_release_and_events_with_parts_missing_have_a_page():
    released = (REPOSITORY / "tests/released/enriched-1.json").read_bytes()
    bare = dict.fromkeys(["title", "abstract", "classification", "value", "grant_time"])

    assert page_of(parse_event(released)).find_class("curve")
    page = page_of(parse_event(encoded(event("a", **bare, claims=[], warnings=["value: why"]))))
    assert page.find_class("notice")[0].text_content() == "value: why"
    assert "None" not in page.text_content()


@pytest.mark.parametrize("as_format", ["csv", "xlsx"])
def test_an_export_begins_before_its_last_filing_is_read(as_format, monkeypatch):
    monkeypatch.setattr(export, "_PIECE_BYTES", 1_000)
    abstracts = (" ".join(str(n * k**5) for k in range(200)) for n in range(200))
    events = (parse_event(encoded(event("a", abstract=each))) for each in abstracts)
    pieces = export.pieces(events, as_format)

    first = next(pieces)
    assert next(events)
    whole = first + b"".join(pieces)

    if as_format == "csv":
        assert len(whole.splitlines()) == 200
    else:
        assert openpyxl.load_workbook(io.BytesIO(whole))["Filings"].max_row == 200
