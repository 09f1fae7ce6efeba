"""The libraries that a plain install leaves out."""

from importlib.util import find_spec
from typing import Literal

from patentstream_models.errors import MissingExtraError

Extra = Literal["accurate", "gpu", "train"]

_MODULES: dict[Extra, tuple[str, ...]] = {
    "accurate": ("huggingface_hub", "tokenizers", "torch"),
    "gpu": ("torch",),
    "train": ("matplotlib", "scipy", "sklearn", "torch"),
}


def has_extra(extra: Extra) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def require_extra(extra: Extra, what: str, modules: tuple[str, ...] = ()) -> None:
    if not all(map(find_spec, modules or _MODULES[extra])):
        raise MissingExtraError(
            f"{what} needs the `{extra}` extra. In a clone: pip install '.[{extra}]'"
        )


def require_torch(extra: Extra, what: str) -> None:
    """For what needs torch alone. The message names the extra that suits the task."""
    require_extra(extra, what, modules=("torch",))


def require_accurate() -> None:
    require_extra("accurate", "The classifier `accurate`")
