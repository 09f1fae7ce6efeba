"""Write docker/*.lock, the pinned and hashed packages of the images, from pyproject.toml.

Pins that still fit are kept. Arguments go to `uv pip compile`, such as --upgrade.
"""

import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parents[1]
# What the tests run with, and the only kind that every release of Triton's Python backend reads.
_NUMPY = "numpy<2"


class Lock(NamedTuple):
    name: str
    python: str
    """That of the Dockerfile's base image."""
    requirements: list[str]

    @property
    def path(self) -> Path:
        return REPOSITORY / "docker" / f"{self.name}.lock"

    @property
    def header(self) -> str:
        """All that the pins were derived from, so that a test can tell when they are stale."""
        lines = [f"Made by `make lock` for Python {self.python} on Linux, from:"]
        lines += [f"  {each}" for each in sorted(self.requirements)]
        return "".join(f"# {line}\n" for line in lines) + "\n"


def locks() -> list[Lock]:
    file = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))
    project = file["project"]
    # NVIDIA's image brings its own tritonserver, and the worker's needs none.
    serving = [*_without("nvidia-pytriton", project["dependencies"]), _NUMPY]
    return [
        Lock("build", "3.11", file["build-system"]["requires"]),
        Lock("worker", "3.11", serving),
        Lock("triton", "3.12", serving + project["optional-dependencies"]["accurate"]),
    ]


def _without(name: str, requirements: list[str]) -> list[str]:
    return [each for each in requirements if re.split(r"[^\w.-]", each)[0] != name]


def write(lock: Lock, arguments: list[str]) -> None:
    command = [
        *(sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet"),
        *("--generate-hashes", "--no-header", "--no-annotate", "--only-binary=:all:"),
        f"--python-version={lock.python}",
        "--python-platform=x86_64-manylinux_2_36",
        f"--output-file={lock.path}",
        *arguments,
    ]
    if subprocess.run(command, input="\n".join(lock.requirements), text=True).returncode:
        sys.exit(f"{lock.path.name} could not be made; uv's message is above.")
    lock.path.write_text(lock.header + lock.path.read_text(encoding="utf-8"), encoding="utf-8")


if __name__ == "__main__":
    for each in locks():
        write(each, sys.argv[1:])
