import pytest

from patentstream.errors import SetupError
from patentstream.local import triton_install
from patentstream.local.triton_install import installed_triton
from tests.kafka_tools import need_triton


@pytest.fixture
def cache(tmp_path, monkeypatch):
    need_triton()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "patentstream"


def test_a_fetch_that_fails_says_what_is_needed_and_leaves_nothing(cache, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")

    with pytest.raises(SetupError, match="uv could not fetch Triton, which needs PyPI"):
        installed_triton()

    assert list(cache.iterdir()) == []


def test_it_is_fetched_once_and_again_when_its_python_is_gone(cache, tmp_path, monkeypatch):
    def install(root):
        (tmp_path / "python3.12").touch()
        (root / "bin").mkdir(parents=True)
        (root / "bin/python").symlink_to(tmp_path / "python3.12")

    monkeypatch.setattr(triton_install, "_install", install)
    said = []

    assert installed_triton(said.append) == installed_triton(said.append)
    assert len(said) == 1
    (tmp_path / "python3.12").unlink()
    assert (installed_triton(said.append).programs / "python").exists()
    assert len(said) == 2


def test_an_old_glibc_is_named(monkeypatch):
    monkeypatch.setattr("platform.libc_ver", lambda: ("glibc", "2.31"))

    with pytest.raises(SetupError, match=r"glibc 2\.35 or newer"):
        installed_triton()
