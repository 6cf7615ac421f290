"""Operations on batches of images that stay ATen's own on a CPU.

Inductor's loops move bytes and change layouts several times more slowly than ATen does, and they
work a gather's index out again for every pixel. Under these names it can only call them.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten

_SMALLEST_IMAGE = 1024  # values
_library = torch.library.Library("tdmpc", "DEF")


def _opaque(schema: str, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    name = _library.define(schema)
    for backend in ("CPU", "Meta"):
        _library.impl(name, function, backend)
    return getattr(torch.ops.tdmpc, name).default


_index_select = _opaque(
    "index_select(Tensor x, int dim, Tensor index) -> Tensor", aten.index_select
)
_pad = _opaque("pad(Tensor x, int[] padding) -> Tensor", aten.replication_pad2d)
_channels_last = _opaque(
    "channels_last(Tensor x) -> Tensor", lambda x: x.clone(memory_format=torch.channels_last)
)
_cast = _opaque("cast(Tensor x, ScalarType dtype) -> Tensor", lambda x, dtype: x.to(dtype))


def _holds_images(x: Tensor) -> bool:
    return x.is_cpu and math.prod(x.shape[1:]) >= _SMALLEST_IMAGE


def _for_images(operation: Callable[..., Tensor]) -> Callable[..., Any]:
    return lambda x, *rest: operation(x, *rest) if _holds_images(x) else NotImplemented


def _copy(x: Tensor, dtype: torch.dtype | None = None, memory_format: Any = None, **_: Any) -> Any:
    if _holds_images(x) and memory_format is torch.channels_last:
        return _channels_last(x).to(dtype or x.dtype)
    if _holds_images(x) and x.dtype == torch.uint8 and dtype not in (None, torch.uint8):
        return _cast(x, dtype)
    return NotImplemented


DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    aten.index_select.default: _for_images(_index_select),
    aten.replication_pad2d.default: _for_images(_pad),
    aten.clone.default: _copy,
    aten._to_copy.default: _copy,
}
