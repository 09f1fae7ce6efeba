"""The product's batch function in one process, for MLServer to host and for timing it alone.

python -m benchmarks.in_process WARM_UP FILINGS EVENTS TIMES
"""

import json
import sys
import time
from itertools import batched
from pathlib import Path

from patentstream.settings import Settings
from patentstream_models.enrich.enricher import Enricher
from patentstream_models.enrich.parsing import parse_filing
from patentstream_models.process_tuning import settle_for_serving
from patentstream_models.repository.selection import Selection


def load_enricher():
    enricher = Enricher.load(Selection(classifier="fast"))
    settle_for_serving()
    return enricher


def results_of(filings, enricher):
    """From each filing's JSON to its event, or to its rejection."""
    return enricher.enrich([parse_filing(filing) for filing in filings]).results


def enrich_file(source, target, enricher):
    """Returns the seconds and the CPU seconds that it took, without reading or writing a file."""
    seconds = cpu_seconds = 0.0
    with source.open("rb") as filings, target.open("wb") as events:
        for batch in batched(filings, Settings.model_construct().batch_size):
            began, cpu_before = time.perf_counter(), time.process_time()
            results = results_of(batch, enricher)
            seconds += time.perf_counter() - began
            cpu_seconds += time.process_time() - cpu_before
            events.writelines(event.json + b"\n" for event in results)
    return seconds, cpu_seconds


if __name__ == "__main__":
    warm_up, filings, events, times = map(Path, sys.argv[1:])
    enricher = load_enricher()
    enrich_file(warm_up, events, enricher)
    times.write_text(json.dumps(enrich_file(filings, events, enricher)))
