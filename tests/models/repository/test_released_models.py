"""Models that users trained with a release still load, and still say what they said."""

import pytest

import patentstream
from tests.support import REPOSITORY, examples, json_lines, to_rounding

RELEASED = REPOSITORY / "tests" / "released"
THEN = json_lines((RELEASED / "models-2.jsonl").read_bytes())


def essentials(event):
    found, value, grant = event["classification"], event["value"], event["grant_time"]
    return {
        "event_id": event["event_id"],
        "models": event["models"],
        "subclasses": [[each["code"], each["probability"]] for each in found["subclasses"]],
        "set": found["prediction_set"],
        "value": [value["probability"], value["low"], value["high"]],
        "claims": [claim["types"][0]["type"] for claim in event["claims"]],
        "grant": [grant["p10_days"], grant["median_days"], grant["p90_days"]],
    }


@pytest.mark.parametrize("then", THEN, ids=lambda event: event["id"])
def test_released_models_give_the_same_result(then):
    filing = [each for each in examples() if each["id"] == then["id"]]

    [now] = patentstream.enrich(filing, models_dir=RELEASED / "models-2")

    assert essentials(now.model_dump(mode="json")) == to_rounding(essentials(then))
