import pytest

from tests.deploy.images import build


@pytest.fixture(scope="session")
def worker_image(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIP_COMPILE", "false")  # half of the install's time
        return build("worker", tmp_path_factory.mktemp("image"))
