"""Fits, evaluates and compares the models, with a folder for each. Serving never imports it."""
