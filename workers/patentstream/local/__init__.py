"""Kafka, Triton and a worker on this machine, for the demo, development and tests."""
