"""The GPUs and MIG slices that runs may be given, found without importing torch."""

import contextlib
import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import RunError


class _Card(NamedTuple):
    uuid: str
    slices: tuple[str, ...] | None  # their UUIDs, or None if MIG is off


def is_slice(name: str) -> bool:
    return name.startswith("MIG-")


def visible_gpus() -> tuple[str, ...]:
    """Return the name of each GPU, as CUDA_VISIBLE_DEVICES takes it. A MIG slice is a GPU."""
    _, cards = _query_driver()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    has_mig = any(card.slices is not None for card in cards)
    numbers = [str(index) for index in range(len(cards))]
    found: list[str] = []
    for name in numbers if listed is None else map(str.strip, listed.split(",")):
        if name in numbers:
            card = cards[int(name)]
        elif matches := [c for c in cards if name.startswith("GPU-") and c.uuid.startswith(name)]:
            card = matches[0]
        elif has_mig and is_slice(name):
            found.append(name)
            continue
        else:
            break  # CUDA ignores everything from the first bad name on
        if card.slices is not None:
            found += card.slices
        else:
            found.append(card.uuid if has_mig else name)  # MIG upsets CUDA's numbering
    return tuple(found)


def unusable_gpus(names: Sequence[str]) -> dict[str, str]:
    """Return why torch cannot run on each of these GPUs that it cannot.

    Asking takes seconds, so a clean answer is kept until torch, the driver or the cards change.
    """
    if not names:
        return {}
    if (marker := _cache_marker(names)).exists():
        return {}
    cards = [name for name in names if not is_slice(name)]
    faults = dict(zip(cards, _ask_torch(cards), strict=False)) if cards else {}
    if slices := [name for name in names if is_slice(name)]:
        # A process can use only one slice, so the first answers for all.
        faults |= dict.fromkeys(slices, _ask_torch(slices[:1])[0])
    if not any(faults.values()):
        with contextlib.suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
    return {name: fault for name, fault in faults.items() if fault}


def _ask_torch(names: Sequence[str]) -> list[str]:
    child = subprocess.run(
        [sys.executable, "-P", "-m", "tdmpc_tui.devices", str(len(names))],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ",".join(names)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if child.returncode != 0:
        cause = (child.stderr.strip() or "it crashed").splitlines()[-1]
        raise RunError(f"torch failed while checking the GPUs: {cause}. See `tdmpc doctor`.")
    return json.loads(child.stdout.splitlines()[-1])


def _cache_marker(names: Sequence[str]) -> Path:
    from platformdirs import user_cache_path

    torch = find_spec("torch")
    build = (torch.origin, Path(torch.origin).stat().st_ctime_ns) if torch and torch.origin else ()
    digest = hashlib.sha256(repr((build, _query_driver(), list(names))).encode()).hexdigest()
    return user_cache_path("tdmpc-tui") / "usable-gpus" / digest[:32]


def _query_driver() -> tuple[str, list[_Card]]:
    """Return the driver's version and its cards."""
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return "", []
    try:
        cards = []
        for index in range(pynvml.nvmlDeviceGetCount()):
            with contextlib.suppress(pynvml.NVMLError):  # it is lost, or barred by a cgroup
                handle = pynvml.nvmlDeviceGetHandleByIndex(index)
                slices = tuple(_slices(handle)) if _mig_is_on(handle) else None
                cards.append(_Card(pynvml.nvmlDeviceGetUUID(handle), slices))
        return pynvml.nvmlSystemGetDriverVersion(), cards
    finally:
        pynvml.nvmlShutdown()


def _mig_is_on(handle: Any) -> bool:
    import pynvml

    try:
        current, _pending = pynvml.nvmlDeviceGetMigMode(handle)
    except pynvml.NVMLError:  # the card has no MIG
        return False
    return current == pynvml.NVML_DEVICE_MIG_ENABLE


def _slices(handle: Any) -> Iterator[str]:
    import pynvml

    for index in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(handle)):
        with contextlib.suppress(pynvml.NVMLError):  # the slot is empty
            yield pynvml.nvmlDeviceGetUUID(
                pynvml.nvmlDeviceGetMigDeviceHandleByIndex(handle, index)
            )
