"""What tests of real runs share."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner

from tdmpc_tui.cli import main
from tdmpc_tui.runs.checkpoints import LEARNER, WEIGHTS, list_checkpoints
from tdmpc_tui.training.serialization import from_bytes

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


def evaluations(run, tag="eval/return"):
    return {line["env_step"]: line[tag] for line in logged(run) if tag in line}


def files(folder):
    """Every file's content, to show that nothing has changed."""
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def invoke(*arguments, **options):
    """Run a command in this process, which saves importing torch again."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def start(*arguments, **options):
    """The real command, left running."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([*TDMPC, *map(str, arguments)], **pipes | options)


def saved_tensors(run):
    """Everything in the latest checkpoint but the replay, which the weights depend on anyway."""
    latest = list_checkpoints(run)[0]
    return {name: from_bytes(latest.read(name)) for name in (WEIGHTS, LEARNER)}


def assert_same_run(first, second):
    torch.testing.assert_close(saved_tensors(first), saved_tensors(second), rtol=0, atol=0)
    untimed = [
        [{k: v for k, v in line.items() if not k.startswith(("seconds", "speed"))} for line in log]
        for log in (logged(first), logged(second))
    ]
    assert untimed[0] == untimed[1]
