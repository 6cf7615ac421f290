"""Acting: follow the episode in the world model, and let the explorer or the achiever choose."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ..common.acceleration import Routine
from ..common.noise import Noise
from ..common.replay import RingReplay
from ..common.samplers import UniformSampler
from ..common.state import copy_into
from ..core import OBSERVATION, Decision, Mode, State, Step
from .behaviour import truncated_normal
from .config import LEXAConfig
from .networks import Networks

EXPLORER, ACHIEVER, RANDOM = map(LEXAConfig.SOURCES.index, ("explorer", "achiever", "random"))


class AlternatingPolicy:
    """In training the achiever's goal is a random observation from the replay, kept all episode."""

    def __init__(
        self,
        config: LEXAConfig,
        networks: Networks,
        replay: RingReplay,
        env_step: Callable[[], int],
        mode: Mode,
        num_envs: int,
        seed: int,
    ) -> None:
        self._config, self._networks, self._replay = config, networks, replay
        self._env_step, self._trains = env_step, mode == "train"
        world, device, N = networks.world, networks.accelerator.device, num_envs
        self._noise = Noise(
            seed,
            device,
            normal={"state": (N, world.latent)},
            uniform={"goals": (2, N), "action": (N, world.action_size)},
        )
        self._obs, self._goal = self._views = networks.inputs.empty(2, N)
        self._state = torch.zeros(N, world.size, dtype=networks.accelerator.dtype, device=device)
        self._action = torch.zeros(N, world.action_size, device=device)
        self._flags = torch.zeros(2, N, 1, dtype=torch.long, device=device)  # continues, source
        self._episodes = np.arange(N) + 1  # so that half the environments explore at any time
        self.decide = Routine(
            networks.accelerator, self._decide, lambda: [self._state, self._action]
        )

    def __call__(self, step: Step) -> Decision:
        self._noise.redraw()
        self._episodes += step.first
        self._obs.copy_(torch.from_numpy(step.obs[OBSERVATION]))
        if not self._trains and step.goal is not None:
            self._goal.copy_(torch.from_numpy(step.goal[OBSERVATION]))
        elif self._trains and step.first.any() and self._replay.end:
            row, env, _ = UniformSampler(self._replay).sample(self._noise["goals"])
            starting = torch.from_numpy(step.first)
            self._goal[starting] = self._replay.observations(row, env)[starting]
        source = self._sources(step)
        self._flags.copy_(torch.from_numpy(np.array([~step.first, source])[..., None]))
        result = self.decide().cpu().numpy()
        return Decision(result[:, :-1], {Decision.SOURCE: source, "disagreement": result[:, -1]})

    def warm_up(self) -> None:
        self.decide.warm_up()

    def state(self) -> State:
        memory = {"goal": self._goal, "state": self._state, "action": self._action}
        return memory | {"episodes": torch.from_numpy(self._episodes)} | self._noise.state()

    def load_state(self, state: State) -> None:
        copy_into(self.state(), state)
        self._noise.load_state(state)

    def _sources(self, step: Step) -> np.ndarray:
        config, count = self._config, len(step.first)
        if self._trains and self._env_step() < config.seed_steps:
            return np.full(count, RANDOM)
        if config.actor != "both":
            return np.full(count, config.SOURCES.index(config.actor))
        if self._trains:
            return np.where(self._episodes % 2, ACHIEVER, EXPLORER)
        return np.full(count, EXPLORER if step.goal is None else ACHIEVER)

    @torch.no_grad()
    def _decide(self) -> Tensor:
        """[N, A + 1]: each action and the state's disagreement, together to need one transfer."""
        networks, world, (continues, source) = self._networks, self._networks.world, self._flags
        seen, goal = world.embed(networks.inputs(self._views.flatten(0, 1))).chunk(2)
        noise, draws = (self._noise["state"] * self._trains).to(seen.dtype), self._noise["action"]
        state, _ = world.observe(self._state, self._action, seen, continues, noise)
        exploring = networks.explorer.actor.network(state)
        achieving = networks.achiever.actor.network(torch.cat([state, goal], 1))
        outputs = torch.where(source == EXPLORER, exploring, achieving)
        action = truncated_normal(outputs, draws if self._trains else None)
        action = torch.where(source == RANDOM, draws.float() * 2 - 1, action)
        self._state.copy_(state)
        self._action.copy_(action)
        return torch.cat([action.clamp(-1, 1), networks.ensemble.disagreement(state)[:, None]], 1)
