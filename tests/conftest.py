import os

import pytest
from hypothesis import settings

# The tests of each of these folders share servers, or start so many that they must take turns.
SERVER_FOLDERS = ("faults", "system", "deploy")

# The processes of pytest-xdist have a core each, and no Kafka lives to repay Java's best compiler.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="a skipped test counts as failed")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps what shares fixtures in one process. The long groups start first, to end together."""

    def group(item):
        path = item.path.relative_to(item.config.rootpath / "tests")
        return path.parts[0] if path.parts[0] in SERVER_FOLDERS else path.as_posix()

    order = {folder: at for at, folder in enumerate(SERVER_FOLDERS)}
    items.sort(key=lambda item: order.get(group(item), len(order)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"skipped under --no-skips: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def models():
    from patentstream.inference.in_process import InProcessModels

    return InProcessModels()
