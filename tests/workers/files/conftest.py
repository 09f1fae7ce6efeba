import pytest

from tests.workers.files.samples import read_path


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("readers") / "input"

    def read_bytes(content, **hints):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_path(path, **hints)

    return read_bytes
