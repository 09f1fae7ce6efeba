"""The folder's name tells the shared class which model to load."""

from patentstream_models.serving.triton_model import TritonPythonModel

__all__ = ["TritonPythonModel"]
