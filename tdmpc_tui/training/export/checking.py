"""Comparing an exported file with its agent, on observations that need no simulator."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ...agents.common.state import tensors
from ...envs.actions import ActionSpace
from ...envs.spaces import Field
from ...errors import RunError
from ..evaluation import Evaluator
from ..inference import TrainedPolicy
from .graph import ACTION, MASK, MEMORY, NEXT_MEMORY, NOISE, PolicyGraph

_EPISODES, _LENGTH = 12, 4
DECISIONS = _EPISODES * _LENGTH
_TOLERANCE = 1e-3  # as a share of each action's range


def check(content: bytes, graph: PolicyGraph, evaluator: Evaluator) -> int:
    """Return in how many of `DECISIONS` the file acts as the agent does. Fail if in too few."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    policy, random = TrainedPolicy(evaluator, seed=0), np.random.default_rng(0)
    matches = 0
    for _ in range(_EPISODES):
        policy.reset()
        feed = {name: np.zeros((1, *x.shape), x.dtype) for name, x in graph.inputs.items()}
        for _ in range(_LENGTH):
            given = dict(_random_fields(evaluator, random))
            if graph.masked:
                given[MASK] = random.integers(2, size=graph.inputs[MASK].shape)
            with _EarliestOnTies():
                expected = policy(_nested(graph.fields, given), {MASK: given.get(MASK)})
            for name, values in given.items():
                feed[name][0] = values
            if graph.decider.noise_size:
                feed[NOISE] = graph.decider.latest_noise().numpy()
            results = dict(zip(graph.outputs, session.run(None, feed), strict=True))
            if NEXT_MEMORY in results:
                feed[MEMORY] = results[NEXT_MEMORY]
            matches += _same(graph.spaces.action, results[ACTION][0], expected)
    if matches < graph.decider.agreement * DECISIONS:
        raise RunError(
            f"The exported policy matched the agent in only {matches} of {DECISIONS} decisions, "
            "so no file was written."
        )
    return matches


class _EarliestOnTies(TorchFunctionMode):
    """ONNX's TopK prefers the earlier of equals, and an untrained model scores all plans alike."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is not Tensor.topk:
            return func(*args, **kwargs or {})
        scores, count = args
        return tuple(x[..., :count] for x in torch.sort(scores, descending=True, stable=True))


def _random_fields(
    evaluator: Evaluator, random: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """Vectors are spread as in training, where the normaliser would otherwise clip them all."""
    statistics = tensors(evaluator.actor.model.normalizer)
    for key, fields in evaluator.spaces.fields.items():
        shift, scale = (statistics.get(f"keys.{key}.{name}") for name in ("shift", "scale"))
        vector: np.ndarray = random.standard_normal(sum(field.features for field in fields))
        if shift is not None and scale is not None:
            vector = shift.numpy() + vector / scale.numpy()
        ends = np.cumsum([field.features for field in fields])
        for field, values in zip(fields, np.split(vector, ends[:-1]), strict=True):
            if field.counts:
                values = field.starts + random.integers(field.counts)
            elif field.axes:
                values = random.uniform(field.low, 4 * field.metre or field.high, field.size)
            elif not field.dtype.startswith("float"):
                values = values.round().astype(int)
            yield field.name, values.astype(field.dtype).reshape(field.shape)


def _nested(fields: list[Field], given: dict[str, np.ndarray]) -> Any:
    """Return the observation as the task would give it."""
    root: dict[Any, Any] = {}
    for field in fields:
        node, (*parents, last) = root, ("", *field.path)
        for key in parents:
            node = node.setdefault(key, {})
        node[last] = given[field.name]
    return root[""]


def _same(space: ActionSpace, action: np.ndarray, expected: Any) -> bool:
    gap = np.abs(np.subtract(action, expected, dtype=float)).ravel()
    if space.counts:
        return not gap.any()
    rounded = not space.dtype.startswith("float")
    return bool((gap <= _TOLERANCE * np.subtract(space.high, space.low) + rounded).all())
