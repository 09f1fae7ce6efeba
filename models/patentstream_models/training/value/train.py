"""Trains the value model, and scores it on held-out rows."""

from collections.abc import Sequence
from functools import partial

from patentstream_models.classifier.loading import load_classifier
from patentstream_models.classifier.predict import Classifier
from patentstream_models.events.filing import why_not_us_utility
from patentstream_models.events.value import RENEWAL_LABEL
from patentstream_models.names import VALUE
from patentstream_models.repository.selection import DEFAULTS, Selection
from patentstream_models.training.common import Sources, Track, Trained, is_held_out, require_split
from patentstream_models.training.value.evaluate import evaluate
from patentstream_models.training.value.examples import ValueExample, read_examples, require_both
from patentstream_models.training.value.fit import fit
from patentstream_models.training.versions.recipe import Recipe
from patentstream_models.value.factors import PRESETS, Preset
from patentstream_models.value.label import Label
from patentstream_models.value.predict import Valuer


def recipe(
    selection: Selection = DEFAULTS,
    *,
    label: str = RENEWAL_LABEL,
    meaning: str | None = None,
    preset: str = "full",
    without: tuple[str, ...] = (),
) -> Recipe:
    """Both versions are scored against `label`, whichever label the live one learned."""
    classifier, target = load_classifier(selection), Label.named(label, meaning)
    read = partial(read_examples, label=target, classifier=classifier)
    shape = PRESETS[preset].without(without)
    return Recipe(
        VALUE,
        selection,
        partial(train, classifier=classifier, label=target, preset=shape),
        score=lambda weights, rows: evaluate(Valuer(weights), read([rows])),
        can_score=lambda row: target.is_high(row) is not None and not why_not_us_utility(row),
        hold_out="refit",
    )


def train(
    sources: Sources, track: Track, classifier: Classifier, label: Label, preset: Preset
) -> Trained:
    """The figures are those of a fit without the held-out rows. The model then learns from all."""
    examples = read_examples(sources, label, classifier)
    training, validation = split(examples, label)
    metrics = evaluate(Valuer(fit(training, label, preset, track)), validation)
    return Trained(fit(examples, label, preset, track), metrics)


def split(
    examples: Sequence[ValueExample], label: Label
) -> tuple[list[ValueExample], list[ValueExample]]:
    training = [each for each in examples if not is_held_out(each.row)]
    validation = [each for each in examples if is_held_out(each.row)]
    require_split(training, validation, f"rows with `outcome.{label.name}`")
    require_both(training, label)
    require_both(validation, label, "held-out ")
    return training, validation
