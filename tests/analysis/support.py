"""What the tests of reports share."""

import json
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

from tdmpc_tui.analysis.curves import Group, Trace
from tdmpc_tui.analysis.report import Report

from ..support import invoke

CSV = "step,reward,seed\n0,1.5,1\n20000,400.5,1\n0,2.5,2\n20000,600.5,2\n"


def group(name, *curves):
    steps = [100 * np.arange(1, len(values) + 1) for values in curves]
    traces = [Trace.of(n, x, x / 10, y) for n, (x, y) in enumerate(zip(steps, curves, strict=True))]
    return Group(name, "fish-swim", tuple(traces))


def written(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def invoke_report(*arguments, figures=False):
    """Drawing the figures takes most of a report's time, so a test has to ask for them."""
    with nullcontext() if figures else patch.object(Report, "_plot"):
        return invoke("report", *arguments)


def report(*arguments, figures=False):
    result = invoke_report(*arguments, "--json", figures=figures)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)
