"""Every step of every agent: it never waits for a device, and its trace does what it does."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tdmpc_tui.agents.common.acceleration import compiled_steps
from tdmpc_tui.agents.common.state import rollback, tensors
from tdmpc_tui.agents.core import ObsSpec, Spec
from tdmpc_tui.training.compiler.tracing import trace

from .. import tiny
from .helpers import (
    PATHS,
    SMALL,
    SPEC,
    agent_of,
    feed,
    keyed,
    losses_of_one_update,
    random_step,
    scramble,
    small_agent,
    speed_up,
)

TDMPC = {f"agent.{key}": value for key, value in SMALL.items()} | {"agent.horizon": 2}
VECTOR, MIXED = SPEC.obs, {"camera": ObsSpec((1, 20, 24), "image"), "joints": ObsSpec((3,))}
CASES = {
    "paper": ("paper/fish-swim", TDMPC, SPEC),
    "wide": ("humanoid-walk", TDMPC, Spec(VECTOR, 2, can_terminate=True)),
    "pixels": ("pixels/cup-catch", TDMPC, Spec(keyed(ObsSpec((9, 24, 24), "image", 3)), 2)),
    "disagreement-keys": ("fish-swim", TDMPC | {"agent.bonus": "disagreement"}, Spec(MIXED, 2)),
    "introspective": ("fish-swim", TDMPC | {"agent.bonus": "introspective"}, SPEC),
    "dqn": (*tiny.DQN, Spec(VECTOR, 3, True)),
    "dqn-keys": (*tiny.DQN, Spec(MIXED, 3, True)),
    "reanalyse-keys": (*tiny.CARTPOLE, Spec(MIXED, 3, True)),
    "game": (*tiny.GAME, Spec(keyed(ObsSpec((8, 6, 7), "board", 2)), 7, True, two_players=True)),
    "sampled": (*tiny.SAMPLED, SPEC),
    "lexa-keys": (*tiny.POINT_MASS, Spec(MIXED, 2)),
    "lexa-state": (*tiny.WALKER, SPEC),
}
every_case = pytest.mark.parametrize("case", CASES)


class NoHostTensors(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        for tensor in tree_leaves((args, kwargs)):
            if isinstance(tensor, torch.Tensor) and tensor.ndim:
                assert tensor.is_meta, f"{function} was given a tensor on the host"
        return function(*args, **(kwargs or {}))


@every_case
def test_steps_never_read_a_value_or_touch_the_host(case):
    """A meta tensor has no values, so anything that would wait for a GPU raises."""
    agent = agent_of(*CASES[case], device=torch.device("meta"), dtype=torch.bfloat16)
    agent.replay.allocate()
    steps = compiled_steps(agent)
    with NoHostTensors():
        results = [step() for step in steps.values()]
    assert "learner.step" in steps
    assert all(result.is_meta for result in results if result is not None)


@every_case
def test_a_trace_made_before_any_data_does_what_the_step_does_later(case):
    eager, traced = agent_of(*CASES[case]), agent_of(*CASES[case])
    traced.replay.allocate()
    tree = tensors(traced)
    with rollback(traced):
        for step in compiled_steps(traced).values():
            graph, inputs, numbers = trace(step.function, tree)
            given = [*(tree[name] for name in inputs), torch.tensor(numbers)]
            step.run = lambda graph=graph, given=given: next(iter(graph(*given)), None)
    for agent in (eager, traced):
        scramble(agent)
        for agent.env_step in (0, 60_000):  # schedules move, and a trace must follow
            feed(agent, 8, ends=True)
            agent.update()
    ours, theirs = (each.state() | each.weights() for each in (traced, eager))
    # Under a softmax this bias has no gradient, so Adam moves it by rounding errors alone.
    for each in (ours, theirs):
        each.pop("world.weights.encoders.0.second.bias", None)
    torch.testing.assert_close(ours, theirs, rtol=1e-2, atol=2e-4)


def test_a_tensor_outside_the_tree_is_refused_and_not_frozen_into_the_trace():
    stray = torch.ones(3)
    with pytest.raises(ValueError, match="outside the state tree"):
        trace(lambda: stray * 2, {})


@pytest.mark.parametrize(("accelerator", "compiling"), PATHS[:2])
def test_noise_differs_at_each_call_and_old_decisions_keep_their_values(accelerator, compiling):
    agent = small_agent("fish-swim", **accelerator)
    scramble(agent)
    speed_up(agent, compiling)
    step = random_step(np.random.default_rng(0), True)
    first = agent.act(step).action
    kept = first.copy()
    assert not np.array_equal(agent.act(step).action, kept)
    assert np.array_equal(first, kept)


@pytest.mark.parametrize(("accelerator", "compiling"), PATHS[1:])
@every_case
def test_a_gpu_computes_what_eager_mode_does(case, accelerator, compiling):
    losses = []
    for asked in ({"device": torch.device("cuda")}, accelerator):
        agent = agent_of(*CASES[case], **asked)
        scramble(agent)
        speed_up(agent, compiling and asked is accelerator)
        feed(agent, 20)
        losses.append([losses_of_one_update(agent) for _ in range(3)])
    for eager, fast in zip(*losses, strict=True):
        assert fast == pytest.approx(eager, rel=0.02, abs=1e-3)
