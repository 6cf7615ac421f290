"""A network's parameters as one flat tensor, so that a step of Adam or of a target is one op."""

import copy

import torch
from torch import Tensor, nn

from ..core import State
from .acceleration import Accelerator
from .state import join


class Weights[Network: nn.Module]:
    """Owns a network's parameters. `master` is fp32; the network reads a copy in the working dtype.

    Casting once for each update, rather than at each use as autocast does, is what makes bf16
    faster than fp32 on small networks too.
    """

    def __init__(self, network: Network, accelerator: Accelerator, trained: bool = True) -> None:
        # Odd sizes go last, which leaves the rest on the 16-byte boundaries that cuBLAS wants.
        named = sorted(network.named_parameters(), key=lambda item: item[1].numel() % 8 != 0)
        self._shapes = {name: parameter.shape for name, parameter in named}
        self.accelerator = accelerator
        flat = torch.cat([parameter.detach().float().flatten() for _, parameter in named])
        self.master = flat.to(accelerator.device)
        self._working = self.master.to(accelerator.dtype)  # in fp32, the very same tensor
        self.network = network
        self.parameters = self._bind(network, trained)

    def target(self) -> "Weights[Network]":
        """An untrained copy, to be moved with `follow`."""
        target = Weights(copy.deepcopy(self.network), self.accelerator, trained=False)
        target.master.copy_(self.master)
        return target

    def frozen(self) -> Network:
        """The network on these same weights, passing gradients through but taking none."""
        network = copy.deepcopy(self.network)
        self._bind(network, trained=False)
        return network

    def follow(self, leader: "Weights[Network]", rate: Tensor | float) -> None:
        self.master.lerp_(leader.master, rate)
        self.refresh()

    def refresh(self) -> None:
        """Call after changing `master`."""
        if self._working is not self.master:
            self._working.copy_(self.master)

    def tensors(self) -> list[Tensor]:
        return [self.master, self._working]

    def named(self, flat: Tensor | None = None) -> State:
        """Views of `master`, or of a tensor laid out like it, by parameter name."""
        flat = self.master if flat is None else flat
        parts = flat.split([shape.numel() for shape in self._shapes.values()])
        shapes = self._shapes.items()
        return {name: part.view(shape) for (name, shape), part in zip(shapes, parts, strict=True)}

    def _bind(self, network: Network, trained: bool) -> list[Tensor]:
        parameters: list[Tensor] = []
        for name, view in self.named(self._working).items():
            owner, _, attribute = name.rpartition(".")
            parameters.append(nn.Parameter(view, requires_grad=trained))
            setattr(network.get_submodule(owner), attribute, parameters[-1])
        return parameters


class Adam:
    """Clips the gradient's norm and steps. `torch.optim.Adam` would add a second to start-up."""

    def __init__(self, weights: Weights, learning_rate: float, max_norm: float) -> None:
        self._weights, self._learning_rate, self._max_norm = weights, learning_rate, max_norm
        self._gradient, self._mean, self._square = (
            torch.zeros_like(weights.master) for _ in range(3)
        )
        self._gradients = list(weights.named(self._gradient).values())
        self._steps = weights.master.new_zeros(())

    def minimize(self, loss: Tensor, slope: Tensor | None = None) -> Tensor:
        """One step. Returns the gradient's norm before clipping.

        With `slope`, `loss` is instead a network's output, and `slope` the loss's gradient there.
        """
        gradients = torch.autograd.grad(loss, self._weights.parameters, slope)
        torch._foreach_copy_(self._gradients, gradients)
        norm = torch.dot(self._gradient, self._gradient).sqrt()
        self._steps += 1
        torch._fused_adam_(
            [self._weights.master],
            [self._gradient],
            [self._mean],
            [self._square],
            [],
            [self._steps],
            grad_scale=(norm / self._max_norm).clamp_(min=1),
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self._learning_rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )
        self._weights.refresh()
        return norm

    def state(self) -> State:
        return {"mean": self._mean, "square": self._square, "steps": self._steps}


class Trained[Network: nn.Module](Weights[Network]):
    """A network with its optimiser."""

    def __init__(
        self, network: Network, accelerator: Accelerator, learning_rate: float, max_norm: float
    ) -> None:
        super().__init__(network, accelerator)
        self.adam = Adam(self, learning_rate, max_norm)
        self.minimize = self.adam.minimize

    def tensors(self) -> list[Tensor]:
        return [*super().tensors(), *self.adam.state().values()]

    def state(self) -> State:
        """Call `refresh` after loading into these."""
        return join(weights=self.named(), adam=self.adam.state())
