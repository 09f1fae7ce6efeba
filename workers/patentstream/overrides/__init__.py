"""All code of this package that relies on private parts of another library, a file per library.

pyproject.toml pins these libraries. After raising a pin, run tests/workers/overrides, and for a
Kafka client also the tests of header names in tests/system.
"""
