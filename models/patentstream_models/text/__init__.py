"""Tokenising, stems, bags of words and phrases, for the models, alert rules and search alike."""
