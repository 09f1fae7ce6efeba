"""The full-text XML of the USPTO and the EPO, as single documents or weekly files."""
