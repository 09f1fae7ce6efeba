"""What a rule matches and says, and which events are one application."""

import re
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patentstream.alerts.idempotency import alert_keys
from patentstream.alerts.matcher import Matcher
from tests.alerts_tools import claim, event, granted, predicted, rule, value

TODAY = date(2027, 1, 1)


def why(keys, **fields):
    matches = Matcher([rule(**keys)]).matches(event(**fields), TODAY)
    return next((match.reasons for match in matches), None)


@pytest.mark.parametrize(
    ("code", "matches"),
    [
        *((code, True) for code in ["H", "H04", "h04l", "H04L47", "H04L 47/00", "H04L47/1", "Y02"]),
        *((code, False) for code in ["G", "H04W", "H04L4", "H04L470", "H04L47/2", "G06F"]),
    ],
)
def test_the_offices_code_decides_where_there_is_one(code, matches):
    found = why(
        {"class": code}, cpc=["H04L47/12", "Y02D30/50"], classification=predicted({"G06F": 1})
    )

    assert bool(found) == matches


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"class": "H04L"}, None),
        ({"class": "H04L", "class_probability": 0.4}, "predicted class H04L at 40%"),
        ({"class": "H04"}, "predicted class H04 at 70%"),
        ({"class": "H"}, "predicted class H at 80%"),
        ({"class": "Y02"}, "predicted class Y02 at 60%"),
        (
            {"class": "H04L47", "class_probability": 0.3},
            "predicted class H04L at 40% (no CPC code yet, and H04L47 is not predicted)",
        ),
    ],
)
def test_else_the_prediction_decides(keys, reason):
    ours = predicted({"H04L": 0.4, "H04W": 0.3, "H03M": 0.1}, climate=0.6)

    assert why(keys, cpc=[], classification=ours) == (reason and {"class": reason})


@pytest.mark.parametrize(
    ("wanted", "name", "matches"),
    [
        ("acme", "ACME CO.,LTD.", True),
        ("Acme, Inc.", "The Acme Corporation", True),
        ("Acme", "Acme GmbH & Co. KG", True),
        ("Acme", "Acme S. p. A.", True),
        ("Acme", "Acme AB (publ)", True),
        ("Acme", "KABUSHIKI KAISHA ACME", True),
        ("Smith and Sons", "Smith & Sons A/S", True),
        ("l'etoile", "LÉTOILE S.A.", True),
        ("Blue Sky", "Blue-Sky L.L.C.", True),
        ("Acme", "Acme Besloten Vennootschap", True),
        ("SAS", "SAS AB", True),
        ("Acme *", "Acme Robotics, Inc.", True),
        ("Acme*", "Acme Ltd", True),
        ("Acme", "Acme Robotics, Inc.", False),
        ("Acme*", "Acmed Inc.", False),
        ("Acme", "New Acme", False),
        ("Vi", "Visa", False),
    ],
)
def test_a_company_is_known_in_any_spelling(wanted, name, matches):
    assert why({"company": wanted}, assignee=name) == (
        {"company": f"assignee {name}"} if matches else None
    )
    assert bool(why({"company": wanted}, applicants=["Other", name])) == matches


@pytest.mark.parametrize(
    ("words", "text", "matches"),
    [
        ("solid state", "A Solid-State\ncell", True),
        ("battery", "two batteries;", True),
        ("lenses", "a lens", True),
        ("gas", "of gases", True),
        ("electroly*", "an electrolytic bath", True),
        ("neural net*", "a neural network", True),
        ("fibre", "a ﬁbre", True),
        ("Bézier", "a bezier curve", True),
        ("nonvolatile memory", "a non-volatile memory", True),
        ("non-volatile memories", "a nonvolatile memory", True),
        ("non volatile", "at 5° C., a non\u2011volatile oil", True),
        ("PD1", "an anti PD-1 antibody", True),
        ("micro-electr*", "a microelectronic die", True),
        ("N,N-dimethyl", "of N,N-dimethyl amine", True),
        ("AND gate", "an AND gate", True),
        ("β", "a β-sheet", True),
        ("anode", "a node", False),
        ("15 mm", "of 1-5 mm", False),
        ("lid cup", "cup-shaped lid", False),
        ("ion", "an emission", False),
        ("plan", "two planes", False),
        ("solid state", "a solid in a state", False),
    ],
)
def test_words_are_whole_words_in_independent_claims(words, text, matches):
    assert bool(why({"words": words}, claims=[claim(text)])) == matches
    assert not why({"words": words}, claims=[claim("A lid"), claim(text, 2, depends_on=[1])])


