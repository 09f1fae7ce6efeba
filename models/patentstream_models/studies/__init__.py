"""Repeats the studies of the papers that the value and grant-time models come from."""
