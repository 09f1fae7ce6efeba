"""The dashboard and the report in headless Chromium."""

import csv
import re

import openpyxl
import pytest
from playwright.sync_api import expect, sync_playwright
from pydantic import SecretStr

import patentstream
from patentstream.dashboard.view.report import writing_report
from tests.kafka_tools import need_program
from tests.support import examples, filing
from tests.workers.dashboard.events import MARKUP, enriched_examples, event
from tests.workers.dashboard.site import dashboard, publish

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    program = need_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def site(demo_settings, tmp_path_factory):
    publish(demo_settings, *enriched_examples())
    with dashboard(demo_settings, tmp_path_factory.mktemp("history")) as site:
        site.wait_for(filings=len(examples()))
        yield site


@pytest.fixture(scope="module")
def tab(browser, site):
    tab = browser.new_page(base_url=site.url)
    tab.set_default_timeout(60_000)
    return tab


@pytest.fixture
def page(tab):
    """Any script error, breach of the content security policy or outside request fails the test."""
    faults = []
    own = re.compile(r"http://127\.0\.0\.1:|file:")
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda line: "Content Security" in line.text and faults.append(line.text),
        "request": lambda request: own.match(request.url) or faults.append(request.url),
    }
    for name, listener in listeners.items():
        tab.on(name, listener)
    tab.set_viewport_size({"width": 1400, "height": 900})
    yield tab
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert not faults


def titles(page):
    return page.locator("#rows .row a")


def test_a_filtered_view_has_an_address_and_exports_what_it_shows(page, tmp_path):
    page.goto("/")
    page.locator("#mix").get_by_role("link", name="Electricity").click()
    expect(page.get_by_label("Predicted class")).to_have_value("H")
    page.get_by_label("Search").fill("lithium")

    expect(titles(page)).to_have_text([examples()[17]["title"]])
    assert page.url.endswith("/?q=lithium&class=H")
    for ending in "CSV", "xlsx":
        with page.expect_download() as download:
            page.get_by_label(f"Export as {ending}").click()
        download.value.save_as(tmp_path / f"a.{ending}")
    lines = csv.reader((tmp_path / "a.CSV").read_text("utf-8-sig").splitlines())
    rows = openpyxl.load_workbook(tmp_path / "a.xlsx")["Filings"].values
    assert [row[0] for row in lines] == [row[0] for row in rows] == ["id", "FICTIONAL-18"]

    page.get_by_label("Predicted class").fill("H04L47")
    expect(page.locator("#rows")).to_contain_text("filter by the office's CPC")


def test_the_keyboard_alone_leads_to_a_filing_with_all_its_parts(page):
    shown = enriched_examples()[6]
    page.goto("/")
    page.keyboard.type("/pyrazolopyridine\n")
    expect(titles(page)).to_have_count(1)
    while not page.locator("#rows a:focus").count():
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    expect(page.locator("h1")).to_have_text(shown["title"])
    explanation = shown["classification"]["explanation"]
    for kind, words in ("for", explanation["words"]), ("against", explanation["against"]):
        marked = page.locator(f"mark.{kind}").all_text_contents()
        assert words
        assert {word["text"] for word in words} <= set(marked)
    codes = [each["code"] for each in shown["classification"]["subclasses"]]
    expect(page.locator(".classes .code")).to_have_text(codes)
    colours = page.locator(".tree circle").evaluate_all(
        "c => c.map(e => getComputedStyle(e).stroke)"
    )
    types = [claim["types"][0]["type"] for claim in shown["claims"]]
    assert len(set(zip(colours, types, strict=True))) == len(set(colours)) == len(set(types)) > 1
    track, span = (page.locator(f".value .{part}").bounding_box() for part in ("track", "span"))
    value = shown["value"]
    assert (span["x"] - track["x"]) / track["width"] == pytest.approx(value["low"], abs=0.01)
    assert span["width"] / track["width"] == pytest.approx(value["high"] - value["low"], abs=0.01)
    expect(page.locator(".value .effects li")).to_have_count(len(value["factors"]))
    expect(page.locator(".curve polyline")).to_be_visible()


def test_filings_arrive_by_themselves_but_not_under_the_readers_hand(page, site):
    page.goto("/")
    publish(site.settings, event("first", title="First"))
    expect(titles(page).first).to_have_text("First")

    page.keyboard.press("j")
    publish(site.settings, event("second", title="Second"))
    expect(page.get_by_role("button", name="Show new filings")).to_be_visible()
    expect(titles(page).first).to_be_focused()
    page.get_by_role("button", name="Show new filings").click()
    expect(titles(page).first).to_have_text("Second")


