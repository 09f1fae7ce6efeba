import gc
import json
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import patentstream
from patentstream import EnrichedFiling, Filing, Rejection
from patentstream.inference.isolation import enrich_events
from patentstream.kafka.sending import filing_message
from patentstream_models.enrich import event_id as event_id_module
from patentstream_models.enrich.enricher import Enricher
from patentstream_models.enrich.loading import load_model
from patentstream_models.errors import ModelFailureError
from patentstream_models.events.canaries import CANARIES
from patentstream_models.limits import MAX_EVENT_BYTES
from tests.support import encoded, examples, filing, to_rounding


def enrich(models, fields):
    [result] = enrich_events([encoded(fields)], models)
    return result if isinstance(result, Rejection) else result.read()


def written(models, fields):
    return json.loads(enrich_events([encoded(fields)], models)[0].json)


def check_offsets(event):
    texts = {"title": event.title, "abstract": event.abstract}
    texts |= {f"claims.{claim.index}": claim.text for claim in event.claims}
    for word in event.classification.explanation.words if event.classification else ():
        assert texts[word.field][word.start : word.end] == word.text


def test_every_example_gets_all_four_parts(models):
    for result in enrich_events(list(map(encoded, examples())), models):
        event = result.read()
        assert (result.id, result.event_id) == (event.id.encode(), event.event_id.encode())
        assert list(json.loads(result.json)) == list(EnrichedFiling.model_fields)
        assert all([event.classification, event.value, event.claims, event.grant_time])
        assert event.warnings == []
        check_offsets(event)


def test_a_result_does_not_depend_on_its_batch(models):
    together = enrich_events(list(map(encoded, examples())), models)

    for fields, event in zip(examples(), together, strict=True):
        assert written(models, fields) == to_rounding(json.loads(event.json))


def test_every_live_claim_carries_its_text(models):
    claims = [
        "1. (canceled)",
        "2. A pot.",
        "3. The pot of claim 2.",
        "4. The golf club of claim 2.",
    ]

    event = written(models, {"id": "a", "claims": claims})

    texts = {claim["index"]: claim.get("text", "absent") for claim in event["claims"]}
    assert texts == {1: claims[1], 2: claims[2], 3: claims[3]}


def test_the_summary_counts_independent_claims_by_type(models):
    claims = [
        "1. (Withdrawn) A pump.",
        "2. (canceled)",
        "3. A method of pumping.",
        "4. The method of claim 3, done twice.",
        "5. A storage medium storing instructions to perform the method of claim 3.",
        "6. A method of priming.",
    ]

    event = written(models, {"id": "a", "claims": claims})

    assert event["claim_summary"] == {
        "independent": 3,
        "dependent": 2,
        "independent_by_type": {"method": 2, "apparatus": 1},
    }
    assert [claim.get("status") for claim in event["claims"]] == ["withdrawn", *[None] * 4]
    assert enrich(models, filing(claims=None)).claim_summary is None


def test_the_event_id_follows_content_and_not_spelling(models):
    fields = filing(metadata={"a": 1, "b": 2})
    respelled = dict(reversed(fields.items())) | {"metadata": {"b": 2, "a": 1}, "cpc": None}

    event_id = enrich(models, fields).event_id

    assert enrich(models, respelled | {"outcome": 7}).event_id == event_id
    assert enrich(models, fields | {"num_inventors": 9}).event_id != event_id
    assert enrich(models, fields | {"metadata": {"a": 2}}).event_id != event_id


def test_metadata_is_handed_on_untouched(models):
    metadata = {"z": None, "big": 2**70, "ratio": 0.1, "": " ", "list": [{"é": "\0😀"}]}

    event = written(models, filing(metadata=metadata))

    assert list(event["metadata"].items()) == list(metadata.items())


