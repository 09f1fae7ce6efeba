"""Filings and events in files: the readers, the writers, and the watching of a folder."""
