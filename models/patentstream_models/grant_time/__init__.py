"""How long a grant takes, as a population level times a learned ratio.

The training files are selected by grant date, so their filing dates give the answer away. The
network therefore sees no calendar: it predicts a case's pendency relative to its peers'. The level
comes from the office's published medians.
"""
