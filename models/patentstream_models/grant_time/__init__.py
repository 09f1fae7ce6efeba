"""Predicts pendency, the days to a grant, as a population median times a learned ratio.

The median, or level, comes from the office's published figures (`population`). A network gives the
ratio's distribution from continuity and Track One (`flags`, `network`). Class and text shift and
narrow it (`technology`). Days count from entry, which is when the office received the case.
"""
