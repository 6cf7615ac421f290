"""Converting a policy to ONNX, and keeping the file only if it acts as the agent does."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from onnx_ir.passes.common import (
    ClearMetadataAndDocStringPass,
    DeduplicateHashedInitializersPass,
    NameFixPass,
)

from ...errors import RunError
from ...runs.files import replace, write_error
from ..evaluation import Evaluator
from .checking import DECISIONS, check
from .deciders import decider_for
from .graph import PolicyGraph, Port

log = logging.getLogger(__name__)

_OPSET = 18  # the oldest that torch writes, for the widest choice of runtimes


@dataclass(frozen=True)
class Export:
    path: Path
    policy: str
    env_step: int  # of the weights
    action_repeat: int
    batch: int | None  # None if it may have any size
    inputs: dict[str, Port]
    outputs: dict[str, Port]
    checked: int  # decisions
    matched: int


def export_policy(evaluator: Evaluator, path: Path) -> Export:
    config, decider = evaluator.config, decider_for(evaluator.actor)
    graph = PolicyGraph(evaluator.spaces, decider, evaluator.masked)
    if config.env.wrappers:
        names = ", ".join(str(wrapper["name"]) for wrapper in config.env.wrappers)
        log.warning("The file does not hold env.wrappers. Run it in a task that has %s.", names)
    facts = decider.name, evaluator.actor.env_step, evaluator.spaces.spec.action_repeat
    labels = dict(zip(("policy", "env_step", "action_repeat"), map(str, facts), strict=True))
    content = _to_onnx(graph, labels | {"task": config.task})
    matched = check(content, graph, evaluator)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace(path, content)
    except OSError as error:
        raise write_error(f"Cannot write {path}", error) from None
    batch = None if decider.any_batch else 1
    return Export(path, *facts, batch, graph.inputs, graph.outputs, DECISIONS, matched)


def _to_onnx(graph: PolicyGraph, labels: dict[str, str]) -> bytes:
    any_batch = graph.decider.any_batch
    # An example of one would fix the batch at that size.
    example = tuple(
        torch.zeros(2 if any_batch else 1, *port.shape, dtype=getattr(torch, port.dtype))
        for port in graph.inputs.values()
    )
    try:
        with torch.no_grad(), _quietly():
            program = torch.onnx.export(
                graph.eval(),
                example,
                input_names=list(graph.inputs),
                output_names=list(graph.outputs),
                opset_version=_OPSET,
                dynamic_shapes=(({0: "batch"},) * len(example),) if any_batch else None,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise RunError(f"The policy cannot be converted to ONNX: {cause:.300}") from error
    assert program is not None
    DeduplicateHashedInitializersPass()(program.model)  # each use of a weight has its own copy
    NameFixPass()(program.model)  # a key such as `view` is also the name of a node
    ClearMetadataAndDocStringPass()(program.model)  # each node's traceback names local paths
    program.model.metadata_props.update(labels)
    return program.model_proto.SerializeToString()


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter gives advice that is for whoever wrote the model, and not for our user."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
