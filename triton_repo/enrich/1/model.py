"""Triton looks for the class here."""

from patentstream_models.serving.backend.enrich import TritonPythonModel

__all__ = ["TritonPythonModel"]
