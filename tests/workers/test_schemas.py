"""The events stay compatible with what tests/released holds. Add to that folder; never edit it."""

import copy
import json
import subprocess
import sys

import pytest

from patentstream.schemas import EVENTS, json_schema
from tests.support import REPOSITORY, run

RELEASED = REPOSITORY / "tests" / "released"
SCHEMAS = {
    event: schema
    for path in sorted(RELEASED.glob("schemas-*.json"))
    for event, schema in json.loads(path.read_text()).items()
}
WORDING = {"description", "title"}


def incompatibilities(old, new, is_input, path=""):
    """Strict: only wording may change, and only fields may be added, optional ones to an input."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from incompatibilities(*pair, is_input, f"{path}/{at}")
    elif isinstance(old, dict) and isinstance(new, dict):
        holds_names = path.endswith(("/properties", "/$defs"))
        for key in sorted(old if holds_names else (old.keys() | new.keys()) - WORDING):
            if key == "required" and not holds_names:
                before, after = set(old.get(key, ())), set(new.get(key, ()))
                yield from (
                    f"{path}/{key}/{n}" for n in (after - before if is_input else before - after)
                )
            else:
                yield from incompatibilities(old.get(key), new.get(key), is_input, f"{path}/{key}")
    elif old != new:
        yield path


@pytest.mark.parametrize("event", EVENTS)
def test_the_schema_is_compatible_with_the_released_one(event):
    current = json.loads(run("schema", event).stdout)

    assert list(incompatibilities(SCHEMAS[event], current, is_input=event == "filing")) == []


@pytest.mark.parametrize(
    ("event", "change"),
    [
        ("enriched", lambda schema: schema["properties"].pop("title")),
        ("enriched", lambda schema: schema["required"].remove("id")),
        (
            "enriched",
            lambda schema: schema["$defs"]["Word"]["properties"]["end"].update(type="string"),
        ),
        ("filing", lambda schema: schema["required"].append("title")),
        ("filing", lambda schema: schema["properties"]["id"].update(maxLength=5)),
    ],
)
def test_the_check_notices_an_incompatible_change(event, change):
    changed = copy.deepcopy(json_schema(event))
    change(changed)

    assert len(list(incompatibilities(SCHEMAS[event], changed, is_input=event == "filing"))) == 1


@pytest.mark.parametrize("event", ["enriched", "dead-letter"])
def test_a_stored_event_opens_whole(event):
    stored = (RELEASED / f"{event}-1.json").read_bytes()

    opened = EVENTS[event].model_validate_json(stored)

    assert opened.model_dump(mode="json", exclude_unset=True) == json.loads(stored)


def test_the_reference_page_is_current():
    generated = subprocess.check_output([sys.executable, REPOSITORY / "scripts/settings_page.py"])

    assert generated == (REPOSITORY / "docs" / "reference.md").read_bytes(), "run `make reference`"
