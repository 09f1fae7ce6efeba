import csv
import io
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workers.files.samples import zipped

HEADER = ["Pub. No.", "Title", "Filing date", "Claims", "CPC", "Notes"]
CLAIMS = ['1. A "pot", with a lid; and a knob.', "2. The pot of claim 1."]
ROWS = [
    ["US 2099/0000001 A1", "Café pot", date(2021, 2, 3), "\n".join(CLAIMS), "a47j  27/21", "x"],
    ["EP-9000001-A1", "Lid", date(1999, 11, 30), "", "A47J36/06; A47J36/10", ""],
]
FILINGS = [
    {
        "id": "US20990000001A1",
        "title": "Café pot",
        "claims": CLAIMS,
        "office": "US",
        "kind": "A1",
        "num_claims": 2,
        "filing_date": "2021-02-03",
        "cpc": ["A47J27/21"],
    },
    {
        "id": "EP9000001A1",
        "title": "Lid",
        "office": "EP",
        "kind": "A1",
        "filing_date": "1999-11-30",
        "cpc": ["A47J36/06", "A47J36/10"],
    },
]
DATE_FORMATS = [
    *("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%Y-%m-%dT00:00:00Z", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y"),
    *("%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%d %b %Y", "%m/%d/%Y 12:00 AM", "%Y-%b-%d"),
]


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


@given(
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.sampled_from([[], [["Title", "Our pots"], []], [["search URL:", "q=pot"]]]),
    between=st.sampled_from([[], [[]], [[""] * 6]]),
    below=st.sampled_from([[], [["Total", "", "", "2"]], [[], ["Exported by the docket system"]]]),
    case=st.sampled_from([str, str.upper, str.lower]),
    spelling=st.sampled_from(DATE_FORMATS),
)
def test_a_table_however_it_was_saved(
    read, delimiter, encoding, line_end, above, between, below, case, spelling
):
    first, second = ([*row[:2], row[2].strftime(spelling), *row[3:]] for row in ROWS)
    csv.writer(
        text := io.StringIO(), delimiter=delimiter, lineterminator=line_end, quoting=csv.QUOTE_ALL
    ).writerows([*above, map(case, HEADER), first, *between, second, *below])

    rows, notes = read(text.getvalue().encode(encoding))

    assert rows == FILINGS
    assert {note.kind for note in notes} <= {"passed over"}


def test_every_sheet_of_a_workbook_that_has_a_header_is_read(read):
    content = workbook(
        Cover=[["Our pots"]], US=[["Pots"], [], HEADER, ROWS[0]], EP=[HEADER, ROWS[1]]
    )

    for packed in content, zipped({"pots.xlsx": content}):
        rows, [note] = read(packed)
        assert rows == FILINGS
        assert (note.kind, note.place[-11:]) == ("passed over", "sheet Cover")


def test_a_workbooks_numbers_and_times(read):
    table = [["id", "filed", "priority date"], [9000001.0, datetime(2021, 7, 1, 9), 44_000]]

    assert read(workbook(A=table))[0] == [
        {"id": "9000001", "filing_date": "2021-07-01", "priority_date": "2020-06-18"}
    ]


def test_a_damaged_workbook_is_named(read):
    assert "damaged workbook" in read(zipped({"xl/workbook.xml": b"<"}))[1][0].reason


def test_an_ambiguous_date_names_the_cause_and_the_option_settles_it(read):
    table = "id,filing date\na,01/02/2024\nb,03/03/2024\n"

    [row], [note] = read(table)

    assert row["filing_date"] == "2024-03-03"
    assert (note.kind, note.place[-6:]) == ("failed", "line 2")
    assert "01/02/2024 is ambiguous" in note.reason
    assert "--date-order dmy or mdy" in note.reason
    assert read(table, date_order="dmy")[0][0]["filing_date"] == "2024-02-01"
    assert read(table, date_order="mdy")[0][0]["filing_date"] == "2024-01-02"


def test_a_table_that_mixes_orders_settles_nothing(read):
    rows, [note] = read("id,filed\na,13/02/2024\nb,01/02/2024\nc,02/13/2024\n")

    assert [row["filing_date"] for row in rows] == ["2024-02-13"] * 2
    assert "mixes the orders" in note.reason


@pytest.mark.parametrize(
    "cell", ["20121000", "12/30/1899", "March 2021", "2021", "31/31/2021", "soon"]
)
def test_what_is_no_whole_date_is_a_warning(read, cell):
    rows, [note] = read(f"id,filed\na,{cell}\n")

    assert (rows, note.kind) == ([{"id": "a", "unreadable": ["filing_date"]}], "warning")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'b,"Pan', "stray quotation mark"),
        (b"b,Pan, deep", "more cells than the header"),
        (b",Pan", "no id"),
        (b"2.02301E+10,Pan", "lost its digits"),
        (b"b,Po\xeale", "--encoding"),
    ],
)
def test_a_bad_row_costs_only_itself(read, line, cause):
    rows, [note] = read(b"id,title\na,Pot\n" + line + b'\nc,Lid\nd,"Knob"\n')

    assert [row["id"] for row in rows] == ["a", "c", "d"]
    assert (note.kind, note.place[-6:]) == ("failed", "line 3")
    assert cause in note.reason


