"""The code that runs inside Triton's Python backend.

NVIDIA builds that backend for Python 3.12 at most, and for numpy 1. So it has a small environment
of its own, with only numpy and pydantic, and starts its children with the Python in which
patentstream is installed. All that this folder imports must run on Python 3.11. pyproject.toml
lists those modules for ruff and import-linter.
"""
