"""Where the networks run. On a CPU they use numpy, and torch is imported only for a GPU."""

import ctypes
import logging
import re
import sys
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from patentstream_models.errors import DeviceError
from patentstream_models.extras import require_extra
from patentstream_models.names import CPU

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_GPU_LIBRARY = re.compile(r"\b(cuda|cublas|cudnn)", re.IGNORECASE)


def has_gpu() -> bool:
    """Whether the driver shows a GPU and torch is installed, without the slow import of torch."""
    return _gpus_of_driver() > 0 and _has_torch_for_gpu()


@cache
def _has_torch_for_gpu() -> bool:
    if not (is_installed := bool(find_spec("torch"))):
        log.warning(
            "This machine has a GPU, but the models run on the CPU, since torch is not installed. "
            "Install the `gpu` or the `accurate` extra, or set PATENTSTREAM_DEVICE=cpu."
        )
    return is_installed


def find_device(name: str | None) -> str:
    """`cpu` or `cuda:N`. Without a name, a GPU if torch can use one."""
    if name == CPU or not (name or has_gpu()):
        return CPU
    require_extra("gpu", "A GPU")
    import torch

    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if not (name or gpus):
        return CPU
    index = torch.device(name or "cuda").index or 0
    if index >= gpus:
        raise DeviceError(
            f"the models are to run on {name}, but torch {torch.__version__} can use {gpus} GPUs. "
            "Install a torch that suits the NVIDIA driver, or set PATENTSTREAM_DEVICE=cpu."
        )
    return f"cuda:{index}"


def to_device(array: NDArray[Any], device: str | torch.device) -> torch.Tensor:
    """An asynchronous copy, which does not wait for the work that the device has queued."""
    import torch

    # torch warns of a read-only array, such as one that lies in a received message.
    tensor = torch.from_numpy(array if array.flags.writeable else array.copy())
    return tensor if str(device) == CPU else tensor.to(device, non_blocking=True)


def to_host(tensor: torch.Tensor) -> NDArray[Any]:
    """A synchronous copy, which waits for the device."""
    return (tensor if tensor.is_cpu else tensor.cpu()).numpy()


def is_gpu_fault(error: Exception) -> bool:
    """A CUDA error, or a lack of GPU memory. torch raises many as a plain RuntimeError."""
    return isinstance(error, RuntimeError) and bool(_GPU_LIBRARY.search(str(error)))


def _gpus_of_driver() -> int:
    try:
        driver, count = ctypes.CDLL(_DRIVER), ctypes.c_int(0)
    except OSError:
        return 0
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value
