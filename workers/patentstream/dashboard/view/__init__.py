"""Turns events into HTML, for the live pages, a draft and `enrich --html` alike."""

from functools import cache
from pathlib import Path
from typing import Any, get_args

import jinja2

from patentstream.dashboard.entries import companies_of
from patentstream.dashboard.view import charts, claim_tree, heat, mix, wording
from patentstream_models.events.claims import ClaimType
from patentstream_models.events.value import RENEWAL_LABEL

STATIC = Path(__file__).parent / "static"


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= wording.FILTERS
    environment.globals |= {
        "CLAIM_TYPES": get_args(ClaimType),
        "RENEWAL_LABEL": RENEWAL_LABEL,
        "HeatMap": heat.HeatMap,
        "claim_trees": claim_tree.claim_trees,
        "companies_of": companies_of,
        "grant_curve": charts.grant_curve,
        "technology_mix": mix.technology_mix,
    }
    return environment
