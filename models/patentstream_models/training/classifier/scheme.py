"""Reads the titles of the CPC scheme, which describe even the subclasses that few rows have."""

import re
from collections import defaultdict
from pathlib import Path

from patentstream_models.errors import TrainingDataError
from patentstream_models.patents.cpc import SUBCLASS, can_be_main

# Brackets point to other subclasses, whose words would mislead.
_REFERENCE = re.compile(r"\((?:[^()]|\([^()]*\))*\)")
_LINE = re.compile(rf"""\W*({SUBCLASS})[\d/ ]*["']?[\t,;](.*)""")


def read_scheme(path: Path) -> dict[str, list[str]]:
    """From lines of a symbol, a tab and a title: each subclass's title, then its groups'."""
    titles = defaultdict(list)
    for line in path.read_text("utf-8-sig", "replace").splitlines():
        if (found := _LINE.match(line)) and can_be_main(found[1]):
            titles[found[1]].append(_REFERENCE.sub(" ", found[2]))
    if not titles:
        raise TrainingDataError(f"{path} has no UTF-8 line of a CPC symbol, a tab and a title")
    return dict(titles)
