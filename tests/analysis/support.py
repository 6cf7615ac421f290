import json

import numpy as np

from tdmpc_tui.analysis.curves import Group, Trace

from ..support import invoke

CSV = "step,reward,seed\n0,1.5,1\n20000,400.5,1\n0,2.5,2\n20000,600.5,2\n"


def group(name, *curves):
    steps = [100 * np.arange(1, len(values) + 1) for values in curves]
    traces = [Trace.of(n, x, x / 10, y) for n, (x, y) in enumerate(zip(steps, curves, strict=True))]
    return Group(name, "fish-swim", tuple(traces))


def report(*arguments):
    result = invoke("report", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)
