"""Novelty as an ensemble's disagreement about what comes next (LEXA, after Plan2Explore)."""

import torch
from torch import Tensor

from ..common.acceleration import Accelerator, CompiledStep
from ..common.encoders import rows_of
from ..common.metrics import MeanLosses
from ..common.networks import joined, mlp, seeded
from ..common.noise import Noise
from ..common.replay import ReplayBuffer
from ..common.samplers import UniformSampler
from ..common.state import Component
from ..common.weights import Adam, Weights
from ..core import Obs
from .bonus import Bonus, Encoder
from .config import EnsembleSettings

_TINY = 1e-10  # keeps the root's slope finite where the members agree
_MAX_NORM = 100.0


def spread(predictions: Tensor, measure: str) -> Tensor:
    """Return how much [E, M, Z] predictions differ, as [M]."""
    predictions = predictions.float()
    variance = (predictions - predictions.mean(0)).square().mean(0)
    return variance.mean(-1) if measure == "variance" else (variance + _TINY).sqrt().mean(-1).log()


class Ensemble(Component):
    """Its members agree where there is data, however noisy, and nowhere else."""

    def __init__(
        self,
        settings: EnsembleSettings,
        inputs: int,
        outputs: int,
        seed: int,
        accelerator: Accelerator,
    ) -> None:
        with seeded(seed):
            hidden = [settings.width] * settings.depth
            network = mlp(inputs, hidden, outputs, members=settings.members)
        self._members = Weights(network, accelerator)
        self._adam = Adam(self._members, settings.learning_rate, _MAX_NORM)
        self._measure, self._frozen = settings.measure, self._members.frozen()

    def disagreement(self, inputs: Tensor) -> Tensor:
        """Return [M]. A gradient reaches the inputs, and not the members."""
        return spread(self._frozen(inputs), self._measure)

    def fit(self, inputs: Tensor, targets: Tensor, valid: Tensor) -> Tensor:
        """Descend half the squared error, summed over members, on the [M] `valid` rows."""
        errors = self._members.network(inputs.detach()).float() - targets.detach()
        loss = (errors.square().sum((0, 2)) * valid).mean() / 2
        self._adam.minimize(loss)
        return loss.detach()


class Disagreement(Bonus):
    """The ensemble predicts an agent's next latent from the present one and the action."""

    recomputed = True  # or what was new once would stay attractive for ever

    def __init__(
        self, ensemble: Ensemble, encode: Encoder, replay: ReplayBuffer, batch_size: int, seed: int
    ) -> None:
        self._ensemble, self._encode, self._replay = ensemble, encode, replay
        self._noise = Noise(seed, replay.device, uniform={"starts": (2, batch_size)})
        self._losses, self.step = MeanLosses(["ensemble"], replay.device), CompiledStep(self._step)

    def reward(self, obs: Obs, action: Tensor) -> Tensor:
        inputs = joined(self._encode(rows_of(obs, slice(-1))), action.flatten(0, 1))
        return self._ensemble.disagreement(inputs).view(action.shape[:2])

    def update(self) -> None:
        self._noise.redraw()
        self.step()

    def _step(self) -> None:
        starts = UniformSampler(self._replay).sample(self._noise["starts"])
        obs, columns, valid = self._replay.slices(starts.row, starts.env, 1)
        with torch.no_grad():
            before, after = self._encode(rows_of(obs)).chunk(2)
        loss = self._ensemble.fit(joined(before, columns["action"][0]), after, valid[0])
        self._losses.add({"ensemble": loss})
