"""Writing files so that a kill or a power cut leaves either the old content or the new."""

import errno
import os
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError, RunError

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def write_error(what: str, error: OSError) -> InputError | RunError:
    """Return a failure for a full or faulty disk, and bad input for a path that cannot be used."""
    return (RunError if error.errno in _DISK_FAULTS else InputError)(f"{what}: {error.strerror}.")


def open_to_append(path: Path) -> BinaryIO:
    """Open or create a file, but never through a link, which could lead out of a shared folder."""
    return open(path, "ab", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW, 0o666))


def write_synced(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Make the names in a folder as durable as the files' contents."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace(path: Path, content: bytes, sync: bool = True) -> None:
    """Replace a file in one rename. Only one process at a time may write `path`."""
    draft = path.with_name(f".{path.name}.tmp")
    draft.unlink(missing_ok=True)  # in a stranger's folder it could be a link to elsewhere
    if sync:
        write_synced(draft, content)
    else:
        draft.write_bytes(content)
    draft.replace(path)
    if sync:
        sync_folder(path.parent)
