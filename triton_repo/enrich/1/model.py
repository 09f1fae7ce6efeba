"""Triton looks for the class here."""

from patentstream_models.serving.triton_enrich import TritonPythonModel

__all__ = ["TritonPythonModel"]
