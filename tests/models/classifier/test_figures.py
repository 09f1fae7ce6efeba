"""Floors under the shipped classifiers' figures on the test file."""

import pytest

import patentstream
from patentstream_models.events.filing import FilingText, TrainingRow
from patentstream_models.training.classifier.evaluate import evaluate as evaluate_in_process
from patentstream_models.training.classifier.scores import Result, classifications, summary
from tests.support import evaluate, real_rows, shared

TEST = "applications-2023/test"


@pytest.fixture(scope="module")
def plots(tmp_path_factory):
    return tmp_path_factory.mktemp("plots")


@pytest.fixture(scope="module")
def figures(plots):
    sample = shared("data/classified/random-grants.jsonl.gz")
    options = "--classifier", "fast", "--climate-sample", sample, "--plots", plots
    return evaluate("classifier", TEST, *options)


def test_fast_is_accurate_and_calibrated(figures):
    assert figures["rows"] == 1_485
    assert figures["top1"] >= 0.57
    assert figures["top5"] >= 0.86
    assert figures["section"] >= 0.78
    assert figures["calibration_error"] <= 0.04
    assert 0.88 <= figures["set_coverage"] <= 0.93


def test_fasts_explanations_are_faithful(figures):
    assert figures["drop_by_relevance"] >= 5 * figures["drop_by_random"]
    assert figures["drop_by_relevance"] >= 0.9 * figures["drop_by_occlusion"] > 0


def test_the_climate_tag_is_found_far_better_than_by_chance(figures):
    chance = figures["climate_tagged"] / figures["climate_rows"]

    assert figures["climate_average_precision"] > 5 * chance


def test_the_tables_and_plots_are_made(figures, plots):
    assert [row["text"] for row in figures["by_text"]] == ["abstract", "claims", "title"]
    assert figures["sections"][-1]["recall"] == figures["section"]
    drawn = {file.stem for file in plots.iterdir() if file.read_bytes().startswith(b"\x89PNG")}
    assert drawn == {"calibration", "sections", "deletion", "climate"}


def test_accurate_clears_floors_that_fast_does_not(shipped):
    """On half of the abstracts, for speed. A failed encoder would leave only a copy of `fast`."""
    floors = {"top1": 0.595, "top5": 0.86, "section": 0.79}
    rows = real_rows(TEST)[::2]
    abstracts = [FilingText(abstract=row["abstract"]) for row in rows]
    main_subclasses = [row["cpc"][0][:4] for row in rows]

    fast, accurate = (
        summary(
            list(
                map(Result, main_subclasses, classifications(shipped(name), abstracts), strict=True)
            )
        )
        for name in ("fast", "accurate")
    )

    for figure, floor in floors.items():
        assert fast[figure] < floor <= accurate[figure], figure


def test_accurates_explanations_are_faithful(shipped):
    """On few and short texts: occlusion runs the transformer once for every word."""
    rows = [TrainingRow(**row | {"claims": None}) for row in real_rows(TEST)[::75]]

    figures = evaluate_in_process(shipped("accurate"), rows, len(rows), iter).figures

    assert figures["drop_by_relevance"] >= 5 * figures["drop_by_random"]
    assert figures["drop_by_relevance"] >= 0.9 * figures["drop_by_occlusion"] > 0


def test_the_offices_codes_do_not_reach_the_classifier():
    rows = real_rows(TEST)[:200]

    told = patentstream.enrich(rows)
    misled = patentstream.enrich(row | {"cpc": ["D21F1/00"], "ipc": ["D21F1/00"]} for row in rows)

    assert [each.classification for each in told] == [each.classification for each in misled]
