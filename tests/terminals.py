"""Programs on a real pty, and the screen that they draw."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pyte

from .support import wait_for

TUI = [str(Path(sys.executable).with_name("tdmpc-tui"))]


def read_all(descriptor):
    """Until the other end is closed."""
    chunks = []
    with contextlib.suppress(OSError):
        while chunk := os.read(descriptor, 65536):
            chunks.append(chunk)
    return b"".join(chunks).decode(errors="replace")


class Terminal:
    """Without `controlling`, closing it sends no SIGHUP, as when some SSH links drop."""

    def __init__(self, command, columns=80, rows=24, controlling=True, **variables):
        self.descriptor, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        sized = {"TERM": "xterm-256color", "COLUMNS": str(columns), "LINES": str(rows)}
        self.process = subprocess.Popen(
            command,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=os.environ | sized | variables,
            start_new_session=True,
            preexec_fn=lambda: controlling and fcntl.ioctl(0, termios.TIOCSCTTY),
        )
        os.close(theirs)
        self.output, self._screen = b"", pyte.Screen(columns, rows)
        self._stream = pyte.ByteStream(self._screen)

    def read(self, patience=0.0):
        """The screen, once whatever has been written so far is on it."""
        with contextlib.suppress(OSError):
            while select.select([self.descriptor], [], [], patience)[0]:
                self.output += (chunk := os.read(self.descriptor, 65536))
                self._stream.feed(chunk)
                patience = 0.0
        return "\n".join(self._screen.display)

    def expect(self, text):
        wait_for(lambda: text in self.read())

    def type(self, keys, then=""):
        os.write(self.descriptor, keys.encode())
        self.expect(then)

    def close(self):
        os.close(self.descriptor)
        return self.process.wait(timeout=60)
