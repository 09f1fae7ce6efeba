"""Trains and evaluates the value model."""
