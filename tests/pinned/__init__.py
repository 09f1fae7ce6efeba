"""Pinned answers for our own fictional filings, so that no answer changes under its `event_id`.

`python -m tests.pinned` writes the pins again.
"""
