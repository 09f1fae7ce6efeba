import csv
import sys

import openpyxl
import pytest
from click.testing import CliRunner

from patentstream.cli import files, reading
from patentstream.cli.reading import Tally
from patentstream.files.writers import xlsx
from tests.support import encoded, examples, filing, json_lines
from tests.workers.files.samples import application, read_path


def invoke(command, *arguments, rows=(), status=0):
    stdin = b"\n".join(map(encoded, rows))
    result = CliRunner().invoke(command, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


@pytest.fixture
def enrich(monkeypatch, models):
    monkeypatch.setattr("patentstream.api._load_models", lambda _: models)
    monkeypatch.setattr("patentstream.api.settle_for_serving", lambda: None)
    return files.enrich


def test_the_three_formats_hold_the_same_results_and_a_formula_stays_text(enrich, tmp_path):
    title = '=HYPERLINK("a") drip\x07 emitter'
    for ending in "jsonl", "csv", "XLSX":
        invoke(enrich, "-", "-o", tmp_path / f"a.{ending}", rows=[filing(title=title)])

    [event] = json_lines((tmp_path / "a.jsonl").read_bytes())
    [line] = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    book = openpyxl.load_workbook(tmp_path / "a.XLSX")
    row = {name.value: cell for name, cell in zip(*book["Filings"].rows, strict=True)}
    assert line["title"] == "'" + title
    assert (row["title"].value, row["title"].data_type) == (title.replace("\x07", " "), "s")
    best = event["classification"]["subclasses"][0]["code"]
    assert line["subclass"] == row["subclass"].value == best
    chance = event["value"]["probability"]
    assert float(line["value_probability"]) == row["value_probability"].value == chance
    assert f"{row['grant_expected_date'].value:%F}" == event["grant_time"]["expected_date"]
    types = [claim[4] for claim in book["Claims"].values][1:]
    assert types == [claim["types"][0]["type"] for claim in event["claims"]]


def test_html_goes_where_it_is_told_however_that_is_typed(enrich, tmp_path):
    printed = invoke(enrich, "--html", "-", rows=[filing()]).stdout_bytes
    invoke(enrich, "-", "--html", tmp_path / "a.HTML", rows=[filing()])
    invoke(enrich, "-", "-o", tmp_path / "b.html", rows=[filing()])

    assert printed == (tmp_path / "a.HTML").read_bytes() == (tmp_path / "b.html").read_bytes()
    assert filing()["title"].encode() in printed
    refused = invoke(enrich, "-", "--html", "-o", tmp_path / "a.csv", status=2)
    assert "no other format" in refused.stderr


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_converted_table_reads_back_as_the_same_filings(tmp_path, ending):
    rows = json_lines(invoke(files.convert, "-", rows=examples()).stdout_bytes)
    rows[0]["title"] = "The register_x0041_x0042_ <&> 🔋"

    invoke(files.convert, "-", "-o", tmp_path / f"a.{ending}", rows=rows)

    assert read_path(tmp_path / f"a.{ending}") == (rows, [])


def test_what_outgrows_a_sheet_goes_on_the_next_and_a_cut_cell_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 2)
    rows = [{"id": "a"}, {"id": "b"}, {"id": "c", "abstract": "x" * 40_000}]

    result = invoke(files.convert, "-", "-o", tmp_path / "a.xlsx", rows=rows)

    assert openpyxl.load_workbook(tmp_path / "a.xlsx").sheetnames == ["Filings", "Filings 2"]
    assert [row["id"] for row in read_path(tmp_path / "a.xlsx")[0]] == ["a", "b", "c"]
    assert "warning: c: a text is cut" in result.stderr


def test_neither_an_input_nor_earlier_results_are_lost(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,title\n1,Pot\n")

    assert "among the files" in invoke(files.convert, tmp_path, "-o", path, status=2).stderr
    assert "left as it was" in invoke(files.convert, "-", "-o", path, status=1).stderr
    assert ".xlsx" in invoke(files.convert, path, "-o", tmp_path / "a.pdf", status=2).stderr

    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "id,title\n1,Pot\n"


def test_the_reading_options_reach_the_reader(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b"id,title,filed\n1,Po\xeale,01/02/2024\n")

    result = invoke(files.convert, path, "--date-order", "dmy", "--encoding", "latin-1")

    assert json_lines(result.stdout) == [{"id": "1", "title": "Poêle", "filing_date": "2024-02-01"}]
    assert "not a known" in invoke(files.convert, path, "--encoding", "ansi-ish", status=2).stderr


@pytest.mark.parametrize("on_terminal", [True, False])
def test_a_terminal_gets_a_progress_bar_and_a_log_does_not(
    tmp_path, capsys, monkeypatch, on_terminal
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_terminal)
    monkeypatch.setattr(reading, "_BAR_FROM_BYTES", 1)
    (tmp_path / "week.xml").write_bytes(application() * 3)

    assert len(list(Tally().rows([str(tmp_path)]))) == 3

    shown = capsys.readouterr().err
    assert ("100%" in shown and "3 filings" in shown) if on_terminal else shown == ""
