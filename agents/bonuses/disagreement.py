"""Novelty as an ensemble's disagreement about what comes next (LEXA, after Plan2Explore)."""

import torch
from torch import Tensor

from ..common.acceleration import Accelerator, Routine
from ..common.networks import joined, mlp, seeded
from ..common.noise import Noise
from ..common.replay import RingReplay
from ..common.samplers import UniformSampler
from ..common.weights import Trained
from ..core import State
from .bonus import Bonus, Encoder
from .config import EnsembleSettings

_TINY = 1e-10  # keeps the root's slope finite where the members agree
_MAX_NORM = 100.0


def spread(predictions: Tensor, measure: str) -> Tensor:
    """How much [E, M, Z] predictions differ, as [M]."""
    predictions = predictions.float()
    variance = (predictions - predictions.mean(0)).square().mean(0)
    return variance.mean(-1) if measure == "variance" else (variance + _TINY).sqrt().mean(-1).log()


class Ensemble(Trained):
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
        super().__init__(network, accelerator, settings.learning_rate, _MAX_NORM)
        self._measure, self._frozen = settings.measure, self.frozen()

    def disagreement(self, inputs: Tensor) -> Tensor:
        """[M]. A gradient reaches the inputs, and not the members."""
        return spread(self._frozen(inputs), self._measure)

    def fit(self, inputs: Tensor, targets: Tensor, valid: Tensor) -> Tensor:
        """One step on half the squared error, summed over members, for the [M] `valid` rows."""
        errors = self.network(inputs.detach()).float() - targets.detach()
        loss = (errors.square().sum((0, 2)) * valid).mean() / 2
        self.minimize(loss)
        return loss.detach()


class Disagreement(Bonus):
    """The ensemble predicts an agent's next latent from the present one and the action."""

    recomputed = True  # or what was new once would stay attractive for ever

    def __init__(
        self, ensemble: Ensemble, encode: Encoder, replay: RingReplay, batch_size: int, seed: int
    ) -> None:
        self._ensemble, self._encode, self._replay = ensemble, encode, replay
        self._noise = Noise(seed, replay.device, {}, uniform={"starts": (2, batch_size)})
        self.step = Routine(ensemble.accelerator, self._step, ensemble.tensors)

    def reward(self, obs: Tensor, action: Tensor) -> Tensor:
        inputs = joined(self._encode(obs[:-1].flatten(0, 1)), action.flatten(0, 1))
        return self._ensemble.disagreement(inputs).view(action.shape[:2])

    def warm_up(self) -> None:
        self.step.warm_up()

    def update(self) -> dict[str, Tensor]:
        self._noise.redraw()
        return {"loss/ensemble": self.step()}

    def state(self) -> State:
        return self._ensemble.state() | self._noise.state()

    def load_state(self, state: State) -> None:
        super().load_state(state)
        self._ensemble.refresh()
        self._noise.load_state(state)

    def _step(self) -> Tensor:
        starts = UniformSampler(self._replay).sample(self._noise["starts"])
        obs, fields, valid = self._replay.slices(starts.row, starts.env, 1)
        with torch.no_grad():
            before, after = self._encode(obs.flatten(0, 1)).chunk(2)
        return self._ensemble.fit(joined(before, fields["action"][0]), after, valid[0])
