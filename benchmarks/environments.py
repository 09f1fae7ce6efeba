"""Makes each peer's environment and models, once, in a cache outside the repository."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

from tests.support import REPOSITORY, shared

CACHE = user_cache_path("patentstream") / "benchmark"
PEERS = Path(__file__).with_name("peers")
# As in patentstream's model processes. Idle threads of a maths library spin, which counts as CPU.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def _cached(name, sources, commands):
    """The folder that `commands(folder)` fill. It is made anew when one of its sources changes."""
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    folder = CACHE / f"{name}-{digest[:8]}"
    if not (done := folder / "done").exists():
        print(f"Making {folder}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        for command in commands(folder):
            subprocess.run(command, check=True, stdout=sys.stderr, env=os.environ | ONE_THREAD)
        done.touch()
    return folder


def environment(peer):
    requirements = PEERS / peer / "requirements.txt"
    install = ["install", "--quiet", "--no-deps", "--no-compile", "--ignore-requires-python"]
    return _cached(
        peer,
        [requirements],
        lambda folder: [
            [sys.executable, "-m", "venv", folder],
            [folder / "bin/pip", *install, "-r", requirements],
        ],
    )


def borrowing(peer):
    """Variables that let a peer import our models and their libraries, behind its own packages."""
    own = environment(peer).glob("lib/python*/site-packages")
    return {"PYTHONPATH": os.pathsep.join(map(str, [*own, PEERS / peer, REPOSITORY, *sys.path]))}


def quix_models():
    script, file = PEERS / "quix/train.py", "models.joblib"
    python = environment("quix") / "bin/python"
    sources = [script, script.with_name("features.py")]
    return (
        _cached("quix-models", sources, lambda f: [[python, script, shared("data"), f / file]])
        / file
    )


def prepare():
    for requirements in PEERS.glob("*/requirements.txt"):
        environment(requirements.parent.name)
    quix_models()
