"""The libraries that a plain install leaves out."""

from importlib.util import find_spec
from typing import Literal

from patentstream_models.errors import MissingExtraError

Extra = Literal["accurate", "train"]

_MODULES: dict[Extra, tuple[str, ...]] = {
    "accurate": ("huggingface_hub", "tokenizers"),
    "train": ("gensim", "matplotlib", "scipy", "sklearn"),
}


def has_extra(extra: Extra) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def require_extra(extra: Extra, what: str) -> None:
    if not has_extra(extra):
        raise MissingExtraError(
            f"{what} needs the `{extra}` extra. In a clone: pip install '.[{extra}]'"
        )
