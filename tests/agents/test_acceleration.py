"""The GPU path, guarded without a GPU, and on one where there is one."""

import logging
from operator import attrgetter

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tdmpc_tui.agents.core import OBSERVATION, ObsSpec, Spec

from .. import tiny
from .helpers import PATHS, SPEC, agent_of, assert_kept, feed, random_step, scramble, small_agent

PIXELS = Spec({OBSERVATION: ObsSpec((9, 48, 48), "image", 3)}, 2)
ENDING = Spec({OBSERVATION: ObsSpec((5,))}, 2, can_terminate=True)
VARIANTS = [
    pytest.param("paper/fish-swim", SPEC, id="paper"),
    pytest.param("humanoid-walk", ENDING, id="wide"),
    pytest.param("pixels/cartpole-swingup", PIXELS, id="pixels"),
]


@pytest.fixture(autouse=True)
def _forget_compiled_code():
    torch.compiler.reset()


class NoHostTensors(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        for tensor in tree_leaves((args, kwargs)):
            if isinstance(tensor, torch.Tensor) and tensor.ndim:
                assert tensor.is_meta, f"{function} was given a tensor on the host"
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize(("preset", "spec"), VARIANTS)
def test_routines_never_read_a_value_or_touch_the_host(preset, spec):
    """A meta tensor has no values, so anything that would wait for a GPU raises."""
    agent = small_agent(preset, spec=spec, device=torch.device("meta"), dtype=torch.bfloat16)
    policy = agent.policy("train", 2, seed=0)
    with NoHostTensors():
        results = [agent.absorb(), policy.decide(), *agent.learner.step().values()]
    assert all(result.is_meta for result in results)


DISCRETE, BOARD = (
    Spec({OBSERVATION: ObsSpec((5,))}, 3, True),
    Spec({OBSERVATION: ObsSpec((8, 6, 7), "board", 2)}, 7, True, two_players=True),
)
SEARCH = "learner.step policy.planner.root policy.planner.imagine"
BONUSES = "absorb learner.step bonus.source.step"


@pytest.mark.parametrize(
    ("preset", "overrides", "spec", "routines"),
    [
        ("fish-swim", {"agent.bonus": "disagreement"}, SPEC, BONUSES),
        ("fish-swim", {"agent.bonus": "introspective"}, SPEC, BONUSES),
        (*tiny.DQN, DISCRETE, "learner.draw learner.step bonus.step policy.scores"),
        (*tiny.CARTPOLE, DISCRETE, SEARCH),
        (*tiny.GAME, BOARD, SEARCH),
        (*tiny.SAMPLED, SPEC, SEARCH),
        (
            *tiny.POINT_MASS,
            Spec({OBSERVATION: ObsSpec((3, 32, 32), "image", 1)}, 2),
            "learner.step policy.decide",
        ),
        (*tiny.WALKER, SPEC, "learner.step policy.decide"),
    ],
)
def test_nor_do_those_of_the_other_agents_and_bonuses(preset, overrides, spec, routines):
    agent = agent_of(preset, overrides, spec, device=torch.device("meta"), dtype=torch.bfloat16)
    agent.policy = agent.policy("train", 2, seed=0)
    with NoHostTensors():
        results = tree_leaves([attrgetter(name)(agent)() for name in routines.split()])
    assert all(result.is_meta for result in results if result is not None)


@pytest.mark.parametrize(("preset", "spec"), VARIANTS[:2])
def test_each_function_is_one_graph_and_schedules_never_recompile(preset, spec):
    graphs = []

    def counting(graph, inputs):
        graphs.append(graph)
        return graph.forward

    agent = small_agent(preset, {"horizon": 2}, spec, compile=True, backend=counting)
    policy, rng = agent.policy("train", 2, seed=0), np.random.default_rng(0)
    agent.warm_up()
    policy.warm_up()
    assert len(graphs) == 4  # two losses, the policy's plans and one refit
    feed(agent, 10, spec)
    for agent.env_step in (0, 10_000, 60_000, 1_000_000):
        policy(random_step(rng))
        agent.update()
    assert len(graphs) == 4
    assert_kept(agent, {"compile": True})


def test_when_compiling_fails_it_says_so_once_and_no_update_is_applied_twice(caplog):
    calls = []

    def failing_late(graph, inputs):
        calls.append(graph)
        if len(calls) > 1:  # by when the model has had its step, and the policy has not
            raise RuntimeError("no C compiler")
        return graph.forward

    agents = [small_agent("fish-swim", compile=c, backend=failing_late) for c in (True, False)]
    with caplog.at_level(logging.WARNING):
        for agent in agents:
            feed(agent, 10)
            agent.update()
            agent.policy("train", 2, seed=0)(random_step(np.random.default_rng(0)))
    assert sum("Compiling failed" in line.message for line in caplog.records) == 1
    torch.testing.assert_close(agents[0].weights(), agents[1].weights(), rtol=0, atol=0)
    torch.testing.assert_close(agents[0].state(), agents[1].state(), rtol=0, atol=0)


@pytest.mark.parametrize("accelerator", PATHS[:2])
def test_noise_differs_from_call_to_call_and_old_decisions_keep_their_values(accelerator):
    agent = small_agent("fish-swim", **accelerator)
    scramble(agent)
    policy, step = agent.policy("train", 2, seed=0), random_step(np.random.default_rng(0), True)
    first = policy(step).action
    kept = first.copy()
    assert not np.array_equal(policy(step).action, kept)
    assert np.array_equal(first, kept)
    assert_kept(agent, accelerator)


@pytest.mark.cuda
@pytest.mark.parametrize(("preset", "spec"), VARIANTS)
def test_graphs_compute_what_eager_mode_does(preset, spec):
    agents = [
        small_agent(preset, spec=spec, device=torch.device("cuda"), graphs=graphs)
        for graphs in (True, False)
    ]
    losses = []
    for agent in agents:
        scramble(agent)
        agent.warm_up()
        feed(agent, 20, spec)
        losses.append([{tag: x.item() for tag, x in agent.update().items()} for _ in range(3)])
    for graphed, eager in zip(*losses, strict=True):
        assert graphed == pytest.approx(eager, rel=0.02, abs=1e-3)
    assert_kept(agents[0], {"graphs": True})
