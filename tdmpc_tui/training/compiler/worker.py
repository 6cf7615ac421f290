"""A process that builds traced steps with AOTInductor, and puts them in the cache.

It is a process of its own so that steps build side by side, a run can stop at once, and the
compiler's memory is given back. Its argument is a folder that holds `jobs.json`.
"""

import gc
import json
import math
import sys
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from . import cache, unfused  # noqa: F401 (the steps call its operations)

OPTIONS = {
    # Each of these five saves seconds of building, and costs the step nothing that shows.
    "cpp.vec_isa_ok": True,
    "pattern_matcher": False,
    "aot_inductor.precompile_headers": False,
    "aot_inductor.compile_wrapper_opt_level": "O0",
    "aot_inductor.enable_line_tables": False,
    "cpp.enable_floating_point_contract_flag": "fast",
    "cpp.sqrt_without_errno": True,
    "cpp.simd_horizontal_reduction": True,
}


def build(job: dict[str, Any], folder: Path) -> bytes:
    from torch._inductor import aoti_compile_and_package

    torch.set_num_threads(job["threads"])
    names = {"torch": torch, "device": torch.device, "inf": math.inf, "nan": math.nan}
    exec(job["code"], names)
    module = type("Step", (torch.nn.Module,), {"forward": names["forward"]})()
    inputs = [torch.empty(shape, dtype=getattr(torch, dtype)) for shape, dtype in job["inputs"]]
    package = folder / "step.pt2"
    with torch.no_grad():
        program = torch.export.export(module, tuple(inputs))
        aoti_compile_and_package(program, package_path=str(package), inductor_configs=dict(OPTIONS))
    return package.read_bytes()


def main(folder: Path) -> None:
    gc.disable()  # it would spend seconds on a process that is about to end
    for job in json.loads((folder / "jobs.json").read_bytes()):
        # Runs that start together wait for the first, and do not each build the same step.
        with FileLock(cache.folder() / f"{job['key']}.lock"):
            if not cache.find(job["key"], ".pt2"):
                cache.store(job["key"], ".pt2", build(job, folder), folder)
        (folder / f"{job['key']}.done").touch()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
