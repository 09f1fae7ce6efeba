import gzip
import io
import json
import tarfile

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import patentstream
from patentstream.files.readers import read_filings
from patentstream.files.readers.opening import archive_limits, read_ahead
from patentstream.files.readers.xml import documents as xml_documents
from patentstream.files.readers.xml.documents import split_documents
from patentstream_models.events.filing import Filing, TrainingRow
from patentstream_models.limits import MAX_EVENT_BYTES
from tests.support import WEEKLY_EXCERPT, encoded, real_rows, shared
from tests.workers.files.samples import application, read_path, zipped

ROWS = [{"id": "a", "title": "Café kettle\u2028"}, {"id": "b", "title": "Pot"}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode(),
        LINES.rstrip("\n").encode(),
        ("\n" + LINES.replace("\n", "\r\n\r\n")).encode(),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        encoded(ROWS),
        json.dumps(ROWS, indent=2).encode(),
        "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
        gzip.compress(LINES.encode()),
        zipped({"a.json": encoded(ROWS[0]), "in/b.zip": zipped({"b": encoded(ROWS[1])})}),
    ],
    ids=range(10),
)
def test_json_however_it_was_saved(read, content):
    assert read(content) == (ROWS, [])


BAD_LINES = [b"not json", b'{"id": "x", "title', b'{"title": "x"}', b'{"id": "\xff"}', b"[1]", b"7"]


@given(st.lists(st.sampled_from(BAD_LINES), max_size=2), st.sampled_from(BAD_LINES))
def test_a_bad_line_costs_only_itself(read, leading, between):
    rows, notes = read(b"\n".join([*leading, encoded(ROWS[0]), between, encoded(ROWS[1])]))

    assert rows == ROWS
    assert [note.kind for note in notes] == ["failed"] * (len(leading) + 1)
    assert notes[-1].place.endswith(f" {len(leading) + 2}")


@pytest.mark.parametrize("before", [0, 1])
def test_a_line_past_the_limit_costs_only_itself(read, before):
    lines = list(map(encoded, ROWS))
    lines.insert(before, encoded({"id": "x", "title": "x" * 2 * MAX_EVENT_BYTES}))

    rows, [note] = read(b"\n".join(lines))

    assert rows == ROWS
    assert "limit" in note.reason


def test_nested_claim_text_is_kept_whole(read):
    [row], notes = read(application())

    assert row["claims"] == ["1-18. (canceled)", "19. A kettle comprising: H2O; a lid with a knob."]
    assert row["num_claims"] == 1
    assert "num_inventors" not in row
    assert notes == []


def test_only_a_training_row_has_the_references_that_the_office_marked(tmp_path):
    (file := tmp_path / "week.xml").write_bytes(application())

    [for_training], [for_serving] = (read_filings([str(file)], k) for k in (TrainingRow, Filing))

    assert len(for_training.filing.outcome.claim_refs) == len(for_training.filing.claims)
    assert for_serving.filing.model_dump() == for_training.filing.model_dump(exclude={"outcome"})


@pytest.fixture
def long_week(tmp_path, monkeypatch):
    """More than fits the pipe of the process that reads it ahead."""
    monkeypatch.setattr(read_ahead, "MIN_BYTES", 1)
    monkeypatch.setattr(read_ahead.os, "cpu_count", lambda: 2)
    documents = [application(1, "<b>"), *[application(2, "Kettle " * 500)] * 1_000]
    (file := tmp_path / "week.xml").write_bytes(b"".join(documents))
    return file


def reading_ahead(file):
    others = psutil.Process().children()
    items = read_filings([str(file)], Filing, may_read_ahead=True)
    next(items)
    [reader] = set(psutil.Process().children()) - set(others)
    return items, reader


def test_a_file_that_is_read_ahead_gives_the_same_items_and_progress(long_week):
    paths, counts = [str(long_week)], []

    items = list(read_filings(paths, TrainingRow, on_read=counts.append, may_read_ahead=True))

    assert items == list(read_filings(paths, TrainingRow))
    assert sum(counts) == long_week.stat().st_size


def test_a_reader_that_is_killed_fails_its_file(long_week):
    items, reader = reading_ahead(long_week)

    reader.kill()

    *_, note = items
    assert (note.kind, note.place, note.retryable) == ("failed", str(long_week), True)


def test_a_reader_ends_when_no_more_is_wanted(long_week):
    items, reader = reading_ahead(long_week)

    items.close()

    assert not reader.is_running()