def test_an_encoding_can_be_named(read):
    assert read(b"id;title\nb;Po\xeale\n", encoding="windows-1252")[0][0]["title"] == "Poêle"


@pytest.mark.parametrize(
    ("heading", "cell", "fields"),
    [
        ("Claims", "20", {"num_claims": 20}),
        ("Claims", "20 claims", {"num_claims": 20}),
        ("Title", "'=Pot", {"title": "=Pot"}),
        ("Title", "'Pot'", {"title": "'Pot'"}),
        ("Title", "#1!", {"title": "#1!"}),
        ("Inventors", "3", {"num_inventors": 3}),
        ("Inventors", "Al Roe, Bo Li and Cy Wu", {"num_inventors": 3}),
        ("Inventors", "Roe, Al & Li, Bo", {"num_inventors": 2}),
        ("Inventors", "Van Roe, Al B.", {"num_inventors": 1}),
        ("Inventors", "Roe A., Li B.", {"num_inventors": 2}),
        ("Inventors", "Al Roe et al.", {}),
        ("Inventor\tInventor", "Al Roe\tBo Li", {"num_inventors": 2}),
        ("CPC\tCPC", "H04L1/00\tA47J27/21", {"cpc": ["H04L1/00", "A47J27/21"]}),
        ("Forward citations", "1,200", {"num_forward_citations": 1200}),
        ("Family size", "3.0", {"family_size": 3}),
        ("Family size", "N/A", {}),
        ("Inventors", "Li, Bo", {"num_inventors": 1}),
        ("Inventor(s)", "Li, Bo; Roe, Al", {"num_inventors": 2}),
        ("inventor/author", "Bo Li, Al Roe, Jr., Ito", {"num_inventors": 3}),
        ("Owners", "POTS INC (2017-01-05);;BANK (2018-01-01)", {"assignee": "POTS INC"}),
        ("Publication number", "EP9000001A1", {"office": "EP", "kind": "A1"}),
        (
            "Grant date",
            "2020-01-07",
            {"outcome": {"grant_date": "2020-01-07", "status": "granted"}},
        ),
        ("Outcome.Licensed", "yes", {"outcome": {"licensed": "yes"}}),
        ("metadata.team", "007", {"metadata": {"team": "007"}}),
    ],
)
def test_columns(read, heading, cell, fields):
    assert read(f"id\t{heading}\nk-1\t{cell}\n") == ([{"id": "k-1", **fields}], [])


def test_rows_without_an_id_column_get_ids_from_their_content(read):
    rows, _ = read("Title\nA pot\nA pan\n")

    assert len({row["id"] for row in rows}) == 2
    assert read("title\nA pan\n")[0] == rows[1:]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [("title", "#REF!"), ("abstract", "#WERT!"), ("claims", "yes"), ("claims", "1-20")],
)
def test_a_cell_without_a_value_is_a_warning(read, heading, cell):
    rows, [note] = read(f"id,{heading}\na,{cell}\n")

    assert (rows, note.kind) == ([{"id": "a", "unreadable": [heading]}], "warning")


def test_a_formula_that_was_never_calculated_is_named(read):
    rows, [note] = read(workbook(A=[["id", "title"], ["a", "=A2"]]))

    assert (rows, note.kind) == ([{"id": "a"}], "warning")
    assert "formulas without results, first in B2" in note.reason


