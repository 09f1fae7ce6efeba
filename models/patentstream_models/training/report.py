"""What an evaluation finds. The command line prints it and draws its plots."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, str | float]
"""A table's row, by column name."""


@dataclass
class Report:
    figures: dict[str, float]
    tables: dict[str, list[Row]] = field(default_factory=dict)
    plots: dict[str, Callable[[Figure], None]] = field(default_factory=dict)
    """Each draws on an empty figure. Its name becomes the file's."""
