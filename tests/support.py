"""What tests of real runs share."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

TINY = Path(__file__).with_name("tiny.toml")
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
TDMPC = [sys.executable, "-P", "-m", "tdmpc_tui"]


def tdmpc(*arguments, **options):
    """Run the real command in a subprocess."""
    command = [*TDMPC, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def wait_for(condition, seconds=120):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def logged(run):
    return [json.loads(line) for line in run.metrics_path.read_text().splitlines()]
