"""Floors under the shipped classifier's figures on the test files."""

import patentstream
from tests.support import evaluate, json_lines, real_rows, run, shared


def test_the_top_subclass_is_right_half_the_time_without_the_offices_codes():
    rows = real_rows("applications-2023/test")

    events = json_lines(run("enrich", shared("data/applications-2023/test.jsonl.gz")).stdout)
    blind = patentstream.enrich(row | {"cpc": None, "ipc": None} for row in rows)

    best = [event["classification"]["subclasses"][0]["code"] for event in events]
    assert [event["id"] for event in events] == [row["id"] for row in rows]
    assert len(events) == 1_485
    assert best == [event.classification.subclasses[0].code for event in blind]
    assert sum(code == row["cpc"][0][:4] for code, row in zip(best, rows, strict=True)) >= 743


def test_the_prediction_set_holds_the_main_subclass_nine_times_in_ten():
    assert 0.88 <= evaluate("classifier", "applications-2023/test")["set_coverage"] <= 0.93
