"""Gymnasium tasks with known answers, and some that misbehave. Use as `gym:tests.toys:ID`."""

import os

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete


class Toy(gymnasium.Env):
    observation_space = Box(-np.inf, np.inf, (1,))
    action_space = Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1)
        return self.observe(), {}

    def observe(self):
        return np.array([self.x], np.float32)


class Homing(Toy):
    """Steer to the origin. The actuator's range is lopsided, and the observation a Dict."""

    observation_space = Dict({"x": Box(-np.inf, np.inf, (1,)), "spare": Box(0, 1, (2,))})
    action_space = Box(2, 6, (1,))

    def observe(self):
        return {"x": super().observe(), "spare": np.ones(2, np.float32)}

    def step(self, action):
        assert self.action_space.contains(action)
        self.x = np.clip(self.x + (action[0] - 4) / 4, -1, 1)
        return self.observe(), 1 - abs(self.x), False, False, {}


class Constant(Toy):
    """Pays 1 whatever is done. With `ends`, that is also a real ending."""

    def __init__(self, ends=False):
        self.ends = ends

    def step(self, action):
        return self.observe(), 1.0, self.ends, False, {}


class Cliff(Toy):
    """A positive action pays 2 and ends the episode. Any other pays 1 and lets it go on."""

    def step(self, action):
        jumped = bool(action[0] > 0)
        return self.observe(), 1.0 + jumped, jumped, False, {}


class Corridor(Toy):
    """The end is four steps to the right, and pays `pay`."""

    action_space = Discrete(2)

    def __init__(self, pay=1.0):
        self.pay = pay

    def reset(self, **options):
        super().reset(**options)
        self.x = 0
        return self.observe(), {}

    def step(self, action):
        self.x = max(0, self.x + 2 * action - 1)
        return self.observe(), self.pay * (self.x == 4), self.x == 4, False, {}


class Signs(Toy):
    """Pays 1 for saying whether the observation is positive."""

    action_space = Discrete(2)

    def step(self, action):
        right, self.x = action == (self.x > 0), self.np_random.uniform(-1, 1)
        return self.observe(), float(right), False, False, {}


class Faulty(Toy):
    """Fails in a share of its steps or resets, or pays `reward` after `after` steps in all."""

    def __init__(self, steps=0.0, resets=0.0, reward=1.0, after=0):
        self.odds, self.reward, self.after = {"step": steps, "reset": resets}, reward, after

    def reset(self, **options):
        result = super().reset(**options)
        self.risk("reset")
        return result

    def step(self, action):
        self.risk("step")
        self.after -= 1
        return self.observe(), self.reward if self.after < 0 else 1.0, False, False, {}

    def risk(self, where):
        if self.np_random.random() < self.odds[where]:
            raise FloatingPointError(f"unstable {where}")


class Unseeded(Constant):
    def observe(self):
        return np.array([os.urandom(1)[0]], np.float32)


for _toy in (Homing, Constant, Cliff, Corridor, Signs, Faulty, Unseeded):
    gymnasium.register(f"{_toy.__name__}-v0", _toy, max_episode_steps=10)
