"""An input that breaks off leaves the earlier output as it was."""

import gzip
import json

import pytest

from patentstream.cli import files, reading
from tests.support import encoded, filing
from tests.workers.files.samples import application, read_path, zipped
from tests.workers.files.test_writing import enrich, invoke  # noqa: F401

ROWS = [filing(id=f"a{number**9}") for number in range(30)]
LINES = b"".join(encoded(row) + b"\n" for row in ROWS)
WEEK = b"".join(map(application, range(3)))
BROKEN = {
    "gzip": gzip.compress(LINES)[:-30],
    "zip": zipped({"a.jsonl": LINES})[:-30],
    "xlsx": zipped({"xl/workbook.xml": b"<work"}),
    "json lines": LINES[:-30],
    "json": json.dumps(ROWS, indent=2).encode()[:-30],
    "portal": encoded({"patentdata": [{"applicationMetaData": {}}] * 3})[:-9],
    "xml": WEEK[:-30],
    "xml, in a declaration": WEEK + b"<?xml vers",
    "csv": b"id,title,abstract\na,Pot,Deep\nb,Pa",
    "csv, in quotes": b'id,title\na,Pot\nb,"Pa',
    "empty": b"",
    "unrecognised": b"%PDF-1.4",
}


@pytest.fixture
def good(tmp_path):
    (path := tmp_path / "good").write_bytes(encoded(filing()))
    return path


@pytest.mark.parametrize("content", BROKEN.values(), ids=BROKEN)
def test_a_broken_input_among_several_leaves_the_old_output(tmp_path, good, content):
    (broken := tmp_path / "broken").write_bytes(content)
    (output := tmp_path / "out.jsonl").write_text("old")

    result = invoke(files.convert, good, broken, "-o", output, status=1)

    assert f"{output} is left as it was, since {broken}" in result.stderr
    assert output.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("ending", ["jsonl", "csv", "xlsx", "html"])
def test_enrich_leaves_it_too_in_every_format(enrich, tmp_path, ending):  # noqa: F811
    (broken := tmp_path / "broken").write_bytes(BROKEN["gzip"])
    (output := tmp_path / f"out.{ending}").write_text("old")

    assert "left as it was" in invoke(enrich, broken, "-o", output, status=1).stderr
    assert output.read_text() == "old"


@pytest.mark.parametrize("ending", ["jsonl", "csv", "xlsx"])
def test_an_interrupt_leaves_it(tmp_path, good, monkeypatch, ending):
    def interrupted(*arguments, read=reading.read_filings, **options):
        yield from read(*arguments, **options)
        raise KeyboardInterrupt

    monkeypatch.setattr(reading, "read_filings", interrupted)
    (output := tmp_path / f"out.{ending}").write_text("old")

    assert "left as it was" in invoke(files.convert, good, "-o", output, status=1).stderr
    assert output.read_text() == "old"


def test_one_bad_record_is_no_break_off(tmp_path):
    (path := tmp_path / "in").write_bytes(b'{"id": "a"}\noops\n{"id": "b"}')
    (week := tmp_path / "week").write_bytes(application(1, "A & B") + application(2))
    (output := tmp_path / "out.jsonl").write_text("old")

    invoke(files.convert, path, week, "-o", output, status=1)

    assert len(read_path(output)[0]) == 3


def test_a_new_output_gets_what_could_be_read_and_is_called_incomplete(tmp_path):
    (broken := tmp_path / "broken").write_bytes(BROKEN["json lines"])

    result = invoke(files.convert, broken, "-o", tmp_path / "out.jsonl", status=1)

    assert "may be incomplete" in result.stderr
    assert len(read_path(tmp_path / "out.jsonl")[0]) == len(ROWS) - 1
