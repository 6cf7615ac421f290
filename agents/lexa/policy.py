"""Acting: follow the episode in the world model, and let the explorer or the achiever choose."""

import numpy as np
import torch
from torch import Tensor

from ..bonuses.disagreement import Ensemble
from ..common.acceleration import CompiledStep, TensorWriter
from ..common.agent import Policy
from ..common.noise import Noise
from ..common.normalizer import obs_buffer
from ..core import Decision, Mode, Step
from .behaviour import truncated_normal
from .config import LEXAConfig
from .model import LEXAModel

EXPLORER, ACHIEVER, RANDOM = map(LEXAConfig.SOURCES.index, ("explorer", "achiever", "random"))


class AlternatingPolicy(Policy):
    """It keeps the latest goal that it was shown. In training, `ensemble` scores each state."""

    def __init__(
        self,
        config: LEXAConfig,
        model: LEXAModel,
        mode: Mode,
        num_envs: int,
        seed: int,
        ensemble: Ensemble | None = None,
    ) -> None:
        world, accelerator, N = model.world.network, model.accelerator, num_envs
        shapes = {"state": (N, world.latent)}, {"action": (N, world.action_size)}
        super().__init__(Noise(seed, accelerator.device, *shapes))
        self._config, self._model, self._ensemble = config, model, ensemble
        self._trains = mode == "train"
        self._obs = obs_buffer(model.spec, accelerator, N)
        self.goal = obs_buffer(model.spec, accelerator, N, saved=True)
        self._writers = TensorWriter(self._obs), TensorWriter(self.goal)
        self.state = accelerator.zeros(N, world.size, dtype=accelerator.dtype)
        self._action = accelerator.zeros(N, world.action_size)
        self._flags = accelerator.scratch(2, N, 1, dtype=torch.long)  # continues, source
        self._episodes = np.arange(N) + 1  # so that half the environments explore at any time
        self.decide = CompiledStep(self._decide)

    def __call__(self, step: Step, env_step: int) -> Decision:
        self.noise.redraw()
        self._episodes += step.first
        self._writers[0].write(step.obs)
        if step.goal is not None and not self._trains:
            self._writers[1].write(step.goal)
        source = self._sources(step, env_step)
        self._flags.copy_(torch.from_numpy(np.array([~step.first, source])[..., None]))
        result = self.decide().numpy(force=True)
        return Decision(result[:, :-1], {Decision.SOURCE: source, "disagreement": result[:, -1]})

    def _sources(self, step: Step, env_step: int) -> np.ndarray:
        config, count = self._config, len(step.first)
        if self._trains and env_step < config.seed_steps:
            return np.full(count, RANDOM)
        if config.actor != "both":
            return np.full(count, config.SOURCES.index(config.actor))
        if self._trains:
            return np.where(self._episodes % 2, ACHIEVER, EXPLORER)
        return np.full(count, EXPLORER if step.goal is None else ACHIEVER)

    @torch.no_grad()
    def _decide(self) -> Tensor:
        """Return [N, A + 1]: each action and the state's disagreement, to need one transfer."""
        model, world, (continues, source) = self._model, self._model.world.network, self._flags
        both = {key: torch.cat([x, self.goal[key]]) for key, x in self._obs.items()}
        seen, goal = world.embed(world.scaled(model.normalizer(both))).chunk(2)
        noise, draws = (self.noise["state"] * self._trains).to(seen.dtype), self.noise["action"]
        state, _ = world.observe(self.state, self._action, seen, continues, noise)
        exploring = model.explorer.network(state)
        achieving = model.achiever.network(torch.cat([state, world.aim(goal)], 1))
        outputs = torch.where(source == EXPLORER, exploring, achieving)
        action = truncated_normal(outputs, draws if self._trains else None)
        action = torch.where(source == RANDOM, draws.float() * 2 - 1, action)
        self.state.copy_(state)
        self._action.copy_(action)
        novelty = self._ensemble.disagreement(state) if self._ensemble else 0 * action[:, 0]
        return torch.cat([action.clamp(-1, 1), novelty[:, None]], 1)
