"""Replacing an agent's steps with their compiled forms."""

import inspect
import json
import logging
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypedDict

import torch
from torch import Tensor

from ...agents.common.acceleration import CompiledStep, capture_graphs, compiled_steps
from ...agents.common.agent import Agent
from ...agents.common.state import rollback, tensors
from ...agents.core import State
from ...config.tables import flatten
from . import builds, cache, unfused  # noqa: F401 (the libraries call its operations)

log = logging.getLogger(__name__)

# Kernels that are chosen by timing would round differently from one build to the next.
_GPU: dict[str, Any] = {"deterministic": True}

Runner = Callable[[list[Tensor]], Sequence[Tensor]]


class Plan(TypedDict):
    """How to run a step with no tracing: which library to call, and with what."""

    library: str
    inputs: list[str]
    numbers: list[float]


def warm_up(agent: Agent, compiling: bool) -> bool:
    """Put the agent's steps in their fastest form, and return whether they are compiled."""
    agent.replay.allocate()
    compiled = compiling and _compile_steps(agent)
    capture_graphs(agent, agent.model.accelerator)
    return compiled


def _compile_steps(agent: Agent) -> bool:
    """Compile the agent's steps, or say why not and leave them all eager."""
    on_cpu, tree = agent.replay.device.type == "cpu", tensors(agent)
    steps = {name: x for name, x in compiled_steps(agent).items() if not (on_cpu and x.minor)}
    try:
        with warnings.catch_warnings(action="ignore"):  # advice that is not for our user
            compiled = (ahead_of_time if on_cpu else just_in_time)(agent, steps, tree)
    except Exception as error:  # a fault of our own comes back when the plain code runs
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        log.warning("Compiling failed, so the run goes on more slowly without: %.300s", cause)
        return False
    for name, step in steps.items():
        step.run = compiled[name]
    return True


def ahead_of_time(agent: Agent, steps: dict[str, CompiledStep], tree: State) -> dict[str, Callable]:
    key = _agent_key(agent, tree)
    known = cache.find(key, ".json")
    plans: dict[str, Plan] = json.loads(known.read_bytes()) if known else {}
    if not known or not all(cache.find(plan["library"], ".pt2") for plan in plans.values()):
        with tempfile.TemporaryDirectory(dir=cache.folder(), ignore_cleanup_errors=True) as scratch:
            plans = _build(agent, steps, tree, Path(scratch))
            cache.store(key, ".json", json.dumps(plans).encode(), Path(scratch))
    return {
        name: _bound(_load(plan["library"]), _arguments(tree, plan["inputs"], plan["numbers"]))
        for name, plan in plans.items()
    }


def just_in_time(agent: Agent, steps: dict[str, CompiledStep], tree: State) -> dict[str, Callable]:
    from .tracing import trace

    compiled = {}
    with rollback(agent):
        for number, (name, step) in enumerate(steps.items(), start=1):
            log.info("Compiling %d of %d.", number, len(steps))
            graph, inputs, numbers = trace(step.function, tree)
            fast = torch.compile(graph, fullgraph=True, dynamic=False, options=_GPU)
            fast = torch.no_grad()(fast)
            arguments = _arguments(tree, inputs, numbers)
            compiled[name] = _bound(lambda given, fast=fast: fast(*given), arguments)  # type: ignore[misc]
            compiled[name]()
    return compiled


def _build(
    agent: Agent, steps: dict[str, CompiledStep], tree: State, scratch: Path
) -> dict[str, Plan]:
    builds.require_compiler()
    from .tracing import trace

    plans, jobs = dict[str, Plan](), {}
    with rollback(agent):
        for name, step in steps.items():
            graph, inputs, numbers = trace(step.function, tree)
            job = {
                "code": graph.code,
                "inputs": [_layout(tensor) for tensor in _arguments(tree, inputs, numbers)],
                "threads": torch.get_num_threads(),
            }
            key = cache.key_of(job, _toolchain())
            plans[name] = Plan(library=key, inputs=inputs, numbers=numbers)
            if not cache.find(key, ".pt2"):
                jobs[key] = job | {"key": key}
    if jobs:
        log.info("Compiling %d steps for these sizes. Later runs will reuse them.", len(jobs))
        builds.build_all(list(jobs.values()), scratch)
    return plans


def _load(library: str) -> Runner:
    # `torch._inductor.aoti_load_package` wraps this, and would take seconds to import.
    path = str(cache.find(library, ".pt2"))
    return torch._C._aoti.AOTIModelPackageLoader(path, "model", True, 1, -1).run


def _arguments(tree: State, inputs: list[str], numbers: list[float]) -> list[Tensor]:
    given = [tree[name] for name in inputs]
    return [*given, torch.tensor([*numbers, 0.0], device=given[0].device)]


def _bound(run: Runner, arguments: list[Tensor]) -> Callable[[], Tensor | None]:
    return lambda: next(iter(run(arguments)), None)


def _agent_key(agent: Agent, tree: State) -> str:
    """Return a digest of all that could change a trace. Schedules are inputs, and cannot."""
    config = agent.config
    settings = flatten(config.model_dump())
    settings |= {key: bool(settings[key]) for key in (*config.SCHEDULES, "seed_steps")}
    packages = {
        Path(inspect.getfile(Agent)).parent.parent,
        Path(inspect.getfile(type(agent))).parent,
    }
    sources = sorted(path.read_text() for package in packages for path in package.rglob("*.py"))
    layouts = {name: _layout(tensor) for name, tensor in tree.items()}
    facts = settings, agent.model.spec, layouts, torch.get_num_threads()
    return cache.key_of(facts, sources, _toolchain())


def _toolchain() -> list[Any]:
    """A library is built for this very CPU, and may be shared by a cluster's nodes."""
    names = "tracing.py", "unfused.py", "worker.py"
    own = [Path(__file__).with_name(name).read_text() for name in names]
    return [torch.__version__, dict(torch.cpu.get_capabilities()), own]


def _layout(tensor: Tensor) -> tuple[list[int], str]:
    return list(tensor.shape), str(tensor.dtype).removeprefix("torch.")
