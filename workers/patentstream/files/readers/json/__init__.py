"""The two JSON formats: our own Filing, and that of the USPTO's Open Data Portal."""