def test_a_bad_document_costs_only_itself(read):
    listing = b'<?xml version="1.0"?><sequence-cwu/>'
    week = application(1), application(2, "<b>"), listing, application(3)[:400], application(4)

    rows, notes = read(b"".join(week))

    assert [row["id"] for row in rows] == ["US20990000001A1", "US20990000004A1"]
    assert [(note.kind, note.place[-10:]) for note in notes] == [
        ("failed", "document 2"),
        ("passed over", "document 3"),
        ("failed", "document 4"),
    ]


def test_a_bad_date_is_a_warning(read):
    [row], [note] = read(application(filed="20121000"))

    assert "filing_date" not in row
    assert note.kind == "warning"


def test_entities_of_the_offices_dtd_are_read_and_no_others_are_expanded(read, tmp_path):
    (tmp_path / "private").write_text("private")
    doctype = f'[<!ENTITY file SYSTEM "{(tmp_path / "private").as_uri()}"><!ENTITY lol "ha">]'

    [row], _ = read(application(title="Caf&eacute; &file; &lol;", doctype=doctype))

    assert row["title"] == "Café &file; &lol;"


class Trickle(io.BytesIO):
    def __init__(self, content, step):
        super().__init__(content)
        self.step = step

    def read1(self, _size):
        return super().read(self.step)


@given(st.lists(st.booleans(), max_size=4), st.integers(1, 900))
def test_documents_are_cut_alike_wherever_the_chunks_end(declared, step):
    whole = application().strip()
    documents = [whole if each else whole[whole.index(b"<us-") :] for each in declared]

    assert list(split_documents(Trickle(b"\n".join(documents), step))) == documents


@given(
    st.sampled_from([application(), zipped({"a.xml": application()}), gzip.compress(b"{}")]),
    st.data(),
)
def test_a_damaged_file_is_reported_and_never_raises(read, content, data):
    at = data.draw(st.integers(0, len(content)))

    rows, notes = read(content[:at] + data.draw(st.binary(max_size=4)) + content[at + 2 :])

    assert rows or notes


def test_what_came_before_the_end_of_a_cut_download_is_kept(read):
    content = gzip.compress(b"".join(application(number) for number in range(50)))

    rows, notes = read(content[:-30])

    assert len(rows) > 40
    assert "ended before" in notes[-1].reason


def test_drawings_and_hidden_files_in_an_archive_are_passed_over(read):
    members = {"a.tif": b"II*\0", "__MACOSX/._a.xml": b"\0\5", "a.xml": application()}

    rows, notes = read(zipped(members))

    assert len(rows) == 1
    assert [note.kind for note in notes] == ["passed over"] * 2


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "holds no filings"),
        (zipped({"a.tif": b"II*\0"}), "holds no filings"),
        (b"size,colour\n1,red\n", "needs a header row"),
        (b'{\n  "id": "a",\n  "title": "Pot",\n}', "line 3"),
        (
            gzip.compress(zipped({"a": zipped({"b": zipped({"c": zipped({"d": b"{}"})})})})),
            "nested",
        ),
    ],
    ids=range(5),
)
def test_a_file_without_filings_fails_with_the_cause(read, content, reason):
    rows, notes = read(content)

    assert rows == []
    assert any(note.kind == "failed" and reason in note.reason for note in notes)


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        lambda content: zipped({"a.zip": zipped({"a.xml": content, "b.xml": content})}),
    ],
)
def test_an_archive_that_unpacks_too_far_is_refused_once(read, monkeypatch, pack):
    monkeypatch.setattr(archive_limits, "FREE_BYTES", 2**16)

    rows, [note] = read(pack(application() + b" " * 2**23 + application(2)))

    assert [row["id"] for row in rows] == ["US20990000001A1"]
    assert "over 500 times its size" in note.reason


def test_an_archive_of_too_many_files_is_refused(read, monkeypatch):
    monkeypatch.setattr("patentstream.files.readers.opening.paths.MAX_ARCHIVE_MEMBERS", 2)

    assert "over 2 files" in read(zipped(dict.fromkeys("abc", application())))[1][0].reason


def test_a_huge_document_costs_only_itself_and_a_huge_description_nothing(read, monkeypatch):
    monkeypatch.setattr(xml_documents, "MAX_DOCUMENT_BYTES", 2**16)
    filler = b"<p>acgt</p>" * 2**16
    week = [
        application(1).replace(b"<p>Not", filler + b"<p>Not"),
        application(2, title=filler.decode()),
        b'<?xml version="1.0"?><sequence-cwu>' + filler + b"</sequence-cwu>",
        application(4),
    ]

    rows, notes = read(b"".join(week))

    assert rows == read(application(1) + application(4))[0]
    assert [(note.kind, note.place[-1]) for note in notes] == [
        ("failed", "2"),
        ("passed over", "3"),
    ]


