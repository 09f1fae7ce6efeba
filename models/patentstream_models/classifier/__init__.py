"""Predicts a filing's CPC subclass, and finds the words that explain the prediction."""
