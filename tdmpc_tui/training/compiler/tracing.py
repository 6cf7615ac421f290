"""Recording a step as a graph of ATen operations, whose inputs are tensors of the state tree."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, fx
from torch.fx.experimental.proxy_tensor import make_fx

from ...agents.common.acceleration import tracing
from ...agents.core import State
from . import unfused

aten = torch.ops.aten

# Operations that take a number, and their forms that take a tensor in its place.
_WITH_TENSOR = {
    getattr(packet, overload): packet.Tensor
    for name in ("add", "sub", "mul", "div", "lerp")
    for packet in (getattr(aten, name), getattr(aten, f"{name}_"))
    for overload in ("Tensor", "Scalar")
}


class Trace(NamedTuple):
    """`graph` takes the named tensors and then a tensor of `numbers`, and returns a tuple."""

    graph: fx.GraphModule
    inputs: list[str]
    numbers: list[float]


def trace(function: Callable[[], Tensor | None], tree: State) -> Trace:
    """Run `function` once, and return what it did. The caller undoes its effects."""
    token = tracing.set(True)
    try:
        module = make_fx(lambda: _as_tuple(function()), _DECOMPOSITIONS | unfused.DECOMPOSITIONS)()
    finally:
        tracing.reset(token)
    module.graph.eliminate_dead_code()
    inputs, numbers = _lift_tensors(module, tree), _lift_numbers(module.graph)
    return Trace(fx.GraphModule({}, module.graph), inputs, numbers)


def _as_tuple(result: Tensor | None) -> tuple[Tensor, ...]:
    return () if result is None else (result,)


def _lift_tensors(module: fx.GraphModule, tree: State) -> list[str]:
    """Turn each tensor that the step closed over into a view of an input: its memory's owner."""
    by_size = sorted(tree.items(), key=lambda item: item[1].numel())
    owners = {tensor.untyped_storage().data_ptr(): name for name, tensor in by_size}
    graph, inputs = module.graph, dict[str, fx.Node]()
    for node in graph.find_nodes(op="get_attr"):
        tensor = getattr(module, node.target)
        name = owners.get(tensor.untyped_storage().data_ptr())
        if name is None or not tensor.is_contiguous():
            raise ValueError(f"a step uses a {list(tensor.shape)} tensor outside the state tree")
        if name not in inputs:
            inputs[name] = _new_input(graph)
        view, owner = inputs[name], tree[name]
        if tensor.shape != owner.shape:
            start = tensor.storage_offset() - owner.storage_offset()
            with graph.inserting_before(node):
                view = graph.call_function(aten.view.default, (view, [-1]))
                view = graph.call_function(aten.narrow.default, (view, 0, start, tensor.numel()))
                view = graph.call_function(aten.view.default, (view, list(tensor.shape)))
        node.replace_all_uses_with(view)
        graph.erase_node(node)
    return list(inputs)


def _lift_numbers(graph: fx.Graph) -> list[float]:
    """Make fp32 coefficients an input, so that runs that differ only in them share one build."""
    numbers: list[float] = []
    source = _new_input(graph)
    for node in list(graph.nodes):
        if node.target not in _WITH_TENSOR or node.kwargs or type(node.args[-1]) is not float:
            continue
        operand = node.args[0].meta.get("val")
        if operand is not None and operand.dtype == torch.float32:
            with graph.inserting_before(node):
                number = graph.call_function(aten.select.int, (source, 0, len(numbers)))
            numbers.append(node.args[-1])
            node.target, node.args = _WITH_TENSOR[node.target], (*node.args[:-1], number)
    return numbers


def _new_input(graph: fx.Graph) -> fx.Node:
    with graph.inserting_before(next(node for node in graph.nodes if node.op != "placeholder")):
        return graph.placeholder(f"input_{len(graph.find_nodes(op='placeholder'))}")


def _product(left: Tensor, right: Tensor) -> Tensor:
    if left.ndim == 3 and len(left) == 1:
        return (left[0] @ right[0])[None]
    return left @ right


def _add_product(bias: Tensor, left: Tensor, right: Tensor, **scales: Any) -> Any:
    return NotImplemented if scales else _product(left, right) + bias


def _batched_product(left: Tensor, right: Tensor) -> Any:
    return _product(left, right) if len(left) == 1 else NotImplemented


# Apart from its product, a bias joins the loop after it and is not first copied to every row.
_DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    aten.addmm.default: _add_product,
    aten.baddbmm.default: _add_product,
    aten.bmm.default: _batched_product,
}
