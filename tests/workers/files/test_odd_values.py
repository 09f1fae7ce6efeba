"""One odd value in a JSON file costs neither its filing nor the file."""

import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patentstream.files.readers.json.surrogates import MendedUtf8
from tests.support import json_lines, run
from tests.workers.files.samples import read_path

HALVES = [rb"\ud800", rb"\udc00", b"\xed\xa0\x80"]
LAYOUTS = {"lines": b"%b\n%b\n", "array": b"[\n%b ,\n%b\n]", "arrays": b"[%b][] [%b]"}


def read(tmp_path, content):
    (path := tmp_path / "a.json").write_bytes(content)
    rows, notes = read_path(path)
    return rows, [(each.kind, each.reason) for each in notes if "Portal" not in each.reason]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("half", HALVES)
def test_half_a_surrogate_pair_is_a_warning(tmp_path, layout, half):
    content = LAYOUTS[layout] % (b'{"id": "a", "title": "Pot %b"}' % half, b'{"id": "b"}')

    rows, notes = read(tmp_path, content)

    assert rows == [{"id": "a", "title": "Pot \ufffd", "unreadable": ["title"]}, {"id": "b"}]
    assert notes == [("warning", "title has a part that cannot be read, which is passed over")]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_misspelt_fields_are_named_once(tmp_path, layout):
    rows = b'{"id": "a", "abstact": "Pot"}', b'{"id": "b", "abstact": "Pan", "filling_date": 1}'

    _, notes = read(tmp_path, LAYOUTS[layout] % rows)

    assert notes == [
        ("warning", "these fields are unknown, and were ignored: abstact, filling_date")
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_another_encoding_is_still_refused(tmp_path, layout):
    content = LAYOUTS[layout] % (b'{"id": "a", "title": "Caf\xe9"}', b'{"id": "b"}')

    rows, [(kind, _)] = read(tmp_path, content)

    assert (rows, kind) == ([{"id": "b"}], "failed")


@pytest.mark.parametrize(
    ("member", "field"),
    [
        *((b'"inventionTitle": "Pot %b"' % half, "title") for half in HALVES),
        (b'"filingDate": "0001-01-01"', "filing_date"),
        (b'"inventorBag": [null]', "first_inventor_country"),
        (b'"applicantBag": "Acme"', "num_applicants"),
        (b'"cpcClassificationBag": [null, "H01M4/36"]', "cpc"),
    ],
)
def test_an_odd_value_from_the_portal_is_a_warning(tmp_path, member, field):
    record = b'{"applicationNumberText": "1", "applicationMetaData": {%b}}' % member

    [row], notes = read(tmp_path, b'{"patentFileWrapperDataBag": [%b]}' % record)

    assert field in row["unreadable"]
    assert {kind for kind, _ in notes} == {"warning"}


@given(st.text(st.sampled_from("\ud83d\ude00\\ud8"), max_size=30), st.integers(12, 40))
def test_a_stream_is_mended_wherever_its_chunks_end(text, size):
    stream = MendedUtf8(io.StringIO(json.dumps(text)))

    mended = json.loads(b"".join(iter(lambda: stream.read(size), b"")))

    assert mended == text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_commands_warn_and_a_converted_file_keeps_the_warning(tmp_path, ending):
    (given := tmp_path / "a.jsonl").write_text('{"id": "a", "title": "Pot", "family_size": -1}')
    converted, warning = (
        tmp_path / f"b.{ending}",
        "family_size cannot be read, and counts as unknown",
    )

    assert warning in run("convert", given, "-o", converted).stderr
    [event] = json_lines(run("enrich", converted).stdout)

    assert f"input: {warning}" in event["warnings"]
