"""An update that is too large to make at once: it would not fit in memory, nor let a run stop."""

import torch

from ..common.replay import ReplayBuffer
from ..common.samplers import Starts
from ..stopping import overdue
from .config import MuZeroConfig
from .learner import MuZeroLearner
from .model import MuZeroModel

_SIMULATIONS_IN_A_STEP = 4  # what one unrolled step costs, with its gradient and its heads


def learner_for(
    config: MuZeroConfig, model: MuZeroModel, replay: ReplayBuffer, seed: int
) -> MuZeroLearner:
    B, again = config.batch_size, config.reanalyse
    searched = again.share * min(again.positions, config.unroll + 1) * config.search.simulations
    each = _SIMULATIONS_IN_A_STEP * (config.unroll + 1) + searched
    most = max(1, int(model.affordable_simulations() // each))
    if most >= B:
        return MuZeroLearner(config, model, replay, seed)
    size = next(size for size in range(most, 0, -1) if B % size == 0)
    return MicroBatchLearner(config, model, replay, seed, size)


class MicroBatchLearner(MuZeroLearner):
    """It averages the gradients of `size` slices at a time, and changes nothing until the last."""

    def __init__(
        self, config: MuZeroConfig, model: MuZeroModel, replay: ReplayBuffer, seed: int, size: int
    ) -> None:
        super().__init__(config, model, replay, seed, reanalysed=size)
        self._size = size
        del self.step  # at this size compiling gains nothing

    def _learn(self) -> None:
        config, model, B = self._config, self._model, self._config.batch_size
        starts, rng = self.sampler.sample(self.noise["starts"]), self.noise.host_generator()
        gradient, terms, errors = torch.zeros_like(model.online.master), [], []
        for first in range(0, B, self._size):
            if self._gives_up():
                return
            part = slice(first, first + self._size)
            some = Starts(*(x[part] for x in starts))
            reanalyser = self._reanalyser if first < config.reanalyse.share * B else None
            if reanalyser:
                reanalyser.search(some, rng)
                if self._gives_up():
                    return
            total, found, error = self._loss(some, self.noise["padding"][:, part], reanalyser)
            if self._gives_up():
                return
            gradient.add_(model.online.gradient(total), alpha=self._size / B)
            terms.append({name: term.detach() for name, term in found.items()})
            errors.append(error)
        means = {name: torch.stack([each[name] for each in terms]).mean() for name in terms[0]}
        self.losses.add(means | {"gradient_norm": self._adam.descend(gradient)})
        self.sampler.report(starts, torch.cat(errors))

    def _gives_up(self) -> bool:
        """Ask before each stage, since even one slice's can take seconds."""
        if must_stop := overdue.get()():
            self.noise.count -= 1  # so that a resume makes this same update
        return must_stop
