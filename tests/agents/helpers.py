"""Small agents fed with made-up experience."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest
import torch

from tdmpc_tui.agents.common.acceleration import Accelerator
from tdmpc_tui.agents.common.agent import Setup
from tdmpc_tui.agents.core import OBSERVATION, ObsSpec, Spec, Step
from tdmpc_tui.agents.registry import agent_class
from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.training.compiler import warm_up
from tdmpc_tui.training.loop import train_until
from tdmpc_tui.training.trainer import Trainer

SPEC = Spec({OBSERVATION: ObsSpec((5,))}, 2)
SMALL = {
    "model": {"latent": 8, "encoder_width": 16, "width": 32},
    "planner": {"samples": 24, "policy_samples": 4, "elites": 6, "iterations": 2},
    "batch_size": 16,
    "seed_steps": 0,
    "replay.capacity": 400,
}

# Each way in which a step can run: Accelerator arguments, and whether it is compiled.
CUDA = {"device": torch.device("cuda"), "graphs": True}
PATHS = [
    pytest.param({}, False, id="cpu"),
    pytest.param(CUDA, False, id="cuda", marks=pytest.mark.cuda),
    pytest.param(CUDA, True, id="cuda-compiled", marks=pytest.mark.cuda),
]


def small_agent(preset, settings=None, spec=SPEC, num_envs=2, **accelerator):
    overrides = {f"agent.{key}": value for key, value in (SMALL | (settings or {})).items()}
    return agent_of(preset, overrides, spec, num_envs, **accelerator)


def agent_of(preset, overrides, spec, num_envs=2, **accelerator):
    anywhere = {"task": "gym:Any-v0"} if preset.startswith("recipes/") else {}
    config = resolve(preset, anywhere | overrides).agent
    kind, accelerator = agent_class(config), Accelerator(**accelerator)
    return kind(config, kind.MODEL(config, spec, 0, accelerator), Setup(num_envs, 0, 10**6))


def policy_of(agent, mode, num_envs, seed):
    return agent.POLICY(agent.config, agent.model, mode, num_envs, seed)


def keyed(x):
    return {OBSERVATION: x}


def losses_of_one_update(agent):
    agent.reset_metrics()
    agent.update()
    return {tag[5:]: value for tag, value in agent.metrics().items() if tag.startswith("loss/")}


@contextlib.contextmanager
def trained(preset, steps, overrides):
    config = resolve(preset, {"steps": max(1, steps), "runtime.device": "cpu"} | overrides)
    with contextlib.closing(Trainer(config)) as trainer:
        train_until(trainer, steps)
        yield trainer


def scramble(agent):
    """Untrained heads are zero, which would make every plan score the same."""
    generator = torch.Generator().manual_seed(1)
    weights = {name: value.cpu() for name, value in agent.weights().items()}
    for name in weights:
        if not name.startswith("normalizer"):
            weights[name] = weights[name] + 0.1 * torch.randn(
                weights[name].shape, generator=generator
            )
    agent.load_weights(weights)


def random_step(rng, first=False, spec=SPEC, num_envs=2):
    obs = {}
    for key, x in spec.obs.items():
        shape = (num_envs, *x.shape)
        values = rng.integers(256, size=shape) if x.kind == "image" else rng.normal(size=shape)
        obs[key] = values.astype(x.dtype)
    reward = rng.uniform(size=num_envs).astype(np.float32) * (not first)
    no = np.zeros(num_envs, bool)
    return Step(obs, reward, no | first, no, no)


def feed(agent, rows, ends=False):
    """One episode of made-up steps, with the agent's own decisions."""
    rng, spec, num_envs = np.random.default_rng(0), agent.model.spec, agent.replay.num_envs
    step = random_step(rng, True, spec, num_envs)
    agent.observe(step, None)
    for row in range(rows):
        decision, step = agent.act(step), random_step(rng, False, spec, num_envs)
        agent.observe(replace(step, last=step.last | (ends and row == rows - 1)), decision)


def speed_up(agent, compiling):
    """A fallback to eager mode would pass a test's other checks too."""
    graphs = agent.model.accelerator.graphs
    assert warm_up(agent, compiling) == compiling
    assert agent.model.accelerator.graphs == graphs
