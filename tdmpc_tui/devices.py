"""Which devices this torch can compute on.

`torch.cuda.is_available()` is true of a card that this build has no kernels for, so one tiny
operation decides. Code that may not import torch runs this module in a child process:
`python -m tdmpc_tui.devices COUNT` prints `gpu_faults(COUNT)` as JSON.
"""

import json
import sys
import warnings

import torch

from .errors import InputError

# A card that is only full or taken is still the right one. Its run fails with CUDA's own message,
# which is better than training for days on the CPU.
_TRANSIENT_FAULTS = ("out of memory", "busy or unavailable")


def resolve_device(name: str) -> torch.device:
    """Return the device that `auto`, `cpu`, `cuda` or `cuda:N` means here."""
    if name == "cpu":
        return torch.device("cpu")
    count = _gpu_count()
    named = [int(name.partition(":")[2])] if ":" in name else range(count)
    faults = {}
    for index in (index for index in named if index < count):
        faults[index] = _gpu_fault(index)
        if not faults[index]:
            return torch.device("cuda", index)
    if name == "auto":
        return torch.device("cpu")
    if faults:
        index = min(faults)
        raise InputError(f"cuda:{index} cannot be used: {faults[index]}. See `tdmpc doctor`.")
    valid = ", ".join(["cpu", *(f"cuda:{index}" for index in range(count))])
    raise InputError(f"There is no device '{name}' here. This machine has {valid}.")


def gpu_faults(expected: int) -> list[str]:
    """Return why each GPU cannot be used, or "" if it can. The driver reports `expected` GPUs."""
    if count := _gpu_count():
        return [_gpu_fault(index) for index in range(count)]
    cause = "cannot use this driver" if torch.version.cuda else "is built for the CPU only"
    return [f"torch {torch.__version__} {cause}"] * expected


def _gpu_count() -> int:
    with warnings.catch_warnings(action="ignore"):
        return torch.cuda.device_count() if torch.cuda.is_available() else 0


def _gpu_fault(index: int) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=f"cuda:{index}").add(1).item()
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        if not any(words in cause for words in _TRANSIENT_FAULTS):
            return f"torch {torch.__version__} cannot run on it ({cause})"
    return ""


if __name__ == "__main__":
    print(json.dumps(gpu_faults(int(sys.argv[1]))))
