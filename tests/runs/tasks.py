"""Quick runs, and tasks that go wrong on cue. Use one as `gym:tests.runs.tasks:ID`."""

import ctypes
import os
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box

import tdmpc_tui
from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.config.sweeps import Point
from tdmpc_tui.runs.sweep import plan_runs, prepare

from ..support import TINY

QUICK = {
    "steps": 80,
    "env": {"action_repeat": 1, "episode_limit": 0},
    "agent.seed_steps": 30,
    "agent.updates_per_decision": 0.1,
    "eval.every": 40,
    "checkpoint.every": 20,
    "log.every": 20,
}


def name(task):
    return f"gym:tests.runs.tasks:{task}-v0"


def train(task="Lottery", overrides=(), **options):
    """A whole run of 80 steps, in a fraction of a second."""
    settings = QUICK | dict(overrides)
    if "steps" in options:
        del settings["steps"]
    return tdmpc_tui.train(TINY, task=name(task), overrides=settings, **options)


def sweep(folder, seeds, steps, overrides=()):
    """Train a sweep's runs in this process, and return what it planned for each."""
    settings = QUICK | dict(overrides) | {"task": name("Lottery"), "steps": steps}
    points = [Point(resolve(str(TINY), settings | {"seed": seed}), "") for seed in seeds]
    members = plan_runs(points, folder)
    for run in prepare(members):
        tdmpc_tui.resume(run)
    return members


class At(tdmpc_tui.Callback):
    """Calls `action(event)` once, at the first episode to end at or after `env_step`."""

    def __init__(self, env_step, action):
        self.env_step, self.action = env_step, action

    def on_episode(self, event):
        if event.env_step >= self.env_step:
            self.env_step = float("inf")
            self.action(event)


class Lottery(gymnasium.Env):
    """Each episode draws its reward, so a score tells which episodes were played."""

    observation_space, action_space = Box(0, 1, (1,)), Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.prize, self.steps = self.np_random.random(1, np.float32), 0
        return self.prize, {}

    def step(self, action):
        self.steps += 1
        return self.prize, float(self.prize[0]), False, False, {}


class Scripted(Lottery):
    """Pays, and succeeds, as the environment variables PAY and SUCCESS say."""

    def step(self, action):
        info = {"success": os.environ["SUCCESS"] == "yes"}
        return self.prize, float(os.environ["PAY"]), False, False, info


class Broken(Lottery):
    def step(self, action):
        raise OSError("the port is closed")


class Flaky(Lottery):
    """Once a file named `fault` exists, the third step of an episode does what the file says."""

    def step(self, action):
        if self.steps == 2 and Path("fault").exists():
            fault = Path("fault").read_text()
            Path("faulted").touch()
            if fault == "oserror":
                raise OSError(5, "Input/output error", "/dev/ttyUSB0")
            if fault == "exit":
                sys.exit(0)
            if fault == "shape":
                return np.zeros(3, np.float32), 0.0, False, False, {}
            while fault == "sleep":
                time.sleep(0.05)
            if fault == "deadlock":  # in C, holding the interpreter's lock
                libc, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(128)
                libc.pthread_mutex_init(mutex, None)
                libc.pthread_mutex_lock(mutex)
                libc.pthread_mutex_lock(mutex)
        return super().step(action)


for _task in (Lottery, Scripted, Broken, Flaky):
    gymnasium.register(f"{_task.__name__}-v0", _task, max_episode_steps=5)
