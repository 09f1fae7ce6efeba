"""Make .venv and install the checkout into it, with the extras that the arguments name."""

import platform
import subprocess
import sys
import venv
from itertools import chain
from pathlib import Path

TRITON_WHEEL_GLIBC = (2, 35)


def glibc_too_old_for_triton() -> bool:
    name, version = platform.libc_ver()
    return name == "glibc" and tuple(map(int, version.split("."))) < TRITON_WHEEL_GLIBC


def pip_install(*arguments: str) -> None:
    command = [".venv/bin/python", "-m", "pip", "install", "--quiet", *arguments]
    if subprocess.run(command, check=False).returncode:
        sys.exit("The installation failed; pip's message is above.")


def main(extras: list[str]) -> None:
    if sys.version_info[:2] < (3, 11):  # noqa: UP036
        sys.exit("patentstream needs Python 3.11 or 3.12. Name one: make PYTHON=/path/to/python")
    import tomllib

    wait = "a few minutes: torch is large" if extras else "about a minute"
    print(f"Installing into .venv. The first time takes {wait}.", flush=True)
    venv.create(".venv", with_pip=True, symlinks=True)
    if not glibc_too_old_for_triton():
        pip_install("--editable", f".[{','.join(extras)}]" if extras else ".")
        return
    # An environment marker cannot test for glibc, so the one wheel is left out here.
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted = chain(project["dependencies"], *map(project["optional-dependencies"].get, extras))
    pip_install(*(name for name in wanted if not name.startswith("nvidia-pytriton")))
    pip_install("--no-deps", "--editable", ".")


if __name__ == "__main__":
    main(sys.argv[1:])