def test_a_match_says_why_for_each_condition():
    keys = {
        "class": "H01M",
        "company": "Acme",
        "words": {"all": "anode", "any": ["foil", "mesh"], "none": "lead"},
        "claim_type": "method",
        "value": {"min": 0.6, "max_epistemic": 0.1},
        "expected_grant": {"within_days": 400},
    }
    fields = {
        "cpc": ["H01M4/13"],
        "applicants": ["ACME Inc."],
        "claims": [claim("An anode"), claim("Rolling a mesh", 7, types=["method"])],
        "value": value(0.7, 0.5, 0.9),
        "grant_time": granted("2028-01-31"),
    }

    assert why(keys, **fields) == {
        "company": "applicant ACME Inc.",
        "class": "the office's class H01M4/13 is in H01M",
        "claim_type": "independent claim 7 has the type method",
        "value": "value 70% (50% to 90%), epistemic uncertainty 0.050",
        "expected_grant": "grant expected around 2028-01-31",
        "words": 'claim 1 has "anode", claim 7 has "mesh", no independent claim has "lead"',
    }
    for unknown in fields:
        assert not why(keys, **{k: v for k, v in fields.items() if k != unknown})


def some(items, least=1, most=2):
    return st.lists(st.sampled_from(items), min_size=least, max_size=most)


def some_keys(**optional):
    return st.fixed_dictionaries({}, optional=optional).filter(bool)


TENTHS = st.integers(1, 9).map(lambda n: n / 10)
DAYS = st.sampled_from([date(2026, 6, 1), date(2027, 1, 31), date(2028, 1, 1)])
TYPES = ["method", "system", "use"]
PHRASES = some(
    ["cell", "cells", "cel*", "cella*", "fuel cell", "fuel ce*", "anode", "an anode", "fuel"]
)
CONDITIONS = {
    "class": some(["H", "G", "H04", "H04L", "H04W", "H04L4", "H04L47", "H04L47/1", "G06F"]),
    "company": some(["acme", "Acme *", "Acme Labs Ltd", "Bolt"]),
    "words": some_keys(any=PHRASES, all=PHRASES, none=PHRASES),
    "claim_type": some(TYPES),
    "value": some_keys(
        min=TENTHS, max=TENTHS, min_low=TENTHS, max_width=TENTHS, max_epistemic=TENTHS
    ),
    "expected_grant": some_keys(**{"from": DAYS}, to=DAYS, within_days=st.integers(29, 31)),
}
RULES = some(list(CONDITIONS), most=3).flatmap(
    lambda keys: st.fixed_dictionaries(
        {key: CONDITIONS[key] for key in keys} | {"class_probability": TENTHS}
    )
)
NAMES = ["ACME, Inc.", "Acme Labs", "Acmed", "Bolt Ltd."]
CLAIMS = st.builds(
    claim,
    some(["fuel", "Fuel-", "cell,", "cells", "cellar", "an", "anodes", "parcel"], most=5).map(
        " ".join
    ),
    depends_on=some([1], 0, 1),
    types=some(TYPES),
)
EVENTS = st.builds(
    event,
    cpc=st.none() | some(["H04L47/10", "H04L4/00", "H04W8/02", "G06F3/01"], 0),
    classification=st.none()
    | st.dictionaries(st.sampled_from(["H04L", "H04W", "G06F"]), TENTHS, min_size=1).map(predicted),
    applicants=st.none() | some(NAMES),
    assignee=st.none() | st.sampled_from(NAMES),
    claims=st.lists(CLAIMS, max_size=3),
    value=st.none() | st.builds(value, TENTHS, TENTHS, TENTHS, TENTHS),
    grant_time=st.none() | DAYS.map(granted),
)