def test_nested_entities_are_not_expanded(read):
    levels = "".join(f'<!ENTITY e{at + 1} "{f"&e{at};" * 10}">' for at in range(10))

    rows, notes = read(application(title="&e10;", doctype=f'[<!ENTITY e0 "ha">{levels}]'))

    assert [row["title"] for row in rows] == ["&e10;"] or [each.kind for each in notes] == [
        "failed"
    ]


def test_the_api_warns_of_what_it_skips(tmp_path):
    (tmp_path / "a.jsonl").write_text(LINES + "oops\n", encoding="utf-8")

    with pytest.warns(UserWarning, match="line 3"):
        assert [filing.id for filing in patentstream.read(tmp_path)] == ["a", "b"]


def test_the_weekly_excerpt_agrees_with_another_parser_in_every_field():
    theirs = {row["id"]: row for row in real_rows("applications-2023/train")}

    rows, [note] = read_path(shared(WEEKLY_EXCERPT))

    assert len(rows) == 300
    assert note.reason == "a sequence listing"
    for row in rows:
        assert row == theirs[row["id"]] | {"office": "US", "kind": row["id"][-2:]}


def test_every_version_of_application_xml():
    rows, notes = read_path(shared("files/uspto-application"))

    assert (len(rows), notes) == (7, [])
    for row in rows:
        assert all(row[field] for field in ("title", "abstract", "filing_date", "ipc"))
        assert row["num_inventors"] > 0
    assert [row["ipc"] for row in rows if "claims" not in row] == [["A41D1/06"]]


@pytest.mark.parametrize(("name", "count"), [("I20060427.zip", 1), ("ipa130117.one.xml", 2)])
def test_older_weekly_files(name, count):
    rows, notes = read_path(shared(f"files/uspto-weekly/{name}"))

    assert len(rows) == count
    assert {note.kind for note in notes} <= {"passed over"}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("retired-formats/US06336130.xml", "grant XML v2.5"),
        ("retired-formats/pa20010031492.xml", "application XML v1.5"),
        ("retired-formats/US03937375.greenbook", "Green Book"),
    ],
)
def test_retired_formats_are_refused_by_name(name, words):
    rows, [note] = read_path(shared(f"files/{name}"))

    assert rows == []
    assert words in note.reason


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"%PDF-1.4\n", "is a PDF"),
        (b"{\\rtf1 1. A pot.}", "is an RTF"),
        (gzip.compress(tarfile.TarInfo("a.xml").tobuf()), "is a tar archive"),
        (zipped({"a.xml": application()})[:-30], "cut off"),
    ],
    ids=["pdf", "rtf", "tar", "zip"],
)
def test_a_file_that_cannot_be_used_says_what_it_is(read, content, cause):
    rows, [note] = read(content)

    assert (rows, note.kind) == ([], "failed")
    assert cause in note.reason


def test_a_claim_set_named_by_its_patent_has_that_patents_id(tmp_path):
    (path := tmp_path / "US 9,000,001 B2.txt").write_text("1. A pot comprising a lid.")

    assert read_path(path)[0][0]["id"] == "US9000001B2"


def long_application(number, paragraphs):
    drawings = "".join(f'<img file="US{number}-D{at}.TIF"/>' for at in range(3))
    text = "".join(f'<p id="p-{at + 2:04}">Text {number}.{at}</p>' for at in range(paragraphs))
    return (
        application(number, f"Title {number}")
        .replace(b"<description ", f'<drawings id="d">{drawings}</drawings><description '.encode())
        .replace(b"<p>Not read.</p>", text.encode())
        .replace(b"a lid", b"lid %d" % number)
    )


@pytest.mark.parametrize(
    ("lost_from", "lost_to"),
    [
        (b"Text 1.3", b"Text 2.1"),
        (b"Text 1.3", b"Text 2.7"),
        (b"Text 1.3", b"Title 2"),
        (b'<p id="p-0002">Text 1', b"Title 2"),
        (b"US1-D1", b"US2-D1"),
    ],
)
def test_a_gap_gives_no_document_the_claims_of_the_next(read, lost_from, lost_to):
    week = b"".join(long_application(number, 9) for number in (1, 2, 3))
    [first, _, third], no_notes = read(week)

    rows, [note] = read(week[: week.index(lost_from)] + week[week.index(lost_to) :])

    assert [row.get("claims") for row in rows] == [None, third["claims"]]
    assert (rows[0]["title"], no_notes) == (first["title"], [])
    assert (note.kind, note.place[-10:]) == ("failed", "document 1")


@pytest.mark.parametrize("name", ["ipg050104.small.xml", "ipg120327.18.xml"])
def test_whole_grants_show_no_gap(name):
    rows, notes = read_path(shared(f"files/uspto-weekly/{name}"))

    assert all(row["claims"] for row in rows)
    assert {note.kind for note in notes} <= {"passed over"}
