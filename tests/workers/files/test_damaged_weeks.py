"""Weekly XML files that have lost bytes, or have zeros in their place."""

import random
import re

import pytest

from tests.support import shared
from tests.workers.files.samples import application

KETTLE = "kettle having heating element, thermostat, handle, spout, boiling chamber, limescale "
KETTLE += "filter, cordless platform, whistle, insulation, switch, window, bottom, vessel."
RADIO = "receiver having antenna, demodulator, oscillator, amplifier, channel estimator, decoder, "
RADIO += "scheduler, transmitter, frequency synthesiser, buffer, processor, memory."


def document(number, subject, claims=(1, 2, 3, 4), paragraph="p-", stated=None):
    text = "".join(
        f'<p id="{paragraph}{at:04}">A {subject} {number}.{at}</p>' for at in range(1, 5)
    )
    claim = '<claim id="CLM-{0:05}"><claim-text>{0}. A {1} {2}:{0}</claim-text></claim>'
    body = "".join(claim.format(at, subject, number) for at in claims)
    count = f"<number-of-claims>{stated}</number-of-claims>" if stated else ""
    whole = application(number, f"Title {number}").decode().replace("<p>Not read.</p>", text)
    whole = whole.replace("<invention-title>", count + "<invention-title>")
    return re.sub(r"(?s)<claims>.*</claims>", f"<claims>{body}</claims>", whole).encode()


@pytest.mark.parametrize(
    ("options", "lost_from", "lost_to"),
    [
        ({}, b"1:1", b"2:3"),
        ({}, b"1:3", b"2:1"),
        ({"stated": 4}, b"1:1", b"1:3"),
        ({"paragraph": "P-"}, b"1.1<", b"2.3<"),
        ({"paragraph": "P-"}, b"1.3<", b"2.1<"),
    ],
)
def test_numbering_gives_a_gap_away(read, options, lost_from, lost_to):
    week = document(1, KETTLE, **options) + document(2, RADIO, **options)

    rows, [note] = read(week[: week.index(lost_from)] + week[week.index(lost_to) :])

    assert "claims" not in rows[0]
    assert (note.kind, note.breaks_off) == ("failed", True)


@pytest.mark.parametrize("claims", [(1, 2, 5, 6), (1, 3, 2, 4), (7, 8)])
def test_an_applicants_own_slip_in_numbering_is_no_gap(read, claims):
    [row], notes = read(document(1, KETTLE, claims))

    assert (len(row["claims"]), notes) == (len(claims), [])


@pytest.mark.parametrize("zeroed_from", [b"<?xml", b"1.2<"])
def test_nul_is_never_xml_and_costs_only_its_document(read, zeroed_from):
    week = document(1, KETTLE) + document(2, RADIO)
    at = week.index(zeroed_from)

    rows, [note] = read(week[:at] + bytes(20) + week[at + 20 :])

    assert rows == read(document(2, RADIO))[0]
    assert "NUL" in note.reason


@pytest.mark.parametrize(("lost", "zeros"), [(65_536, 0), (4_096, 4_096)], ids=["cut", "zeroed"])
def test_damage_to_a_real_week_is_reported_and_spares_the_other_filings(read, lost, zeros):
    week = shared("files/uspto-weekly/ipg120327.18.xml").read_bytes()
    intact, _ = read(week)
    starts = [found.start() for found in re.finditer(rb"<\?xml ", week)]
    spans = list(zip(intact, starts, [*starts[1:], len(week)], strict=True))

    for at in random.Random(1).sample(range(100, len(week) - lost), 15):
        rows, notes = read(week[:at] + bytes(zeros) + week[at + lost :])

        assert any(note.kind == "failed" for note in notes), at
        assert all(row in intact or "claims" not in row for row in rows), at
        assert all(row in rows for row, start, end in spans if end < at or start > at + lost), at
