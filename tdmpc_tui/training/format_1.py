"""Migrating the tensors of run format 1. A file's own names tell its kind and its agent."""

import re
from collections.abc import Callable

import torch

from ..agents.common.state import join, part
from ..agents.core import State

# Each pattern is tried at the start of every name, in order. With None, the tensor is derived now.
Renames = list[tuple[str, str | None]]

_TOLD: Renames = [
    (r"(.*)encoder\.layers\.0\.layers\.", r"\1features.by_key.0.layers."),
]
_Q_NETWORK: Renames = [(r"(.*)encoder\.layers\.", r"\1encoder.by_key.0.layers.")]
_LEARNED_REWARD: Renames = [
    (r"(learner\.bonus(?:\.source)?)\.network\.adam\.", r"\1.adam."),
    (r"(learner\.bonus\.source)\.network\.", r"\1.model."),
    (r"learner\.bonus(\.source)?\.(loss$|network\.)", None),
]


def migrate(state: State) -> State:
    if "age" in state:
        return _rows(state)
    if "agent.decisions" not in state:
        return _weights(state)
    agent = part(state, "agent") | join(policy=part(state, "policy"))
    rest = {name: x for name, x in state.items() if not name.startswith(("agent.", "policy."))}
    rest = _renamed(rest, [(r"decision\.shares", "decision.action_weights")])
    return rest | join(agent=_agent(agent))


def _rows(rows: State) -> State:
    if "bonus" in rows and not rows["action"].is_floating_point():  # DQN's, which had no masks
        rows["illegal"] = torch.zeros_like(rows["terminal"])[..., None]
    return _renamed(rows, [("obs", "obs.observation"), ("shares", "action_weights")])


def _weights(weights: State) -> State:
    renames: Renames = [(r"normalizer\.", "normalizer.keys.observation.")]
    if part(weights, "actor"):
        renames += [(r"model\.", "told.weights."), (r"actor\.", "actor.weights.")]
        return _told(_renamed(weights, renames))
    renames += [
        (r"model\.", "online.weights."),
        (r"world\.(encoder|decoder)\.", r"world.\1s.0."),
        (r"(q|reward|world|explorer|achiever)\.", r"\1.weights."),
    ]
    return _renamed(weights, renames + _Q_NETWORK * bool(part(weights, "q")))


def _told(state: State) -> State:
    """An image's convolutions were the first layer of the encoder, and now come before it."""
    moved = _renamed(state, _TOLD)
    if moved.keys() == state.keys():
        return state
    lowered = re.compile(r"(?<=\bencoder\.layers\.)\d+")
    return {lowered.sub(lambda index: str(int(index[0]) - 1), name): x for name, x in moved.items()}


def _agent(state: State) -> State:
    markers: dict[str, Callable[[State], State]] = {
        "bonus_sums": _tdmpc,
        "tally.sums": _dqn,
        "policy.calls": _muzero,
        "policy.episodes": _lexa,
    }
    state = next(convert for name, convert in markers.items() if name in state)(state)
    # Losses are summed afresh, and Adam keeps its bias corrections in place of its count.
    state["learner.losses.sums"] = torch.zeros(0, 2)
    for name in [name for name in state if name.endswith("adam.steps")]:
        steps, owner = state.pop(name).double(), name.removesuffix("steps")
        state[f"{owner}mean_bias"] = (1 - 0.9**steps).float()
        state[f"{owner}square_bias"] = (1 - 0.999**steps).float()
    renames: Renames = [
        ("decisions", "replay.decisions"),
        (r"policy\.(draws|calls)", "policy.noise.count"),
        (r"(sums|tally)\.sums", "episode.sums"),
    ]
    return _renamed(state, renames)


def _tdmpc(state: State) -> State:
    choices, bonuses = state.pop("choices").double(), state.pop("bonus_sums").double()
    state["episode.sums"] = torch.stack([choices.sum(1), bonuses, *choices.T[:2]])
    state["learner.noise.count"] = state["learner.updates"].clone()
    state["learner.has_ended"] = torch.zeros(())
    renames: Renames = [
        ("obs$", None),
        (r"learner\.updates", "learner.steps"),
        (r"learner\.adam\.(\w+)\.", r"learner.\1_adam."),
        (r"learner\.target\.", "learner.target.weights."),
        (r"mean_bonus\.count", "learner.bonus.count"),
        (r"mean_bonus\.value", "learner.bonus.size"),
        (r"bonus\.draws", "bonus.noise.count"),
        (r"bonus\.weights\.", "bonus.ensemble.members.weights."),
        (r"bonus\.adam\.", "bonus.ensemble.adam."),
        (r"bonus\.", "learner.bonus.source."),
    ]
    return _bonus(_told(_renamed(state, renames)), "learner.bonus.source")


def _dqn(state: State) -> State:
    state["learner.updates"], state["learner.noise.count"] = state.pop("learner.counts").unbind()
    state["learner.next"] = state["learner.updates"][None] % len(state["learner.drawn.taken"])
    renames: Renames = [
        (r"learner\.target\.", "learner.target.weights."),
        (r"learner\.drawn\.inputs", "learner.inputs.observation"),
        (r"learner\.drawn\.taken", "learner.taken"),
        (r"learner\.drawn\.target", "learner.td_targets"),
        (r"tally\.(recent|totals)", r"\1"),
        (r"bonus\.", "learner.bonus."),
    ]
    return _bonus(_renamed(state, renames + _Q_NETWORK), "learner.bonus")


def _bonus(state: State, owner: str) -> State:
    if (counts := state.pop(f"{owner}.counts", None)) is not None:
        state[f"{owner}.calls"], state[f"{owner}.noise.count"] = counts.unbind()
    if f"{owner}.noise.count" in state:
        state[f"{owner}.losses.sums"] = torch.zeros(0, 2)
    return _renamed(state, _LEARNED_REWARD)


def _muzero(state: State) -> State:
    renames: Renames = [
        (r"learner\.updates", "learner.noise.count"),
        (r"learner\.fixed\.target\.", "learner.target.weights."),
        (r"learner\.fixed\.", "learner."),
    ]
    return _renamed(state, renames)


def _lexa(state: State) -> State:
    state["goal_noise.count"] = torch.tensor(0)
    renames: Renames = [
        (r"learner\.updates", "learner.noise.count"),
        (r"(learner\.(?:explorer|achiever))\.adam\.", r"\1.actor_adam."),
        (r"(learner\.\w+)\.critic\.adam\.", r"\1.critic_adam."),
        (r"(learner\.\w+)\.target\.", r"\1.target.weights."),
        (r"learner\.ensemble\.weights\.", "learner.ensemble.members.weights."),
        (r"learner\.distance\.weights\.", "learner.distance.online.weights."),
        (r"policy\.goal", "policy.goal.observation"),
    ]
    return _renamed(state, renames)


def _renamed(state: State, renames: Renames) -> State:
    for pattern, replacement in renames:
        start = re.compile(f"^{pattern}")
        if replacement is None:
            state = {name: x for name, x in state.items() if not start.match(name)}
        else:
            state = {start.sub(replacement, name): x for name, x in state.items()}
    return state
