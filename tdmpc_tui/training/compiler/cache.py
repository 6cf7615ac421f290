"""The user's cache of compiled steps, which any number of runs may share at once.

A file's name ends in its checksum and it appears in one rename, so a reader needs no lock.
"""

import contextlib
import hashlib
import json
import time
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

_UNUSED_SECONDS = 90 * 24 * 3600


def folder() -> Path:
    path = user_cache_path("tdmpc-tui") / "compiled"
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def key_of(*facts: Any) -> str:
    return _digest(json.dumps(facts, sort_keys=True, default=repr).encode())


def find(key: str, suffix: str) -> Path | None:
    """Return the entry, unless it is missing or damaged."""
    for path in folder().glob(f"{key}-*{suffix}"):
        with contextlib.suppress(FileNotFoundError):
            if path.stem == f"{key}-{_digest(path.read_bytes())}":
                path.touch()
                return path
            path.unlink()
    return None


def store(key: str, suffix: str, content: bytes, scratch: Path) -> None:
    """`scratch` is a folder of the caller's own, inside the cache."""
    draft = scratch / f"{key}{suffix}"
    draft.write_bytes(content)
    draft.replace(folder() / f"{key}-{_digest(content)}{suffix}")
    for path in folder().glob("*.*"):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _UNUSED_SECONDS:
                path.unlink()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
