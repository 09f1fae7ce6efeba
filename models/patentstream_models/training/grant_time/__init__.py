"""Trains and evaluates the grant-time model."""
