"""Trains and evaluates the classifiers."""
