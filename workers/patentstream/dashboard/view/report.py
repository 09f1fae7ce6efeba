"""Writes filings as one self-contained HTML file without scripts, for `enrich --html`."""

import base64
import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import BinaryIO

from patentstream.dashboard.entries import entry_of
from patentstream.dashboard.view import STATIC, render
from patentstream_models.events.enriched import EnrichedFiling

_SHEETS = ("base.css", "feed.css", "filing.css")
_PLACE = "<!-- content -->"


@contextmanager
def writing_report(file: BinaryIO) -> Iterator[Callable[[EnrichedFiling], None]]:
    """The list of contents comes first, so both it and the filings wait on disk until the end."""
    numbers = count(1)
    with tempfile.TemporaryFile() as contents, tempfile.TemporaryFile() as filings:

        def write(event: EnrichedFiling) -> None:
            anchor = f"filing-{next(numbers)}"
            contents.write(render("report_row.html", entry=entry_of(event), anchor=anchor).encode())
            filings.write(render("report_filing.html", event=event, anchor=anchor).encode())

        yield write
        style = "".join((STATIC / name).read_text("utf-8") for name in _SHEETS)
        digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
        page = render("report.html", style=style, digest=digest, count=next(numbers) - 1)
        start, middle, end = page.split(_PLACE)
        for text, spool in (start, contents), (middle, filings):
            file.write(text.encode())
            spool.seek(0)
            shutil.copyfileobj(spool, file)
        file.write(end.encode())
