"""Helpers for the value and grant-time tests, and invented rows whose effects are known."""

import json
import math
import random
from datetime import date, timedelta
from itertools import count

import numpy as np
import pytest
from click.testing import CliRunner

from patentstream.cli import models as commands
from patentstream_models.events.filing import Filing, TrainingRow
from patentstream_models.events.grant_time import GrantTime
from patentstream_models.events.value import Value
from patentstream_models.features.classes import Classes, PredictedClasses
from patentstream_models.features.table import Table
from patentstream_models.grant_time.predict import GrantTimer
from patentstream_models.training.grant_time import train as grant_time
from patentstream_models.training.grant_time.examples import read_cases
from patentstream_models.training.grant_time.observations import observe
from patentstream_models.training.value import fit as value
from patentstream_models.training.value.examples import read_examples
from patentstream_models.value.factors import PRESETS
from patentstream_models.value.label import Label
from patentstream_models.value.predict import Valuer

FLAT_LEVELS = {"All": ([2000.0], [1_000.0])}
RENEWAL = Label()
_numbers = count()


class NoClassifier:
    """Answers for no filing."""

    def classes(self, filings):
        shape = len(filings), 1
        return PredictedClasses(
            ["A01B"], np.zeros(shape, int), np.zeros(shape), np.zeros(len(filings), bool)
        )


def command(group, *arguments, rows=()):
    """What `train` or `evaluate` prints. In this process, which has torch loaded already."""
    stdin = "\n".join(map(json.dumps, rows))
    result = CliRunner().invoke(
        getattr(commands, group), list(map(str, arguments)), stdin, catch_exceptions=False
    )
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


def row(**fields):
    return TrainingRow(id=f"row-{next(_numbers)}", **fields)


def tabulated(filings, classifier=None):
    table = Table(filings)
    return table, Classes.of(table, (classifier or NoClassifier()).classes(filings))


def answers(model, filings, classifier=None):
    """Each filing's part of the event, with its warnings."""
    part = model.predict(*tabulated(filings, classifier))
    found = part.objects(Value if isinstance(model, Valuer) else GrantTime)
    return [(each, part.warnings.get(row, [])) for row, each in enumerate(found)]


def ask(model, classifier=None, **fields):
    [(found, _)] = answers(model, [Filing(id="a", **fields)], classifier)
    return found


def valuer(*files, label=RENEWAL, preset="full"):
    examples = read_examples(files, label, NoClassifier())
    return Valuer(value.fit(examples, label, PRESETS[preset], iter))


def timer(*files):
    cases = read_cases(files, NoClassifier())
    return GrantTimer(grant_time.fit(cases, observe(cases, FLAT_LEVELS), FLAT_LEVELS, iter))


def lives(rows, median_days, years=(2004, 2012), seed=0):
    """Dates of filing, evenly spread, each with the date of its grant."""
    chance = random.Random(seed)
    for _ in range(rows):
        filed = date(years[0], 1, 1) + timedelta(chance.randrange(365 * (years[1] - years[0])))
        yield filed, filed + timedelta(round(chance.lognormvariate(math.log(median_days), 0.4)))


def granted(filed, grant, **fields):
    return row(filing_date=filed, outcome={"grant_date": grant}, **fields)
