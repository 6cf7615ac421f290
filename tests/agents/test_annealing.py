import pytest

from tdmpc_tui.agents.core import OBSERVATION, ObsSpec, Spec
from tdmpc_tui.agents.tdmpc.policy import DualPolicy
from tdmpc_tui.config.resolve import resolve

from ..tiny import SMALL_LEXA, SMALL_MUZERO
from .helpers import agent_of, feed


@pytest.mark.parametrize(
    ("preset", "small", "part"),
    [
        ("lexa/walker-state", SMALL_LEXA, "world"),
        ("muzero/cartpole-swingup", SMALL_MUZERO, "online"),
        ("cheetah-run", {}, "told"),
    ],
)
@pytest.mark.parametrize(("env_step", "pace"), [(50, 0.525), (99, 0.0595), (350, 0.525)])
def test_a_step_shrinks_over_each_period(preset, small, part, env_step, pace):
    moves = []
    for period in (0, 100):
        spec = Spec({OBSERVATION: ObsSpec((5,))}, 2)
        agent = agent_of(preset, small | {"agent.annealing": period}, spec)
        feed(agent, 10)
        weights = getattr(agent.model, part).master
        agent.env_step, before = env_step, weights.clone()
        agent.update()
        moves.append((weights - before).norm().item())
    assert moves[1] / moves[0] == pytest.approx(pace, rel=0.01)


@pytest.mark.parametrize(("mode", "pace"), [("train", 0.525), ("eval", 0.05)])
def test_an_extended_run_explores_again_and_is_still_evaluated_precisely(mode, pace):
    settings = {"agent.annealing": 100, "agent.noise.period": 10, "agent.noise.end": 0.2}
    agent = agent_of("cheetah-run", settings, Spec({OBSERVATION: ObsSpec((5,))}, 2))
    std, *_ = DualPolicy(agent.config, agent.model, mode, 1, seed=0)._scheduled(350)
    assert std == pytest.approx(0.2 * pace**0.5)


@pytest.mark.parametrize("preset", ["cheetah-run", "lexa/walker-state", "muzero/connect-four"])
def test_the_period_follows_the_budget(preset):
    assert resolve(preset, {"steps": "3M"}).agent.annealing == 3_000_000
