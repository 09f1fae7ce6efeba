"""Grant XML, European XML, the Open Data Portal's JSON and claims as text."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import encoded, shared
from tests.workers.files.samples import read_path

GRANT = """<?xml version="1.0"?><us-patent-grant><us-bibliographic-data-grant>
<publication-reference><document-id><country>US</country><doc-number>{number}</doc-number>
<kind>{kind}</kind><date>20200107</date></document-id></publication-reference>
<classification-ipc><edition>7</edition><main-classification>A47J 2721</main-classification>
<further-classification>A47J  504</further-classification></classification-ipc>
{cited}</us-bibliographic-data-grant><claims><claim><claim-text>1. A pot.</claim-text></claim>
<claim><claim-text>2. The pot of <claim-ref idref="CLM-00001">claim 1</claim-ref>.</claim-text>
</claim></claims></us-patent-grant>"""
CITATIONS = '<c><patcit num="1">a</patcit></c><c><patcit>b</patcit></c><c><nplcit>c</nplcit></c>'
EUROPEAN = """<ep-patent-document country="EP" doc-number="9000001" kind="B1"><SDOBI>
<B400><B450><date>20200108</date></B450></B400><B500><B520EP><classifications-cpc>
<classification-cpc><text>A47J  36/06   20130101 LI20200101BHEP</text></classification-cpc>
<classification-cpc><text>A47J2202/00   20130101 FI20200101BHEP</text></classification-cpc>
</classifications-cpc></B520EP><B540><B541>de</B541><B542>TOPF</B542><B541>en</B541>
<B542>POT</B542></B540></B500></SDOBI><abstract lang="de"><p>Ein Topf.</p></abstract>
<claims lang="de"><claim num="0001"><claim-text>Topf.</claim-text></claim></claims>
<claims lang="en"><claim num="0001"><claim-text>A pot with<claim-text>a lid.</claim-text>
</claim-text></claim></claims></ep-patent-document>"""
APPLICATION = {
    "applicationNumberText": "99000001",
    "applicationMetaData": {"inventionTitle": "Café pot", "filingDate": "2021-07-01"},
}
CLAIMS = ["1. A pot comprising a lid.", "2. The pot of claim 1, wherein the lid is hinged."]


@pytest.mark.parametrize("tag", ["references-cited", "us-references-cited"])
def test_a_grant_brings_its_outcome_and_citations(read, tag):
    [row], _ = read(GRANT.format(number="09000001", kind="B2", cited=f"<{tag}>{CITATIONS}</{tag}>"))

    assert row["id"] == "US9000001B2"
    assert row["outcome"] == {
        "status": "granted",
        "grant_date": "2020-01-07",
        "claim_refs": [[], [1]],
    }
    assert (row["num_backward_citations"], row["num_npl_citations"]) == (2, 1)
    assert row["ipc"] == ["A47J27/21", "A47J5/04"]


def test_a_design_keeps_its_letter_and_absent_citations_are_unknown(read):
    [row], _ = read(GRANT.format(number="D0900001", kind="S1", cited=""))

    assert row["id"] == "USD900001S1"
    assert "num_backward_citations" not in row


def test_of_a_european_document_the_english_parts_are_read(read):
    [row, again], [note, _] = read(EUROPEAN * 2)

    assert (row["id"], row["title"]) == ("EP9000001B1", "POT")
    assert row["claims"] == ["1. A pot with a lid."]
    assert row["cpc"] == ["A47J2202/00", "A47J36/06"]
    assert row["outcome"]["grant_date"] == "2020-01-08"
    assert "abstract" not in row
    assert "abstract only in another language" in note.reason
    assert again == row


@pytest.mark.parametrize(
    "content",
    [
        encoded({"count": 1, "patentFileWrapperDataBag": [APPLICATION]}),
        json.dumps({"patentdata": [APPLICATION]}, indent=2, ensure_ascii=False).encode("utf-16"),
        encoded([APPLICATION]),
        encoded(APPLICATION),
    ],
    ids=range(4),
)
def test_the_portals_json_gives_what_it_has_and_says_what_it_lacks(read, content):
    [row], [note] = read(content)

    assert (row["id"], row["title"], row["filing_date"]) == ("99000001", "Café pot", "2021-07-01")
    assert "parent_types" not in row
    assert "no abstract or claims" in note.reason


def test_a_bad_portal_record_or_a_cut_download_costs_no_earlier_one(read):
    rows, notes = read(encoded({"patentdata": [APPLICATION, 7, APPLICATION, APPLICATION]})[:-20])

    assert len(rows) == 2
    assert notes[1].place.endswith("record 2")
    assert "after record 3" in notes[2].reason


def test_filing_json_that_carries_the_portals_keys_stays_filing_json(read):
    rows, [note] = read(encoded(APPLICATION | {"id": "a"}))

    assert rows == [{"id": "a"}]
    assert "were ignored: applicationMetaData" in note.reason


@given(
    st.sampled_from(["", "CLAIMS\n\n", "Title\nOur pot\n\nWhat is claimed is:\n"]),
    st.sampled_from(["\n", "\r\n\r\n", " "]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_claim_set_however_it_was_saved(read, heading, gap, encoding):
    [row], notes = read((heading + gap.join(CLAIMS)).encode(encoding))

    assert (row["claims"], notes) == (CLAIMS, [])


@pytest.mark.parametrize("text", ["[Claim 1] A pot.", "1. A pot.", "A pot comprising a lid."])
def test_a_single_claim(read, text):
    assert read(text)[0][0]["claims"] == [text]


def test_claim_sets_in_files_of_one_name_get_different_ids(read):
    assert read(CLAIMS[0])[0][0]["id"] != read("\n".join(CLAIMS))[0][0]["id"]


def test_a_folders_notes_are_passed_over(tmp_path):
    (tmp_path / "README.txt").write_text("To do\n1. Call the examiner.\n2. Pay the fee.\n")
    (tmp_path / "US9000001B2.txt").write_text(CLAIMS[0])

    [row], [note] = read_path(tmp_path)

    assert (row["id"], note.kind) == ("US9000001B2", "passed over")


@given(
    st.sampled_from([EUROPEAN.encode(), encoded({"patentdata": [APPLICATION]}), b"id;title\n1;a"]),
    st.data(),
)
def test_damage_is_reported_and_never_raises(read, content, data):
    at = data.draw(st.integers(0, len(content)))

    rows, notes = read(content[:at] + data.draw(st.binary(max_size=4)) + content[at + 2 :])

    assert rows or notes


@pytest.mark.parametrize(
    ("name", "count", "fields"),
    [
        ("uspto-grant", 6, "title claims filing_date num_inventors num_backward_citations outcome"),
        ("uspto-weekly/ipg050104.small.xml", 25, "title abstract claims ipc outcome"),
        ("uspto-weekly/ipg120327.18.xml", 18, "title claims filing_date outcome"),
        ("ep-fulltext", 5, "title ipc filing_date priority_date applicants num_inventors"),
        ("uspto-odp", 3, "title filing_date"),
        ("claims-text", 2, "claims"),
        ("spreadsheets/google-patents-export.csv", 697, "title office kind publication_date"),
        ("spreadsheets/lens-export.csv", 130, "title abstract filing_date applicants family_size"),
    ],
)
def test_real_files(name, count, fields):
    rows, notes = read_path(shared(f"files/{name}"))

    assert len(rows) == count
    assert [note for note in notes if note.kind == "failed"] == []
    assert all(row.get(field) for row in rows for field in fields.split())
    assert max(len(encoded(row)) for row in rows) < 100_000


def test_the_portal_and_the_grant_xml_agree_on_one_patent():
    [portal], _ = read_path(shared("files/uspto-odp/get_patent.json"))
    [grant], _ = read_path(shared("files/uspto-grant/grant_us11646472b2_17248024.xml"))

    assert portal.pop("outcome").items() <= grant["outcome"].items()
    assert portal.pop("cpc")[0] == grant["cpc"][0]
    assert len(portal) > 12
    assert {name for name in portal if portal[name] != grant[name]} == {"title"}
