"""Layers. They take [M, features] rows and compute in the dtype of their weights."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .acceleration import tracing

Activation = Callable[[Tensor], Tensor]


class Linear(nn.Module):
    """With `members`, that many layers in one product: [M, in] or [E, M, in] -> [E, M, out]."""

    def __init__(self, inputs: int, outputs: int, members: int = 0, zero: bool = False) -> None:
        super().__init__()
        shape = (members, inputs, outputs) if members else (inputs, outputs)
        self.weight = nn.Parameter(torch.zeros(shape))
        self.bias = nn.Parameter(torch.zeros((members, 1, outputs) if members else outputs))
        self.members = members
        if not zero:
            for matrix in self.weight.detach().view(-1, inputs, outputs):
                nn.init.orthogonal_(matrix)

    def forward(self, x: Tensor) -> Tensor:
        if not self.members:
            return torch.addmm(self.bias, x, self.weight)
        return torch.baddbmm(self.bias, x.expand(self.members, -1, -1), self.weight)


class ScalarHead(Linear):
    """[E, M, in] -> [E, M], in fp32: bf16 cannot tell a value of 300 from one of 301."""

    def __init__(self, inputs: int, members: int) -> None:
        super().__init__(inputs, 1, members, zero=True)

    def forward(self, x: Tensor) -> Tensor:
        if tracing.get():  # a compiler fuses the casts into the sum
            return (x.float() * self.weight.mT.float()).sum(-1) + self.bias[..., 0]
        rounded = torch.bmm(x, self.weight)
        value = rounded.float() + self.bias
        if x.dtype != torch.float32:
            # Products are summed in fp32, so a second one recovers what rounding lost, at a
            # fraction of the cost of casting x.
            with torch.no_grad():
                lost = torch.baddbmm(rounded, x, self.weight, beta=-1)
            value = value + lost
        return value.squeeze(-1)


class NormedTanh(nn.Module):
    """tanh after a LayerNorm, with a gain and a bias for each member of an ensemble."""

    def __init__(self, width: int, members: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(members, 1, width))
        self.bias = nn.Parameter(torch.zeros(members, 1, width))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addcmul(self.bias, layer_norm(x), self.gain).tanh_()


def layer_norm(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])


def joined(latent: Tensor, action: Tensor) -> Tensor:
    """Concatenate the two, in the latent's dtype."""
    return torch.cat([latent, action.to(latent.dtype)], -1)


class Stack(nn.Module):
    """Layers and plain functions, one after another."""

    def __init__(self, *steps: Activation) -> None:
        super().__init__()
        self.layers = nn.ModuleList(step for step in steps if isinstance(step, nn.Module))
        # Going through Module.__call__ would cost a small layer as much as its product.
        self._calls = [getattr(step, "forward", step) for step in steps]

    def forward(self, x: Tensor) -> Tensor:
        for call in self._calls:
            x = call(x)
        return x


def mlp(
    inputs: int,
    hidden: Sequence[int],
    outputs: int,
    activation: Sequence[Activation] = (torch.relu_,),
    members: int = 0,
    zero: bool = False,
) -> Stack:
    """`activation` follows each hidden layer. With `zero`, the last layer starts at zero."""
    steps: list[Activation] = []
    for width in hidden:
        steps += [Linear(inputs, width, members), *activation]
        inputs = width
    return Stack(*steps, Linear(inputs, outputs, members, zero))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Layers made within get their first weights from `seed`, and leave torch's own draws alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
