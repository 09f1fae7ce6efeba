import io
import tempfile
from datetime import date, datetime
from types import SimpleNamespace

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from patentstream.files.writers import writing, xlsx
from patentstream.files.writers.sheets import Sheet


def sheet(name, column="value"):
    return Sheet(name, ["id", column], lambda record: [{"id": record.id, column: record.value}])


def written(values, sheets):
    with writing(file := io.BytesIO(), "xlsx", sheets, lambda *_: None) as write:
        for number, value in enumerate(values):
            write(SimpleNamespace(id=f"r{number}", value=value))
    return openpyxl.load_workbook(file)


@pytest.mark.parametrize(
    "text",
    [
        *("=1+1", "{=SUM(A1)}", "#N/A", "007", "1E5", "https://example.org/", " a\r\nb "),
        *("_x0041_x0042_", "<r><t>a</t></r>", "<r></r></is><f>1+1</f><is><r></r>"),
    ],
)
def test_text_stays_text(text):
    cell = written([text], [sheet("A")])["A"]["B2"]

    assert (unescape(cell.value), cell.data_type, cell.hyperlink) == (text, "s", None)
    assert bool(cell.quotePrefix) == text.startswith(("=", "#"))


def test_other_values_keep_their_types_but_a_date_before_excels_first_is_text():
    values = [True, 3, 0.25, None, date(2024, 2, 1), date(1899, 1, 1)]

    cells = written(values, [sheet("A")])["A"]["B"][1:]

    assert [cell.value for cell in cells] == [*values[:4], datetime(2024, 2, 1), "1899-01-01"]
    assert (cells[0].data_type, cells[4].number_format) == ("b", "yyyy-mm-dd")


def test_each_sheet_continues_under_its_own_header(monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 2)

    book = written("xyz", [sheet(name, name.lower()) for name in "ABC"])

    assert sorted(book.sheetnames) == ["A", "A 2", "B", "B 2", "C", "C 2"]
    for name in "ABC":
        header, second = ("id", name.lower()), book[f"{name} 2"]
        assert list(book[name].values) == [header, ("r0", "x"), ("r1", "y")]
        assert list(second.values) == [header, ("r2", "z")]
        assert (second["A1"].font.bold, second.freeze_panes) == (True, "B2")


def test_an_abandoned_workbook_leaves_no_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def interrupted():
        yield "x"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        written(interrupted(), [sheet("A"), sheet("B")])

    assert list(tmp_path.iterdir()) == []
