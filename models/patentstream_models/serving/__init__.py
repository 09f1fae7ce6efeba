"""Hosts a model inside Triton's Python backend."""
