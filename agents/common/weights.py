"""A network's parameters as one flat tensor, so that Adam and a soft update are each one loop."""

import copy

import torch
from torch import Tensor, nn

from .acceleration import Accelerator
from .state import Component, mark

_BETAS, _EPSILON = (0.9, 0.999), 1e-8


class Weights[Network: nn.Module](Component):
    """Owns a network's parameters. `master` is fp32; the network reads a copy in the working dtype.

    Casting once for each update, rather than at each use as autocast does, is what makes bf16
    faster than fp32 on small networks too.
    """

    def __init__(self, network: Network, accelerator: Accelerator, trained: bool = True) -> None:
        # Odd sizes go last, which leaves the rest on the 16-byte boundaries that cuBLAS wants.
        named = sorted(network.named_parameters(), key=lambda item: item[1].numel() % 8 != 0)
        self._shapes = {name: parameter.shape for name, parameter in named}
        self.network, self.accelerator = network, accelerator
        flat = torch.cat([parameter.detach().float().flatten() for _, parameter in named])
        self.master = mark(flat.to(accelerator.device), "scratch")
        self._working = mark(self.master.to(accelerator.dtype), "scratch")  # in fp32, `master`
        self.weights = self._by_name(self.master)  # the form in which they are saved
        self.parameters = self._bind(network, trained)

    def target(self) -> "Weights[Network]":
        """Return an untrained copy, to be moved with `soft_update`."""
        target = Weights(copy.deepcopy(self.network), self.accelerator, trained=False)
        target.master.copy_(self.master)
        return target

    def frozen(self) -> Network:
        """Return the network on these same weights, passing gradients through but taking none."""
        network = copy.deepcopy(self.network)
        self._bind(network, trained=False)
        return network

    def gradient(self, loss: Tensor, grad_output: Tensor | None = None) -> Tensor:
        """Return it flat and in fp32, like `master`."""
        parts = torch.autograd.grad(loss, self.parameters, grad_output)
        return torch.cat([part.flatten() for part in parts]).float()

    def soft_update(self, online: "Weights[Network]", tau: Tensor | float = 1.0) -> None:
        self.master.lerp_(online.master, tau)
        self.refresh()

    def refresh(self) -> None:
        if self._working is not self.master:
            self._working.copy_(self.master)

    def _by_name(self, flat: Tensor) -> dict[str, Tensor]:
        parts = flat.split([shape.numel() for shape in self._shapes.values()])
        shapes = self._shapes.items()
        return {name: part.view(shape) for (name, shape), part in zip(shapes, parts, strict=True)}

    def _bind(self, network: Network, trained: bool) -> list[Tensor]:
        parameters: list[Tensor] = []
        for name, view in self._by_name(self._working).items():
            owner, _, attribute = name.rpartition(".")
            parameters.append(nn.Parameter(view, requires_grad=trained))
            setattr(network.get_submodule(owner), attribute, parameters[-1])
        return parameters


class Adam(Component):
    """Adam with a clipped gradient, in plain tensor operations so that it compiles with its step.

    `torch.optim.Adam` keeps its state outside the tree, and imports the compiler at start-up.
    """

    def __init__(
        self, weights: Weights, learning_rate: float, max_norm: float, pace: Tensor | None = None
    ) -> None:
        """`pace` multiplies the learning rate."""
        self._pace = pace
        self._trained, self._learning_rate, self._max_norm = weights, learning_rate, max_norm
        self._mean, self._square = (torch.zeros_like(weights.master) for _ in range(2))
        # 1 - beta^steps. Compiled, a power would be taken again for every parameter.
        self._mean_bias, self._square_bias = (weights.accelerator.zeros() for _ in range(2))

    def minimize(self, loss: Tensor, grad_output: Tensor | None = None) -> Tensor:
        """Take one step, and return the gradient's norm before clipping.

        With `grad_output`, `loss` is instead a network's output, where the loss has that gradient.
        """
        return self.descend(self._trained.gradient(loss, grad_output))

    def descend(self, gradient: Tensor) -> Tensor:
        """The same, along a flat gradient, which is overwritten."""
        weights, (beta1, beta2) = self._trained, _BETAS
        norm = torch.linalg.vector_norm(gradient)
        gradient *= (norm.reciprocal() * self._max_norm).clamp_(max=1)
        self._mean.lerp_(gradient, 1 - beta1)
        self._square.lerp_(gradient.square_(), 1 - beta2)
        self._mean_bias.mul_(beta1).add_(1 - beta1)
        root = self._square_bias.mul_(beta2).add_(1 - beta2).sqrt()
        rate = root / self._mean_bias * self._learning_rate
        rate = rate if self._pace is None else rate * self._pace
        weights.master.sub_(self._mean / self._square.sqrt().add_(root * _EPSILON) * rate)
        weights.refresh()
        return norm
