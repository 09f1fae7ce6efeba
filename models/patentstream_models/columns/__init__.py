"""Columns of numbers and text, the operations on them, and their JSON. No patents here."""
