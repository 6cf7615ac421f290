"""A live run's link to the outside: its heartbeat, and the requests that it stop."""

import _thread
import contextlib
import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from types import FrameType

from .folder import Run
from .status import Phase, Status

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_POLL_SECONDS, _POLLS_PER_BEAT = 0.25, 4


class Interrupted(BaseException):
    """The run was asked to stop. Like KeyboardInterrupt, `except Exception` lets it by."""

    def __init__(self, signal_number: int, signalled: bool) -> None:
        self.signal_number = signal_number
        self.signalled = signalled  # or else `tdmpc stop` asked, which counts as SIGTERM


class Supervisor:
    """While entered, `status` is written every second and stop requests are noted for `check`."""

    def __init__(self, run: Run, status: Status) -> None:
        self.run, self.status = run, status
        self._signal = 0
        self._abandonable = self._interrupted_by_hand = self._asked_by_file = False
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "Supervisor":
        self._handlers = {}
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                    self._handlers[number] = signal.signal(number, self._on_signal)
        self.run.stop_request.unlink(missing_ok=True)
        status = self.status
        status.state, status.phase, status.error = "running", "starting", ""
        status.host, status.pid = socket.gethostname(), os.getpid()
        self._beat()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        self.status.phase, self.status.speed, self.status.eta = "", None, None
        self._beat()
        self.run.stop_request.unlink(missing_ok=True)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def check(self) -> None:
        """Call wherever the run's state is fit to be saved."""
        if self._signal:
            raise Interrupted(self._signal, signalled=not self._asked_by_file)

    @contextlib.contextmanager
    def phase(self, name: Phase, abandonable: bool = False) -> Iterator[None]:
        """`abandonable` work leaves nothing to save, so a stop breaks into it at once."""
        before = self.status.phase
        try:
            self.status.phase, self._abandonable = name, abandonable
            if abandonable:
                self.check()
            yield
        finally:
            self.status.phase, self._abandonable = before, False

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        if number == signal.SIGINT:
            if self._interrupted_by_hand:
                os._exit(128 + number)  # saves are atomic, so this is as safe as any moment
            self._interrupted_by_hand = True
        self._signal = self._signal or number
        if self._abandonable:
            self._abandonable = False
            self.check()

    def _watch(self) -> None:
        polls = 0
        while not self._done.wait(_POLL_SECONDS):
            if not self._signal and os.path.lexists(self.run.stop_request):
                self._asked_by_file, self._signal = True, signal.SIGTERM
                if self._abandonable and signal.SIGTERM in self._handlers:
                    _thread.interrupt_main(signal.SIGTERM)
            if (polls := polls + 1) % _POLLS_PER_BEAT == 0:
                self._beat()

    def _beat(self) -> None:
        self.status.heartbeat = time.time()
        with contextlib.suppress(OSError):  # a full disk is for the next save to report
            self.run.write_status(self.status)
