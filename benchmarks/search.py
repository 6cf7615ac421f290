"""Simulations a second beside mctx, with networks of the same size, on one core.

Each search starts from observations and ends in actions on the host. mctx's is one jitted
function. The two take turns, in five rounds after one that compiles.
"""

import os

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # before XLA counts its threads

import argparse
from functools import partial
from statistics import median

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import torch

from tdmpc_tui.agents.common.acceleration import Accelerator
from tdmpc_tui.agents.core import OBSERVATION, ObsSpec, Spec
from tdmpc_tui.agents.muzero.config import MuZeroConfig
from tdmpc_tui.agents.muzero.model import MuZeroModel
from tdmpc_tui.agents.muzero.planner import Planner
from tdmpc_tui.agents.muzero.support import signed_parabolic
from tdmpc_tui.training.timing import seconds_per_call

from . import ledger

SPEC, SIMULATIONS, ROUNDS = Spec({OBSERVATION: ObsSpec((16,))}, 7, discrete=True), 50, 5


def their_search(config: MuZeroConfig, model: MuZeroModel, obs: np.ndarray):
    """Our networks, weight for weight, in JAX."""
    weights = {name: jnp.asarray(x.numpy()) for name, x in model.online.weights.items()}
    latent, bins = config.model.latent, jnp.arange(-config.model.support, config.model.support + 1)

    def mlp(weights, name, x):
        for layer in range(config.model.depth + 1):
            x = (
                x @ weights[f"{name}.layers.{layer}.weight"]
                + weights[f"{name}.layers.{layer}.bias"]
            )
            x = jax.nn.relu(x) if layer < config.model.depth else x
        return x

    def scalar(logits):
        return signed_parabolic(jax.nn.softmax(logits) @ bins)

    def predict(weights, state):
        value, logits = jnp.split(mlp(weights, "prediction", state), [len(bins)], 1)
        return {"value": scalar(value), "prior_logits": logits}

    def expand(weights, key, action, state):
        both = jnp.concatenate([state, weights["embedding.rows"][action]], 1)
        change, reward = jnp.split(mlp(weights, "dynamics.both", both), [latent], 1)
        state, discount = jax.nn.standardize(state + change), jnp.full(len(state), config.discount)
        found = predict(weights, state) | {"reward": scalar(reward), "discount": discount}
        return mctx.RecurrentFnOutput(**found), state

    @jax.jit
    def search(weights, key, obs):
        state = jax.nn.standardize(mlp(weights, "representation.layers.0", obs))
        root = mctx.RootFnOutput(embedding=state, **predict(weights, state))
        policy = mctx.muzero_policy if config.search.kind == "puct" else mctx.gumbel_muzero_policy
        found = policy(weights, key, root, expand, SIMULATIONS)
        return found.action, found.action_weights

    key = jax.random.key(0)
    return lambda: jax.block_until_ready(search(weights, key, obs))


def compare(kind: str, games: int, seconds: float) -> dict:
    config = MuZeroConfig(search={"kind": kind, "simulations": SIMULATIONS})
    model, rng = MuZeroModel(config, SPEC, 0, Accelerator()), np.random.default_rng(0)
    model.online.master += 0.05 * torch.randn_like(model.online.master)  # no flat heads
    obs = rng.normal(size=(games, *SPEC.obs[OBSERVATION].shape)).astype(np.float32)
    legal, planner = (
        np.ones((games, SPEC.action_size), bool),
        Planner(config.search, model, games),
    )
    searches = (
        partial(planner, {OBSERVATION: obs}, legal, rng, True),
        their_search(config, model, obs),
    )
    times = [
        [seconds_per_call(x, torch.device("cpu"), seconds) for x in searches]
        for _ in range(1 + ROUNDS)
    ]
    ours, theirs = (
        round(games * SIMULATIONS / median(column)) for column in zip(*times[1:], strict=True)
    )
    ratios = [round(slow / fast, 2) for fast, slow in times[1:]]
    rates = {"search": kind, "batch": games, "ours": ours, "mctx": theirs}
    return rates | {"ratio": median(ratios), "lowest": min(ratios), "highest": max(ratios)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each round")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    for kind in ("puct", "gumbel"):
        for games in (16, 256):
            ledger.append("search", [compare(kind, games, parser.parse_args().seconds)])
