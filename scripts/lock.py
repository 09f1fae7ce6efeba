"""Write docker/*.lock, the pinned and hashed packages of the images, from pyproject.toml.

Pins that still fit are kept. Arguments go to `uv pip compile`, such as --upgrade.
"""

import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

from patentstream.local.triton_install import BACKEND_REQUIREMENTS

REPOSITORY = Path(__file__).resolve().parents[1]


class Lock(NamedTuple):
    name: str
    python: str
    """The version that the Dockerfile installs these packages for."""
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
    python = (REPOSITORY / ".python-version").read_text(encoding="utf-8").strip()
    # uv would fetch Triton. NVIDIA's image has its own, and the worker's needs none.
    serving = _without("uv", project["dependencies"])
    return [
        Lock("build", python, file["build-system"]["requires"]),
        Lock("worker", python, serving),
        Lock("triton", python, serving + project["optional-dependencies"]["accurate"]),
        Lock("backend", "3.12", BACKEND_REQUIREMENTS),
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