def test_a_deleted_filing_leaves_even_a_paused_feed(page, site):
    publish(site.settings, event("kept", title="Zebra kept"), event("a & b", title="Zebra gone"))
    page.goto("/?q=zebra")
    expect(titles(page)).to_have_count(2)
    page.get_by_role("button", name="Pause").click()
    publish(site.settings, None, key="a & b")

    expect(titles(page)).to_have_text(["Zebra kept"])
    expect(page.locator("#summary h2")).to_have_text("1 matching filing")
    expect(page.get_by_role("button", name="Show new filings")).to_be_hidden()
    page.goto("/filing?id=a+%26+b")
    expect(page.locator("h1")).to_have_text("This filing was deleted")


def markup_filing():
    text = f"A lithium battery {MARKUP}"
    fields = {"title": text, "abstract": text, "claims": [f"1. {text}"], "assignee": MARKUP}
    return filing(id=f"../{MARKUP}#?%", **fields)


def assert_markup_is_text(page):
    expect(page.locator("h1").first).to_have_text(markup_filing()["title"])
    expect(page.locator("main :is(img, script)")).to_have_count(0)


def test_markup_in_a_filing_stays_text_in_the_feed_on_its_page_and_in_a_draft(page, site):
    odd = markup_filing()
    page.goto("/")
    page.get_by_label("Company").fill(MARKUP)
    publish(site.settings, patentstream.enrich([odd])[0].to_json())
    expect(titles(page)).to_have_text([odd["title"]])
    page.reload()
    expect(page.get_by_label("Company")).to_have_value(MARKUP)
    titles(page).click()
    assert_markup_is_text(page)

    page.goto("/draft")
    claims = f"{odd['claims'][0]}\n2. The battery of claim 1, with a lid."
    page.get_by_label("Title").fill(odd["title"])
    page.get_by_label("Claims").fill(claims)
    page.get_by_role("button", name="Analyse").click()
    assert_markup_is_text(page)
    expect(page.locator(".claim .prose")).to_have_text(claims.splitlines())
    expect(page.locator("textarea[name=claims]")).to_have_value(claims)


def test_the_report_is_the_same_view_in_one_file(page, tmp_path):
    with (tmp_path / "report.html").open("wb") as file, writing_report(file) as write:
        for each in patentstream.enrich([markup_filing(), examples()[6]]):
            write(each)
    page.goto("/filing?id=FICTIONAL-07")
    live = page.locator("article").inner_html(), page.locator(".parts").bounding_box()["height"]

    page.goto((tmp_path / "report.html").as_uri())
    assert_markup_is_text(page)
    page.get_by_role("link", name=examples()[6]["title"]).click()

    second = page.locator("article").last
    expect(second).to_be_in_viewport()
    expect(page.get_by_role("link", name="All filings")).to_be_in_viewport()
    assert second.inner_html() == live[0]
    assert second.locator(".parts").bounding_box()["height"] == pytest.approx(live[1], abs=1)


def test_light_and_dark_follow_the_system_until_one_is_chosen(page):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    page.goto("/draft")
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    assert not is_dark()


def test_no_page_is_wider_than_a_phone(page, site):
    claims = ["1. A pot.", *(f"{n}. The pot of claim 1." for n in range(2, 40))]
    [wide] = patentstream.enrich([filing(id="wide", abstract="ACGT" * 200, claims=claims)])
    publish(site.settings, wide.to_json())
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/")
    expect(page.locator("#rows")).to_contain_text("wide")
    for path in "/", "/filing?id=wide", "/draft":
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_another_site_gets_nothing_and_a_token_opens_the_page_asked_for(page, site, tmp_path):
    token = SecretStr("a token of some length")
    with dashboard(site.settings, site.settings.dashboard_data_dir, dashboard_token=token) as other:
        page.goto(f"{other.url}/filing?id=FICTIONAL-07")
        page.get_by_label("Token").fill(token.get_secret_value())
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text(examples()[6]["title"])

        form = f'<form method=post action="{other.url}/draft"><button name=title value=Pot>'
        (tmp_path / "elsewhere.html").write_text(form)
        page.goto((tmp_path / "elsewhere.html").as_uri())
        page.get_by_role("button").click()
        expect(page.locator("body")).to_contain_text("refuses requests from other sites")

        page.goto(other.url)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
