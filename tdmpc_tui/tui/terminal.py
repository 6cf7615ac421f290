"""Exiting when the terminal goes away."""

import os
import select
import signal
import threading


def exit_on_hangup(descriptor: int) -> None:
    """Exit once the terminal has gone, even if no SIGHUP comes or it is ignored.

    Textual would read end-of-file for ever, and its orderly exit can block on writing to the
    dead terminal. The app holds nothing unsaved, so it just ends.
    """

    def watch() -> None:
        poller = select.poll()
        poller.register(descriptor, select.POLLHUP)
        poller.poll()
        os._exit(128 + signal.SIGHUP)

    threading.Thread(target=watch, name="hangup", daemon=True).start()
