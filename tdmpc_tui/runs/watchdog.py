"""A process that kills its parent if that has been signalled twice and does not answer.

Python runs no signal handler while an extension hangs, but it still writes each signal's number
to its wake-up descriptor, which is this program's stdin. It imports nothing of the package.
"""

import math
import os
import select
import signal
import sys
import time

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def watch(parent: int, patience: float) -> None:
    """Return once the parent has ended. It answers with a zero byte, which clears the count."""
    requests, deadline = 0, math.inf
    while (left := deadline - time.monotonic()) > 0:
        if not select.select([0], [], [], None if left == math.inf else left)[0]:
            continue
        if not (byte := os.read(0, 1)):
            return
        if byte == b"\0":
            requests, deadline = 0, math.inf
        requests += byte[0] in STOP_SIGNALS
        if requests > 1:
            deadline = min(deadline, time.monotonic() + patience)
    if os.getppid() == parent:
        os.kill(parent, signal.SIGKILL)


if __name__ == "__main__":
    watch(int(sys.argv[1]), float(sys.argv[2]))
