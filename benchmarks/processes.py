"""Child processes that are measured on equal terms."""

import os
from pathlib import Path

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def environment(cache: Path) -> dict[str, str]:
    """Return variables under which a child has no GPU, and keeps all it compiles in `cache`."""
    cache.mkdir(parents=True, exist_ok=True)
    elsewhere = ("TORCHINDUCTOR_CACHE_DIR", "NUMBA_CACHE_DIR", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if name not in elsewhere} | {
        "CUDA_VISIBLE_DEVICES": "",
        "XDG_CACHE_HOME": str(cache),
        "TMPDIR": str(cache),  # RLtools and torch compile there
        "JAX_COMPILATION_CACHE_DIR": str(cache / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }


def pinned(core: int) -> list[str]:
    """Return the words that keep a command, and all that it starts, on one core."""
    return ["taskset", "-c", str(core)]
