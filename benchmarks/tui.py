"""The TUI's speed on a real pty, with 1,000 runs: first paint, keys, Compare, and following one."""

import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from tests.support import start, wait_for
from tests.terminals import TUI, Terminal
from tests.tui.folders import made_up_run

from . import ledger

SIZES = {"80x24": (80, 24), "200x50": (200, 50)}
RUNS, SEEDS = 1000, 5
LISTED = f"{RUNS} stopped"


def crowd(folder: Path, seeds: int = SEEDS) -> Path:
    for number in range(RUNS):
        config, seed = divmod(number, seeds)
        made_up_run(folder / f"run-{number}", 100, {"seed": seed, "agent.beta": config / 1000})
    return folder


def seconds_until(terminal: Terminal, condition) -> float:
    started = time.perf_counter()
    while not condition(terminal.read(0.001)):
        assert time.perf_counter() - started < 120, terminal.read()
    return time.perf_counter() - started


def opening(folder: Path, size: tuple[int, int], text: str) -> tuple[Terminal, float]:
    started = time.perf_counter()
    terminal = Terminal([*TUI, str(folder)], *size)
    seconds_until(terminal, lambda screen: text in screen)
    return terminal, time.perf_counter() - started


def idle(terminal: Terminal, seconds: float) -> None:
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        terminal.read(0.2)


def first_paint(folder: Path, size: tuple[int, int], text: str) -> float:
    times = []
    for _ in range(5):
        terminal, seconds = opening(folder, size, text)
        terminal.close()
        times.append(seconds)
    return median(times)


def comparing(folder: Path, size: tuple[int, int]) -> float:
    """From marking every run and opening Compare to its table, with nothing read before."""
    terminal, _ = opening(folder, size, "MPC versus DDPG")
    idle(terminal, 2)
    terminal.type("a3")
    seconds = seconds_until(terminal, lambda screen: "At step" in screen)
    terminal.close()
    return seconds


def keys(terminal: Terminal) -> dict:
    """With the grid open: moving through the runs, and moving the cursor over all its plots."""

    def press(key: str, mark: str) -> float:
        def where(screen: str) -> tuple[int, str]:
            place = screen.find(mark)
            return place, screen[place : place + len(mark) + 6]

        before = where(terminal.read())
        terminal.type(key)
        seconds = seconds_until(terminal, lambda screen: mark in screen and where(screen) != before)
        idle(terminal, 0.3)
        return 1000 * seconds

    rows = [press(key, "▶") for key in "jk" * 10]
    cursor = [press(",", ",. cursor") for _ in range(20)]
    terminal.type("0")
    return {"key_ms": median(rows), "cursor_ms": median(cursor), "slowest_ms": max(rows + cursor)}


def following(folder: Path, size: tuple[int, int], seconds: float = 30) -> dict:
    """The selected run is training, and the grid is open."""
    terminal, _ = opening(folder, size, "MPC versus DDPG")
    terminal.type("2", then="train/return")
    idle(terminal, 2)
    app = psutil.Process(terminal.process.pid)
    used, written = sum(app.cpu_times()[:4]), len(terminal.output)
    idle(terminal, seconds)
    figures = {
        "cpu_percent": 100 * (sum(app.cpu_times()[:4]) - used) / seconds,
        "kb_per_second": (len(terminal.output) - written) / seconds / 1000,
        **keys(terminal),
        "mb": app.memory_info().rss / 1e6,
    }
    terminal.close()
    return figures


def main(scratch: Path) -> None:
    sweep, search = crowd(scratch / "sweep"), crowd(scratch / "search", seeds=1)
    rows = {
        label: {
            "first_paint": first_paint(sweep, size, LISTED),
            "compare": comparing(sweep, size),
            "compare_distinct_configs": comparing(search, size),
        }
        for label, size in SIZES.items()
    }
    options = "--preset", "cartpole-swingup", "--steps", "100M", "--threads", 1
    trainer = start("train", *options, "--run-dir", sweep / "live", stdout=subprocess.DEVNULL)
    try:
        log = sweep / "live" / "metrics.jsonl"
        wait_for(lambda: log.exists() and "train/return" in log.read_text(), 600)
        for label, size in SIZES.items():
            figures = rows[label] | following(sweep, size)
            assert trainer.poll() is None, "the run that was to be followed has ended"
            ledger.append("tui", [{"size": label} | {k: round(x, 2) for k, x in figures.items()}])
    finally:
        trainer.terminate()
        trainer.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
