"""What `envs.spaces` does to one observation or action, in tensor operations on a batch of N."""

import torch
from torch import Tensor

from ...envs.actions import ActionSpace
from ...envs.spaces import Field


def to_vector(field: Field, values: Tensor) -> Tensor:
    """Return [N, features]."""
    values = values.reshape(values.shape[0], field.size)
    if not field.counts:
        return values.float()
    categories = enumerate(zip(field.starts, field.counts, strict=True))
    one_hots = [
        values[:, i, None].long() == start + torch.arange(n) for i, (start, n) in categories
    ]
    return torch.cat(one_hots, 1).float()


def to_image(field: Field, image: Tensor) -> Tensor:
    """Return [N, channels, height, width] whole numbers from 0 to 255, as floats."""
    image = image.float()
    if field.axes.endswith("c"):
        image = image.movedim(-1, -3)
    if field.metre:
        depth = image.nan_to_num(0).clamp(min=0)
        image = (255 - 255 * field.metre / (depth + field.metre)).round()
    elif (field.dtype, field.low, field.high) != ("uint8", 0, 255):
        share = (image - field.low) / (field.high - field.low)
        image = (255 * share.nan_to_num(0).clamp(0, 1)).round()
    return image.reshape(image.shape[0], *field.image_shape)


def to_task(space: ActionSpace, action: Tensor) -> Tensor:
    """Map [N] indices, or [N, A] values in [-1, 1], to the actions that the task takes."""
    if space.counts:
        native = (_combinations(space) + torch.tensor(space.starts))[action]
    else:
        dtype = torch.float32 if space.dtype == "float32" else torch.float64
        low, high = torch.tensor(space.low, dtype=dtype), torch.tensor(space.high, dtype=dtype)
        # A runtime's own tanh may pass -1 by a rounding error.
        native = (low + (action + 1) / 2 * (high - low)).minimum(high).maximum(low)
        native = native if space.dtype.startswith("float") else native.round()
    return native.to(getattr(torch, space.dtype)).reshape(action.shape[0], *space.shape)


def legal(space: ActionSpace, mask: Tensor) -> Tensor:
    """Map the task's masks, joined end to end, to [N, A] over the agent's indices."""
    counts = torch.tensor(space.counts)
    entries = _combinations(space) + counts.cumsum(0) - counts
    allowed = (mask.reshape(mask.shape[0], sum(space.counts)).float() != 0)[:, entries].all(-1)
    return allowed | ~allowed.any(1, keepdim=True)


def _combinations(space: ActionSpace) -> Tensor:
    """Return [A, elements]: what each of the agent's indices chooses for each element."""
    grids = torch.meshgrid(*map(torch.arange, space.counts), indexing="ij")
    return torch.stack(grids, -1).reshape(space.size, -1)