@pytest.mark.parametrize(
    ("changes", "missing"),
    [
        ({"id": "EP1325900A1"}, {"value", "grant_time"}),
        ({"id": "USD0701016S1"}, {"value", "grant_time"}),
        ({"id": "US20230000001P1"}, {"value", "grant_time"}),
        ({"id": "US10000000B2"}, {"grant_time"}),
        ({"filing_date": None}, {"grant_time"}),
        ({"claims": ["1-9. (canceled)"]}, {"claims"}),
        ({"title": None, "abstract": None, "claims": None}, {"classification", "claims"}),
    ],
)
def test_a_part_that_the_input_cannot_support_is_null_with_a_reason(models, changes, missing):
    event = enrich(models, filing(**changes))

    parts = "classification", "value", "claims", "grant_time"
    assert {part for part in parts if not getattr(event, part)} == missing
    assert {warning.partition(":")[0] for warning in event.warnings} == missing


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (b"", "Invalid JSON"),
        (b'{"id": "a", "title": "secret', "Invalid JSON"),
        (b'{"id": "a", "title": "secret \xff"}', "Invalid JSON"),
        (b'{"id": "secret \\ud800", "title": "Pot"}', "id: should be a text"),
        (b'{"id": "a", "x": ' + b"[" * 100_000, "recursion limit"),
        (b'["secret"]', "should be a JSON object"),
        (b'{"title": "secret"}', "id: Field required"),
        (b'{"id": "a", "filing_date": "secret"}', "input: filing_date cannot be read"),
        (b'{"id": ["secret"], "num_claims": -1}', "id: Input should be a valid string"),
        (b'{"id": "a"}', "no model can say anything"),
        (b" " * (MAX_EVENT_BYTES + 1), "the limit is 8,388,608"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_event_gets_a_reason_and_costs_no_neighbour(models, event, reason):
    good = encoded(filing())

    before, rejection, after = enrich_events([good, event, good], models)

    assert reason in rejection.reason
    assert "secret" not in rejection.reason
    assert before.event_id == after.event_id


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.dates().map(str),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from(list(Filing.model_fields)), JSON, max_size=2))
def test_no_json_value_in_any_field_makes_a_model_fail(models, changes):
    result = enrich(models, filing(**changes))

    if isinstance(result, Rejection):
        assert result.reason.startswith("id: ")
    else:
        check_offsets(result)


def test_the_api_takes_what_a_data_frame_holds():
    row = filing(filing_date=date(2026, 2, 3), num_inventors=np.int64(1), assignee=float("nan"))
    row["claims"] = np.array(row["claims"])

    from_frame, from_model, bad = patentstream.enrich([row, Filing(**filing()), {"id": object()}])

    assert from_frame.event_id == from_model.event_id
    assert isinstance(bad, Rejection)


def test_the_api_takes_a_data_frames_gaps_for_unknown():
    frame = pd.DataFrame([filing(), filing(filing_date=None, num_inventors=None)]).convert_dtypes()
    frame["filing_date"] = pd.to_datetime(frame["filing_date"])

    whole, with_gaps = patentstream.enrich(frame.to_dict("records"))

    assert whole.event_id == patentstream.enrich([filing()])[0].event_id
    assert with_gaps.warnings == ["grant_time: the filing has no filing_date"]
    with pytest.raises(TypeError, match="to_dict"):
        patentstream.enrich(frame)


def test_the_api_says_that_it_wants_a_list():
    with pytest.raises(TypeError, match="list of filings"):
        patentstream.enrich(filing())


def test_hidden_hyphens_and_ligatures_change_no_answer(models):
    title = "Fluid filter for a solid electrolyte"
    typeset = "Fluid \ufb01lter for a so\u2060lid electro\u00adlyte\u00ad"
    plain, event = (
        enrich(models, filing(title=each, abstract=None, claims=None)) for each in (title, typeset)
    )

    assert event.classification.subclasses == plain.classification.subclasses
    assert (event.value, event.grant_time) == (plain.value, plain.grant_time)
    assert "electro\u00adlyte" in [word.text for word in event.classification.explanation.words]
    check_offsets(event)


