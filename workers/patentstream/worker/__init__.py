"""The Faust worker: it reads filings, has them enriched, and publishes every result."""
