"""Runs the Dockerfile's own instructions in an empty folder, where there is no container engine.

The running Python stands in for the Python base image. For the large target, name one for NVIDIA's:

    python -m tests.deploy.images triton FOLDER /path/to/python3.12
"""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

REPOSITORY = Path(__file__).resolve().parents[2]
_OUR_PATHS = re.compile(r"(?<![\w/])/(?:build|opt/patentstream|var/lib/patentstream)\b")
_NEEDS_ROOT = re.compile(r" --(?:owner|group) \d+")


@dataclass
class Image:
    environment: dict = field(default_factory=dict)
    entrypoint: list = field(default_factory=list)
    command: list = field(default_factory=list)


def stages():
    """For each stage, its base and its instructions as (word, flags, rest)."""
    text = re.sub(r"(?m)^#.*\n|\\\n", "", (REPOSITORY / "Dockerfile").read_text())
    found = {}
    for word, flags, rest in re.findall(r"(?m)^([A-Z]+) +((?:--\S+ +)*)(.*)", text):
        if word == "FROM":
            base, _, name = rest.split()
            found[name] = base, (instructions := [])
        else:
            instructions.append((word, flags, rest))
    return found


def build(target, root, base_python=Path(sys.base_prefix) / "bin"):
    image = Image({"PATH": f"{base_python}:/usr/bin:/bin"})
    # What tells pip and the hub's client how to reach their servers.
    network = {k: v for k, v in os.environ.items() if re.match(r"(?i)PIP_|HF_HUB_|.*_PROXY|SSL", k)}
    folder = root
    for word, flags, original in stages()[target][1]:
        rest = _OUR_PATHS.sub(lambda path: f"{root}{path[0]}", original)
        match word:
            case "WORKDIR":
                (folder := Path(rest)).mkdir(parents=True)
            case "COPY" if "--from=python-base" in flags:
                Path(rest.split()[-1]).symlink_to(sys.base_prefix)
            case "COPY":
                _copy(rest, folder)
            case "RUN":
                if stage := re.search(r"from=(\w+)", flags):
                    build(stage[1], root)
                subprocess.run(
                    ["sh", "-c", _NEEDS_ROOT.sub("", rest)],
                    cwd=folder,
                    env=network | image.environment,
                    check=True,
                )
            case "ENV":
                pairs = Template(rest).substitute(image.environment).split()
                image.environment |= dict(pair.split("=", 1) for pair in pairs)
            case "ENTRYPOINT":
                image.entrypoint = json.loads(rest)
            case "CMD":
                image.command = json.loads(rest)
            case _:
                assert word in ("USER", "EXPOSE"), f"{word} is not carried out here"
    return image


def _copy(arguments, folder):
    *sources, destination = arguments.split()
    destination = folder / destination
    destination.mkdir(parents=True, exist_ok=True)
    for source in (REPOSITORY / each for each in sources):
        if source.is_dir():
            ignored = shutil.ignore_patterns("__pycache__")
            shutil.copytree(source, destination, ignore=ignored, dirs_exist_ok=True)
        else:
            shutil.copy(source, destination)


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True)
    print(build(sys.argv[1], Path(sys.argv[2]).resolve(), Path(sys.argv[3]).parent))
