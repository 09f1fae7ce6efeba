"""The claim columns as plain values, for tests to compare."""

from typing import NamedTuple

import numpy as np

from patentstream_models.events.claims import Claim
from patentstream_models.features.table import Table
from patentstream_models.patents.claims.live import read_claims
from patentstream_models.patents.claims.tree import read_tree


class Tree(NamedTuple):
    depends_on: list[list[int]]
    warnings: list[str]


class Answer(NamedTuple):
    claims: list[Claim] | None
    warnings: list[str]


def live_claims(texts):
    """The index, number, body and status of each."""
    claims = read_claims([texts])
    statuses = [[*claims.status.choices.names, None][at] for at in claims.status.places]
    columns = claims.index.tolist(), claims.number.tolist(), claims.body.strings(), statuses
    return list(zip(*columns, strict=True))


def tree_of(texts):
    tree = read_tree(read_claims([texts]))
    lists = np.split(tree.depends_on, tree.sizes.cumsum())[:-1]
    return Tree([each.tolist() for each in lists], tree.warnings.get(0, []))


def answers(typer, filings):
    part = typer.predict(Table(filings))
    found = enumerate(part.objects(list[Claim]))
    return [Answer(claims, part.warnings.get(row, [])) for row, claims in found]
