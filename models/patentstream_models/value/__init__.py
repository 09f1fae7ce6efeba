"""The chance that a patent is of high value, from a Bayesian neural network."""
