"""Drift detection: histograms of each model's answers, and the baseline to compare them with."""
