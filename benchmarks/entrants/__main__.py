"""Run one heat, given as JSON, and print its figures as the last line of output."""

import json
import sys
from importlib import import_module

from . import Heat, cpu_seconds, time_to_target

heat = Heat(**json.loads(sys.argv[2]))
entrant = import_module(f"{__package__}.{sys.argv[1]}").build(heat)
figures = {"startup_seconds": cpu_seconds()}
if heat.limit:
    figures = time_to_target(entrant, heat.limit) | figures
print(f"\n{json.dumps(figures)}", flush=True)
