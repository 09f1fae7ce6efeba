"""Short plain names for the CPC subclasses. They are ours, and not the scheme's titles."""

from pathlib import Path

_LINES = Path(__file__).with_name("subclass_labels.tsv").read_text("utf-8").splitlines()
SUBCLASS_LABELS = dict(line.split("\t") for line in _LINES)
