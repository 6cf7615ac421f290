"""Reading what a program draws on a pty."""

import contextlib
import os


def read_all(descriptor):
    """Until the other end is closed."""
    chunks = []
    with contextlib.suppress(OSError):
        while chunk := os.read(descriptor, 65536):
            chunks.append(chunk)
    return b"".join(chunks).decode(errors="replace")