def test_the_worker_and_the_api_give_the_same_events(models):
    rows = [*examples(), filing(metadata={"big": 2**70, "nested": [{"é": None}]})]

    published = enrich_events(list(map(encoded, rows)), models)
    returned = patentstream.enrich(rows)

    assert [json.loads(e.json) for e in published] == [json.loads(e.to_json()) for e in returned]


def test_the_event_id_does_not_depend_on_spacing_or_escapes(models):
    fields = filing(title="Caf\xe9 \U0001f600 kettle", metadata={"\xe9": {"b": 1, "a": 2**70}})
    spellings = [{}, {"ensure_ascii": False}, {"indent": 2, "sort_keys": True}]

    events = enrich_events([json.dumps(fields, **each).encode() for each in spellings], models)

    assert len({event.event_id for event in events}) == 1


def test_the_event_id_changes_with_the_logic_and_with_a_warning(models, monkeypatch):
    plain, warned = (enrich(models, filing(num_inventors=each)) for each in (None, "several"))
    monkeypatch.setattr(event_id_module, "LOGIC_VERSION", event_id_module.LOGIC_VERSION + 1)

    later = enrich(models, filing(num_inventors=None))

    assert len({plain.event_id, warned.event_id, later.event_id}) == 3


def test_a_bad_value_gives_one_event_by_every_way_in(models, tmp_path):
    fields = {"id": "a", "title": "Kettle", "filing_date": "0001-01-01", "family_size": "1,200"}
    (tmp_path / "a.json").write_text(json.dumps([fields]))
    pd.DataFrame([fields]).to_csv(tmp_path / "a.csv", index=False)

    with pytest.warns(UserWarning, match="filing_date .* counts as unknown"):
        from_files = list(patentstream.read(tmp_path))
    submitted = [filing_message("topic", each).value for each in from_files]
    events = [each.read() for each in enrich_events([encoded(fields), *submitted], models)]
    events += patentstream.enrich([fields, *from_files])

    assert [each.event_id for each in events] == [events[0].event_id] * 6
    assert all(each.warnings == events[0].warnings for each in events)
    assert events[0].warnings[0] == "input: filing_date cannot be read, and counts as unknown"


def test_a_bad_claim_moves_no_other(models):
    event = enrich(models, filing(claims=["A pot.", None, "A pan.", "The pan of claim 3."]))

    assert [(each.index, each.number, each.depends_on) for each in event.claims] == [
        (0, 1, []),
        (2, 3, []),
        (3, 4, [3]),
    ]
    assert event.warnings == ["input: claims has a part that cannot be read, which is passed over"]


@pytest.mark.parametrize("name", ["classifier", "value", "claim_type", "grant_time"])
def test_a_figure_that_is_not_a_number_is_a_failure_of_its_model(name):
    sound = load_model(name).network

    def broken(inputs):
        return {tensor: each * np.nan for tensor, each in sound(inputs).items()}

    with pytest.raises(ModelFailureError, match=f"^{name} ") as raised:
        Enricher.load(elsewhere={name: lambda *_: broken}).enrich(CANARIES)

    assert raised.value.model == name


def test_the_api_works_in_inference_mode_and_leaves_the_collector_on():
    with torch.inference_mode():
        [event] = patentstream.enrich([filing()])

    assert event.classification.explanation.words
    assert gc.isenabled()


def test_enriching_on_a_cpu_imports_no_torch():
    program = f"import sys, patentstream; patentstream.enrich([{filing()}]); print(*sys.modules)"

    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert "numba" in modules
    assert "torch" not in modules


def test_metadata_of_python_values_gives_one_event_from_a_filing_and_from_a_mapping():
    fields = filing(metadata={"due": date(2027, 1, 4)})

    from_filing, from_mapping = patentstream.enrich([patentstream.Filing(**fields), fields])

    assert from_filing.metadata == {"due": "2027-01-04"}
    assert from_filing.event_id == from_mapping.event_id
