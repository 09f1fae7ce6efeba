"""The words that every kind of classifier starts from, and the stop words that it ignores."""

from collections.abc import Sequence

from patentstream_models.events.filing import FilingText
from patentstream_models.features.table import Table
from patentstream_models.text.scanning import stem
from patentstream_models.text.words import Words

_GRAMMAR = (
    "the of and to in for an is on with by or at as be are that from which this it its has have "
    "wherein said claim according comprising comprises one least further each thereof"
)
_BOILERPLATE = (
    "first second third plurality include includes including configured may can such also based "
    "more being having provided provide present invention disclosure disclosed embodiment herein "
    "into when between than whereby therein thereby relates described respective respectively"
)
STOP_WORDS = frozenset(map(stem, f"{_GRAMMAR} {_BOILERPLATE}".split()))


def read(filings: Sequence[FilingText]) -> Words:
    return Table(filings).words
