"""How long a grant takes, as a population level times a learned ratio.

The level comes from the office's published medians (`population`). A network gives the
distribution of the ratio from continuity and Track One (`flags`, `network`), and class and text
move and narrow it (`technology`). Most training files are selected by grant date, so that their
filing dates give the answer away: `observations` and `likelihood` deal with that.
"""
