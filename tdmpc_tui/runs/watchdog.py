"""A process that kills its parent if that has been signalled twice and does not answer.

Python runs no signal handler while an extension hangs, but it still writes each signal's number
to its wake-up descriptor, which is this program's stdin. It imports nothing of the package.
"""

import os
import select
import signal
import sys

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def watch(parent: int, patience: float) -> None:
    """Return once the parent has ended, or has answered with a zero byte."""
    requests = 0
    while select.select([0], [], [], patience if requests > 1 else None)[0]:
        if (byte := os.read(0, 1)) in (b"", b"\0"):
            return
        requests += byte[0] in STOP_SIGNALS
    if os.getppid() == parent:
        os.kill(parent, signal.SIGKILL)


if __name__ == "__main__":
    watch(int(sys.argv[1]), float(sys.argv[2]))
