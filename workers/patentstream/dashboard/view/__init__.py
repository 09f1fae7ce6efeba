"""Turns events into HTML, for the live pages, a draft and `enrich --html` alike."""

from pathlib import Path
from typing import Any, get_args

import jinja2

from patentstream.dashboard.entries import companies_of
from patentstream.dashboard.view import claim_tree, class_shares, formatting, grant_chart, heat_map
from patentstream_models.events.claims import ClaimType
from patentstream_models.events.value import RENEWAL_LABEL

STATIC = Path(__file__).parent / "static"

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= formatting.FILTERS
_TEMPLATES.globals |= {
    "CLAIM_TYPES": get_args(ClaimType),
    "RENEWAL_LABEL": RENEWAL_LABEL,
    "HeatMap": heat_map.HeatMap,
    "claim_trees": claim_tree.claim_trees,
    "companies_of": companies_of,
    "grant_chart": grant_chart.grant_chart,
    "technology_mix": class_shares.technology_mix,
}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)
