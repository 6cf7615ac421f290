"""The TUI's speed on a real pty: first paint, following a live run, and 200 runs."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import ledger
import psutil

sys.path.append(str(Path(__file__).parent.parent))
from tests.support import start, wait_for
from tests.terminals import TUI, Terminal
from tests.tui.folders import made_up_run

SIZES = {"80x24": (80, 24), "200x50": (200, 50)}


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


def following(folder: Path, seconds: float = 30) -> dict[str, dict]:
    trainer = start("train", "--preset", "cartpole-swingup", "--steps", "1M", "--run-dir",
                    folder / "live", stdout=subprocess.DEVNULL)  # fmt: skip
    wait_for((folder / "live" / "metrics.jsonl").exists)
    figures = {}
    for name, size in SIZES.items():
        terminal, _ = opening(folder, size, "MPC versus DDPG")
        idle(terminal, 2)
        app = psutil.Process(terminal.process.pid)
        used, written = sum(app.cpu_times()[:4]), len(terminal.output)
        idle(terminal, seconds)
        figures[name] = {
            "cpu_percent": 100 * (sum(app.cpu_times()[:4]) - used) / seconds,
            "kb_per_second": (len(terminal.output) - written) / seconds / 1000,
        }
        terminal.close()
    trainer.terminate()
    trainer.wait()
    return figures


def crowded(folder: Path, size: tuple[int, int]) -> dict:
    """Keys are pressed on and off the long run, both while it is being read and after."""

    def cursor(screen: str) -> int:
        return screen[: screen.find("▶")].count("\n")

    def press(key: str) -> float:
        before = cursor(terminal.read())
        terminal.type(key)
        return seconds_until(terminal, lambda screen: "▶" in screen and cursor(screen) != before)

    terminal, _ = opening(folder, size, "200 stopped")
    delays = []
    for _ in range(2):
        for key in "jk" * 10:
            delays.append(press(key))
            idle(terminal, 0.2)
        seconds_until(terminal, lambda screen: "reading" not in screen and "DDPG" in screen)
    megabytes = psutil.Process(terminal.process.pid).memory_info().rss / 1e6
    terminal.close()
    return {"key_ms": 1000 * median(delays), "slowest_key_ms": 1000 * max(delays), "mb": megabytes}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        one, many = Path(scratch, "one"), Path(scratch, "many")
        for number in range(200):
            made_up_run(many / f"run-{number}", lines=1_000_000 if number == 199 else 100)
        live = following(one)
        for label, shape in SIZES.items():
            row = {"first_paint": first_paint(one, shape, "live"), **live[label]}
            row |= {"table_of_200": first_paint(many, shape, "200 stopped"), **crowded(many, shape)}
            row = {"size": label} | {key: round(value, 2) for key, value in row.items()}
            ledger.append("tui", [row])
