"""Imports nothing, since OpenBLAS reads its setting as numpy is imported."""

ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
"""The models' matrices are small, and the library's idle threads would spin."""
