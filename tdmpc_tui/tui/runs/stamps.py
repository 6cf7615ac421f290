"""Telling whether a file has changed without reading it."""

import os
from pathlib import Path

Stamp = tuple[int, int, int] | None


def stamp(path: Path | str) -> Stamp:
    """Something that changes whenever the file does."""
    try:
        stat = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns, stat.st_size
