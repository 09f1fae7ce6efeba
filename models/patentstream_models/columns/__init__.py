"""Columns of numbers and text, the operations on them, and their way to JSON. No patents here."""