@pytest.mark.parametrize(
    "below",
    ["ID,TITLE\nb,Lid", "\ufeffid,title\nb,Lid", "\nTitle,Id\nLid,b", "Id,Filed,Title\nb,,Lid"],
)
def test_a_further_header_starts_another_table(read, below):
    rows, notes = read(f"id,title\na,Pot\n{below}\n")

    assert rows == [{"id": "a", "title": "Pot"}, {"id": "b", "title": "Lid"}]
    assert [note.kind for note in notes] == ["passed over"]


@pytest.mark.parametrize("above", ["[Draft] Our pots\nid", "PATNO,id"])
def test_a_table_is_not_taken_for_another_format(read, above):
    assert read(f"{above},title\n{'7,' * above.count(',')}a,Pot\n")[0] == [
        {"id": "a", "title": "Pot"}
    ]


@pytest.mark.parametrize("cell", ["21/02/03", "21.2.3", "21-02-03", "21-Feb-03", "21/02/03 9:00"])
def test_the_year_can_be_stated_to_come_first(read, cell):
    assert read(f"id,filed\na,{cell}\n", date_order="ymd")[0][0]["filing_date"] == "2021-02-03"


@pytest.mark.parametrize(
    ("table", "kind", "cause"),
    [
        ("id,title,filed\na,Pot,\nb,Li", "warning", "cut off"),
        ("id,claim\na,A pot.\na,The pot of claim 1.\n", "warning", "id of the row above"),
        ("title,notes\nPot,\n,x\n", "failed", "has nothing"),
    ],
)
def test_a_row_that_is_not_a_whole_filing_is_named(read, table, kind, cause):
    [note] = read(table)[1]

    assert (note.kind, note.place[-6:]) == (kind, "line 3")
    assert cause in note.reason


@pytest.mark.parametrize("cell", ["US09000001B2", "US 9,000,001 B2", "US9000001B2\nEP9000001A1"])
def test_a_patent_has_one_id_however_it_is_spelled(read, cell):
    assert read(f'patent number,title\n"{cell}",Pot\n')[0][0]["id"] == "US9000001B2"


def test_a_filing_with_cells_like_column_names_is_no_header(read):
    assert read("id,title,type,status\na,Pot,Patent,Filed\n") == ([{"id": "a", "title": "Pot"}], [])


@pytest.mark.parametrize("heading", ["Claim {}", "claim_0{}", "Claim No. {}", "CLAIM {} TEXT"])
def test_claims_in_a_column_each(read, heading):
    header = ",".join(["id", *map(heading.format, (10, 1, 2, 3))])
    table = f"{header}\na,The pot of claim 3.,1. A pan.,,A pot.\nb,,A lid.,(canceled),\nc,,,,\n"

    rows, notes = read(table)

    assert [row.get("claims") for row in rows] == [
        ["1. A pan.", "3. A pot.", "10. The pot of claim 3."],
        ["1. A lid.", "2. (canceled)"],
        None,
    ]
    assert notes == []


def test_a_column_of_all_claims_comes_before_one_of_the_first(read):
    rows, [note] = read("id,Claim 1,Claims\na,A pot.,1. A pot. 2. A pan.\nb,A pot.,20\nc,yes,\n")

    assert [(row.get("claims"), row.get("num_claims")) for row in rows] == [
        (["1. A pot.", "2. A pan."], 2),
        (["1. A pot."], 20),
        (None, None),
    ]
    assert note.reason.startswith("Claim 1 is not the text of a claim")


def test_a_line_of_references_makes_no_table_of_a_claim_set(read):
    [row], _ = read("1. A pot.\n2. A pan.\n3. A kit comprising the thing of\nclaim 1, claim 2\n")

    assert row["num_claims"] == 3


def test_the_country_is_the_office_unless_the_number_names_one(read):
    countries = "a,de", "b,United States of America", "c,U.S.", "US9000001B2,JP", "9000002,JP"

    rows, _ = read("\n".join(["Patent No.,Country", *countries]))

    assert [row["office"] for row in rows] == ["DE", "US", "US", "US", "JP"]


@pytest.mark.parametrize("line", ["```", "--------"])
def test_a_fence_or_a_rule_is_no_filing(read, line):
    rows, [note] = read(f"```csv\nid,title\na,Pot\n{line}\n")

    assert (rows, note.kind) == ([{"id": "a", "title": "Pot"}], "passed over")
