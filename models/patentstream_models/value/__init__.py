"""The chance that a patent is worth renewing, from a Bayesian neural network."""
