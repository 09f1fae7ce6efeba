"""Whether two runs of a model gave the same answers, but for rounding."""

from typing import NamedTuple

# An entry of a list is known by these, so that two close ones may change places.
_IDENTITY = ("code", "name", "type", "field", "start", "index", "years")


class Gaps(NamedTuple):
    figure: float
    """The largest between two probabilities, or other fractions."""
    relevance: float
    days: int
    choices: float
    """The share of entries that differ otherwise, such as a word that only one side lists."""


FULL_PRECISION = Gaps(figure=3e-4, relevance=3e-4, days=1, choices=0.002)
# For `accurate`: float16 on a GPU, and on some CPUs bfloat16 with bytes on the way back.
REDUCED_PRECISION = {
    "cuda": Gaps(figure=0.005, relevance=0.02, days=0, choices=0.01),
    "cpu": Gaps(figure=0.02, relevance=0.1, days=0, choices=0.05),
}


class Agreement(NamedTuple):
    found: Gaps
    allowed: Gaps

    @property
    def holds(self):
        return all(gap <= limit for gap, limit in zip(*self, strict=True))

    def __str__(self):
        gaps = zip(Gaps._fields, *self, strict=True)
        details = ", ".join(f"{name} {gap:.2g} (limit {limit:g})" for name, gap, limit in gaps)
        return f"{'agrees' if self.holds else 'DISAGREES'} with the CPU: {details}"


def compare(found, expected, model, device):
    """Of two lists of parts. None stands for a run that gave a figure that is not finite."""
    allowed = REDUCED_PRECISION[device.partition(":")[0]] if model == "accurate" else FULL_PRECISION
    if found is None or expected is None:
        return Agreement(Gaps(*[float("inf")] * len(Gaps._fields)), allowed)
    ours, theirs = dict(_entries(found)), dict(_entries(expected))
    largest, unlike = dict.fromkeys(("figure", "relevance", "days"), 0), len(ours.keys() ^ theirs)
    for path in ours.keys() & theirs:
        one, other = ours[path], theirs[path]
        if None not in (one, other) and (kind := _kind_of(path[-1], one)):
            largest[kind] = max(largest[kind], abs(one - other))
        else:
            unlike += one != other
    return Agreement(Gaps(**largest, choices=unlike / len(theirs)), allowed)


def _kind_of(name, value):
    if isinstance(value, float):
        return "relevance" if name == "relevance" else "figure"
    return "days" if str(name).endswith("_days") else None


def _entries(value, path=()):
    if isinstance(value, dict):
        if "target" in value:  # the words for another class are other entries
            path += (value["target"],)
        for name, each in value.items():
            yield from _entries(each, (*path, name))
    elif isinstance(value, list):
        for place, each in enumerate(value):
            yield from _entries(each, (*path, _identity(each) or place))
    else:
        yield path, value


def _identity(entry):
    if isinstance(entry, dict):
        return tuple(entry[name] for name in _IDENTITY if name in entry)
    return None if isinstance(entry, list) else entry
