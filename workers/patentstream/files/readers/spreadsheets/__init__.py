"""Tables with a row for each filing: search exports and users' own, as CSV or xlsx."""
