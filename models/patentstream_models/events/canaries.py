"""Known-good filings. If a model fails on these, the fault is the model's and not the input's."""

from datetime import date

from patentstream_models.events.filing import Filing
from patentstream_models.patents.cpc import SECTION_LABELS, SUBCLASS_LABELS

CANARY = Filing(
    id="canary",
    office="US",
    kind="A1",
    title="Battery pack with a cooling plate",
    abstract="A battery pack has lithium-ion cells on a plate through which a coolant flows.",
    claims=[
        "1. A battery pack comprising a plurality of cells and a cooling plate beneath the cells.",
        "2. The battery pack of claim 1, wherein the plate is made of aluminium.",
        "3. A method of cooling a battery, comprising pumping a coolant through a plate.",
        "4. A tray for holding cells.",  # no rule settles this, so it reaches the network
    ],
    filing_date=date(2022, 3, 1),
    priority_date=date(2021, 3, 2),
    national_stage_date=date(2023, 8, 30),
    publication_date=date(2024, 2, 1),
    parent_types=["NST", "PRO"],
    foreign_priority=True,
    prioritized=False,
    num_inventors=2,
    num_applicants=1,
    num_backward_citations=8,
    ipc=["H01M10/613"],
)
# Between them they take the paths that a real feed takes: every field, every section, a bare draft.
CANARIES = [
    CANARY,
    *(CANARY.model_copy(update={"cpc": [f"{section}01B1/00"]}) for section in SECTION_LABELS),
    Filing(id="canary", title=CANARY.title),
]
CANARY_EVENTS = [each.to_json() for each in CANARIES]


def heavy_batch() -> list[Filing]:
    """Warms up a GPU: a full batch, with the longest text and many claims that need the network."""
    text = " ".join(SUBCLASS_LABELS.values())[:5_000]
    claims = [f"{number}. A stapler." for number in range(1, 2_049)]
    return [CANARY.model_copy(update={"abstract": text, "claims": claims}), *[CANARY] * 255]
