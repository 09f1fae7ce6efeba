"""The folder's name tells the shared class which network to load."""

from patentstream_models.serving.backend.network import TritonPythonModel

__all__ = ["TritonPythonModel"]