def plainly_meets(keys, filing):
    """The manual read word for word, with no index and none of the product's code."""
    claims = [each for each in filing.claims if not each.depends_on]
    worth, grant = filing.value, filing.grant_time and filing.grant_time.expected_date

    def in_class(code):
        if filing.cpc:
            prefix = code + "/" if len(code) > 4 and "/" not in code else code
            return any(symbol.startswith(prefix) for symbol in filing.cpc)
        ours = filing.classification.subclasses if filing.classification else []
        chance = sum(each.probability for each in ours if each.code.startswith(code[:4]))
        return chance >= keys["class_probability"] - 1e-9

    def is_company(wanted):
        names = [*(filing.applicants or []), filing.assignee or ""]
        name, *names = (re.sub(r",? (inc|ltd)\.?$", "", n.lower()) for n in [wanted, *names])
        return any(re.fullmatch(name.replace(" *", "( .*)?"), each) for each in names)

    def has(phrase):
        end = phrase[:-1] if phrase.endswith("*") else phrase.removesuffix("s") + r"s?\b"
        return any(re.search(r"\b" + end.replace(" ", r"\W+"), c.text, re.I) for c in claims)

    tests = {
        "class": lambda codes: any(map(in_class, codes)),
        "company": lambda names: any(map(is_company, names)),
        "claim_type": lambda names: any(t.type in names for c in claims for t in c.types),
        "any": lambda phrases: any(map(has, phrases)),
        "all": lambda phrases: all(map(has, phrases)),
        "none": lambda phrases: claims and not any(map(has, phrases)),
        "min": lambda limit: worth and worth.probability >= limit,
        "max": lambda limit: worth and worth.probability <= limit,
        "min_low": lambda limit: worth and worth.low >= limit,
        "max_width": lambda limit: worth and worth.high - worth.low <= limit + 1e-9,
        "max_epistemic": lambda limit: worth and worth.epistemic <= limit,
        "from": lambda day: grant and grant >= day,
        "to": lambda day: grant and grant <= day,
        "within_days": lambda days: grant and (grant - TODAY).days <= days,
    }
    flat = keys | keys.get("words", {}) | keys.get("value", {}) | keys.get("expected_grant", {})
    return all(test(flat[key]) for key, test in tests.items() if key in flat)


@settings(max_examples=100)
@given(st.lists(RULES, min_size=8, max_size=12), st.lists(EVENTS, min_size=3, max_size=5))
def test_the_index_finds_what_a_plain_reading_finds(rules, events):
    matcher = Matcher([rule(name=str(number), **keys) for number, keys in enumerate(rules)])

    for filing in events:
        expected = [str(n) for n, keys in enumerate(rules) if plainly_meets(keys, filing)]
        assert [match.rule.name for match in matcher.matches(filing, TODAY)] == expected


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (("US20230000001A1", "17364781"), ("US11999999B2", "17/364,781"), True),
        (("US20230000001A1", "17364781"), ("docket-7", "US202117364781A"), True),
        (("US20020000001A1", "09/123,456"), ("US6999999B1", "9123456"), True),
        (("EP4000001A1", "21123456.7"), ("EP4000001B1", "EP21123456A"), True),
        (("EP4000001A1", None), ("EP 4 000 001 B1", None), True),
        (("docket-7", None), ("docket-7", "17364781"), True),
        (("US20230000001A1", "17364781"), ("EP4000001A1", "17364781"), False),
        (("US20230000001A1", "17364781"), ("US20230000002A1", "17364782"), False),
        (("docket-7", "N/A"), ("docket-8", "N/A"), False),
        (("docket-7", "00/000,000"), ("docket-8", "00/000,000"), False),
        (("docket-7A", None), ("docket-7B", None), False),
    ],
)
def test_which_events_are_one_application(first, second, same):
    one, other = (
        set(alert_keys("watch", event(id=filing_id, application_number=number)))
        for filing_id, number in (first, second)
    )

    assert bool(one & other) == same


def test_keys_stay_as_they_are_stored():
    filing = event(id="US20230000001A1", application_number="17364781")

    assert alert_keys("Watch", filing)[0] == "3c4b11b651ead0ad5b4fc6156d290ec6"
    assert alert_keys("Another", filing)[0] != alert_keys("Watch", filing)[0]
