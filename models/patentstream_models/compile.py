"""`python -m patentstream_models.compile` compiles the kernels, so that no first use has to."""

import patentstream_models.enrich.enricher  # noqa: F401  (it imports every module that has a kernel)
from patentstream_models.columns.kernels import compile_kernels

if __name__ == "__main__":
    compile_kernels()
