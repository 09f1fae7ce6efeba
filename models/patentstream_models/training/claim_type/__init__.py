"""Trains and evaluates the claim-type model."""
