"""A live run's link to the outside: its heartbeat, and the requests that it stop."""

import _thread
import contextlib
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import NoReturn

from . import watchdog
from .files import replace
from .folder import STATUS, FolderGoneError, LockedRun
from .status import Phase, Status
from .watchdog import STOP_SIGNALS

log = logging.getLogger(__name__)

# A run is stalled after this long between two checks, and ten times its longest wait so far.
STALL_SECONDS = 30.0
GRACE_SECONDS = 2.0  # for which a stop waits for a search or an update to end by itself
_POLL_SECONDS, _POLLS_PER_BEAT = 0.25, 4
_ECHO_SECONDS = 1.0  # schedulers and wrappers often deliver one request as two signals
_KILL_SECONDS = 10.0  # after a second signal, for a process in which no handler can run


class Interrupted(BaseException):
    """The run was asked to stop. Like KeyboardInterrupt, `except Exception` lets it by."""

    def __init__(self, signal_number: int, signalled: bool) -> None:
        self.signal_number = signal_number
        self.signalled = signalled  # or else `tdmpc stop` asked, which counts as SIGTERM


class Supervisor:
    """While entered, `status` is written every second and stop requests are noted for `check`.

    Set `accepted` once the run can no longer be refused. Otherwise its status file is put back.
    """

    def __init__(self, run: LockedRun, status: Status) -> None:
        self.run, self.status = run, status
        self._signal, self._asked_at = 0, 0.0
        self._checks, self._unasked_at = 0, time.monotonic()
        self.cut_short = False  # whether training was told that a stop is overdue
        self.accepted = self._abandonable = self._asked_by_file = False
        self._interrupted_by_hand = self._answered = self._gone = False
        self._watchdog: int | None = None  # the pipe to it
        self._writing = threading.RLock()
        self._owner = threading.current_thread()

    def __enter__(self) -> "Supervisor":
        status = self.status
        with contextlib.ExitStack() as undo:
            if self._owner is threading.main_thread():
                self._handle_signals(undo)
            self._original = None
            with contextlib.suppress(FileNotFoundError):
                self._original = (self.run.path / STATUS).read_bytes()
            self.run.stop_request.unlink(missing_ok=True)
            undo.callback(self._write_last_status)
            status.state, status.phase, status.error = "running", "starting", ""
            status.host, status.pid, status.stalled = socket.gethostname(), os.getpid(), False
            self.beat()
            done = threading.Event()
            thread = threading.Thread(target=self._watch, args=[done], daemon=True)
            thread.start()
            undo.callback(thread.join)
            undo.callback(done.set)
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def check(self) -> None:
        """Call wherever the run's state is fit to be saved."""
        self._note_check()
        if self._gone:
            raise self.run.gone_error()
        if self._signal:
            self._answered = True
            self._answer_watchdog()
            raise Interrupted(self._signal, signalled=not self._asked_by_file)

    def is_overdue(self) -> bool:
        """Whether long work should end early, so that a stop is answered. It is a sign of life."""
        self._note_check()
        # Python sees a signal only once torch returns, so it may date from the last check.
        overdue = bool(self._signal) and time.monotonic() - self._unasked_at > GRACE_SECONDS
        self.cut_short |= overdue and self.status.phase == "training"
        return overdue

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

    def beat(self) -> None:
        # A full disk is for the next save to report.
        with self._writing, contextlib.suppress(OSError, FolderGoneError):
            self.status.heartbeat = time.time()
            self.run.write_status(self.status)

    def _note_check(self) -> None:
        self._checks += 1
        if not self._signal:
            self._unasked_at = time.monotonic()

    def _handle_signals(self, undo: contextlib.ExitStack) -> None:
        for number in STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                undo.callback(signal.signal, number, signal.signal(number, self._on_signal))
        arguments = [watchdog.__file__, str(os.getpid()), str(_KILL_SECONDS)]
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        undo.enter_context(process)
        undo.callback(process.kill)
        assert process.stdin is not None
        self._watchdog = process.stdin.fileno()
        os.set_blocking(self._watchdog, False)
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(self._watchdog))

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        if number == signal.SIGINT:
            if self._interrupted_by_hand:
                self._end_now(number)
            self._interrupted_by_hand = True
        if not self._signal:
            self._signal, self._asked_at = number, time.monotonic()
        elif time.monotonic() - self._asked_at > _ECHO_SECONDS and not self._is_saving():
            self._end_now(number)
        if self._abandonable:
            self._abandonable = False
            self.check()

    def _is_saving(self) -> bool:
        return self.status.phase == "saving"

    def _answer_watchdog(self) -> None:
        if self._watchdog is not None:
            with contextlib.suppress(OSError):
                os.write(self._watchdog, b"\0")

    def _end_now(self, number: int) -> NoReturn:
        """Exit without saving. Saves are atomic, so this is as safe as any moment."""
        try:
            if self.accepted:
                self.status.state = "stopped"
                if not self._answered:
                    self.status.error = "It was ended before it could save."
                log.error("Ended by a second request at:\n%s", self._stack())
            self._writing.acquire()  # for good, so that no heartbeat follows
            self._write_last_status()
        finally:
            os._exit(128 + number)

    def _watch(self, done: threading.Event) -> None:
        polls = idle_polls = longest = 0
        checks, starting = self._checks, True
        while not done.wait(_POLL_SECONDS):
            if checks != self._checks or self.status.phase == "compiling":
                longest = 0 if starting else max(longest, idle_polls)
                checks, starting, idle_polls = self._checks, self.status.phase == "starting", 0
            else:
                idle_polls += 1
            stalled = idle_polls > max(STALL_SECONDS / _POLL_SECONDS, 10 * longest)
            if stalled and not self.status.stalled and self.accepted:
                log.error("The run has stalled at:\n%s", self._stack())
            self.status.stalled, self._gone = stalled, self.run.is_gone()
            if self._is_saving():  # however slow the disk, a save is not cut short
                self._answer_watchdog()
            self._read_requests()
            if (polls := polls + 1) % _POLLS_PER_BEAT == 0:
                self.beat()

    def _read_requests(self) -> None:
        try:
            requests = self.run.stop_request.lstat().st_size
        except (OSError, FolderGoneError):
            return
        if not self._signal:
            self._asked_by_file, self._asked_at = True, time.monotonic()
            self._signal = signal.SIGTERM
            if self._abandonable and signal.getsignal(signal.SIGTERM) == self._on_signal:
                _thread.interrupt_main(signal.SIGTERM)
        elif requests > 1 and self.status.stalled and not self._is_saving():
            self._end_now(signal.SIGTERM)

    def _stack(self) -> str:
        frame = sys._current_frames().get(self._owner.ident or 0)
        return "".join(traceback.format_stack(frame, limit=12)).rstrip()

    def _write_last_status(self) -> None:
        status = self.status
        with self._writing, contextlib.suppress(OSError, FolderGoneError):
            self.run.stop_request.unlink(missing_ok=True)
            if self.accepted:
                status.phase, status.speed, status.eta, status.stalled = "", None, None, False
                self.beat()
            elif self._original is None:
                (self.run.path / STATUS).unlink()
            else:
                replace(self.run.path / STATUS, self._original)
