"""MuZero's targets and losses, and that it learns."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tdmpc_tui.agents.common.networks import seeded
from tdmpc_tui.agents.common.samplers import Starts
from tdmpc_tui.agents.core import OBSERVATION, ObsSpec, Spec, Step
from tdmpc_tui.agents.muzero import fused
from tdmpc_tui.agents.muzero.config import ModelConfig
from tdmpc_tui.agents.muzero.support import Support, signed_hyperbolic, signed_parabolic
from tdmpc_tui.agents.muzero.towers import Head

from ..support import DEVICES
from ..tiny import SMALL_MUZERO
from .helpers import agent_of, policy_of, random_step, scramble, trained

CPU = torch.device("cpu")
QUICK = {
    "agent": {"seed_steps": 100, "unroll": 2, "lookahead": 1, "discount": 0.8, "batch_size": 32},
    "agent.model": {"latent": 8, "width": 32, "depth": 1, "support": 5},
    "agent.search.simulations": 6,
    "agent.reanalyse.target_every": 10,
    "agent.learning_rate": 5e-3,
}


def test_squashing():
    found = signed_hyperbolic(torch.tensor([1.0, 3, -8, 100]))
    assert found.tolist() == pytest.approx([0.415214, 1.003, -2.008, 9.149876], abs=1e-5)


@given(st.floats(-400, 400))
def test_the_best_distribution_for_a_value_decodes_to_it(value):
    support, logits = Support(20, True, CPU), torch.zeros(41, requires_grad=True)
    support.cross_entropy(logits, torch.tensor(value)).backward()
    shares = (1 / 41 - logits.grad).clamp(min=1e-30)
    assert (shares > 1e-6).sum() <= 2
    assert support.decode(shares.log()).item() == pytest.approx(value, abs=0.01)
    assert signed_parabolic(signed_hyperbolic(torch.tensor([value])).numpy()) == pytest.approx(
        value, abs=0.01
    )


def batch_from(rewards, terminal, two_players, **settings):
    """The slice that starts at the beginning of one episode, in which every search found 100."""
    spec = Spec({OBSERVATION: ObsSpec((1,))}, 2, discrete=True, two_players=two_players)
    sizes = {"agent": {"unroll": 6, "batch_size": 1, **settings}}
    agent = agent_of("recipes/muzero-game", SMALL_MUZERO | {"agent.unroll": 6} | sizes, spec, 1)
    made = {"action": [1], "candidates": [[0, 1]], "action_weights": [[0.25, 0.75]], "value": [100]}
    for index, reward in enumerate([0, *rewards, 0, 7]):  # and the next episode begins
        first, last = np.array([index in (0, len(rewards) + 1)]), np.array([index == len(rewards)])
        step = Step(
            {OBSERVATION: np.float32([[index]])}, np.float32([reward]), first, last, last & terminal
        )
        agent.replay.add(step, **{name: np.array(x) for name, x in made.items()})
    zero = torch.zeros(1, dtype=torch.long)
    return agent.learner.batch(
        Starts(zero, zero, torch.ones(1)), agent.learner.noise["padding"], None
    )


def test_a_won_game_alternates_in_value_and_then_absorbs():
    batch = batch_from([0, 0, 0, 0, 1], True, two_players=True, lookahead=9)
    assert batch.value[:, 0].tolist() == [1, -1, 1, -1, 1, 0, 0]
    assert batch.reward[:, 0].tolist() == [0, 0, 0, 0, 1, 0]
    assert batch.has_value.all()
    assert batch.has_reward.all()
    assert batch.action_weights.sum(-1)[:, 0].tolist() == [1, 1, 1, 1, 1, 0, 0]


def test_a_time_limit_bootstraps_and_nothing_is_learned_past_it():
    batch = batch_from([1, 2, 4, 8], False, two_players=False, lookahead=2, discount=0.5)
    assert batch.value[:4, 0].tolist() == [1 + 1 + 25, 2 + 2 + 25, 4 + 50, 100]
    assert batch.has_value[:, 0].tolist() == [True] * 4 + [False] * 3
    assert batch.has_reward[:, 0].tolist() == [True] * 4 + [False] * 2


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["gumbel", "puct"])
def test_it_learns_a_corridor_and_its_values(kind, device):
    settings = {"task": "gym:tests.toys:Corridor-v0", "agent.search.kind": kind}
    with trained("muzero/cartpole", 700, QUICK | settings | {"runtime.device": device}) as trainer:
        played = []
        decisions = list(trainer.evaluator().play(1, 0, 1, played))
        assert (played[0].total, played[0].length) == (1, 4)
        found = [decision.extras["q"][0, 1] for decision in decisions]
        assert found == pytest.approx([0.512, 0.64, 0.8, 1], abs=0.15)


def test_with_sampled_actions_it_learns_to_steer_home():
    """The best return is 9.9 on average, and random actions get about 4.6."""
    settings = {"task": "gym:tests.toys:Homing-v0", "agent.search.min_range": 0.1}
    with trained("muzero/cartpole-swingup", 500, QUICK | settings) as trainer:
        assert trainer.evaluator().evaluate(10, seed=5).mean > 8.5


def test_self_play_solves_a_small_nim():
    """The first mover wins with best play, so against a perfect player half the games are won."""
    game = {"task": "spiel:nim", "env.kwargs.pile_sizes": "1;2;2", "env.num_envs": 32}
    settings = {"agent.model.latent": 16, "agent.model.width": 32, "eval.opponent": "perfect"}
    settings |= {"agent.seed_steps": 500, "agent.updates_per_decision": 0.1, "agent.batch_size": 32}
    with trained("muzero/tic-tac-toe", 5000, game | settings) as trainer:
        assert trainer.evaluator().evaluate(20, seed=0).figures["win_rate"] == 0.5


@pytest.mark.parametrize("discrete", [True, False])
def test_the_fused_step_searches_as_the_torch_model_does(discrete, monkeypatch):
    agent = agent_of("muzero/cartpole", {}, Spec({OBSERVATION: ObsSpec((5,))}, 3, discrete))
    scramble(agent)
    step, found = random_step(np.random.default_rng(0), True, num_envs=5), []
    for fast in (True, False):
        assert fused.suits(agent.model.networks) == fast
        found.append(policy_of(agent, "eval", 5, seed=0)(step, 0).extras)
        monkeypatch.setattr(fused, "MAX_WIDTH", 0)
    assert found[0]["visits"].tolist() == found[1]["visits"].tolist()
    assert found[0]["q"] == pytest.approx(found[1]["q"], abs=1e-3)
    assert found[0]["q"].std() > 0.1


@pytest.mark.parametrize(("least", "visits"), [(0, 16), (8, 16), (40, 40)])
def test_only_an_evaluation_searches_for_longer(least, visits):
    spec = Spec({OBSERVATION: ObsSpec((5,))}, 3, discrete=True)
    agent = agent_of("muzero/cartpole", {"agent.search.eval_simulations": least}, spec)
    decision = policy_of(agent, "eval", 2, seed=0)(random_step(np.random.default_rng(0), True), 0)
    assert decision.extras["visits"].sum(1).tolist() == [visits] * 2
    assert agent.policy.planner._config.simulations == 16


@pytest.mark.parametrize(("head", "is_same"), [("mean", True), ("cells", False)])
def test_a_mean_head_counts_the_cells_wherever_they_are(head, is_same):
    with seeded(0):
        network, planes = Head(ModelConfig(head=head), (3, 3, 4), 2), torch.randn(5, 3, 3, 4)
        for parameter in network.parameters():
            torch.nn.init.normal_(parameter)
    assert network(planes).allclose(network(planes.flip(1)), rtol=1e-3) == is_same


@pytest.mark.parametrize("weight", [1.0, 0.5])
def test_where_values_say_nothing_the_policy_target_is_the_tempered_prior(weight):
    spec = Spec({OBSERVATION: ObsSpec((5,))}, 3, discrete=True)
    settings = {"agent.search": {"prior_weight": weight, "min_range": 1.0}}
    agent, logits = agent_of("muzero/cartpole", settings, spec), torch.tensor([4.0, 2, 0])
    agent.model.networks.prediction.layers[-1].bias.detach()[-3:] = logits
    decision = policy_of(agent, "eval", 2, seed=0)(random_step(np.random.default_rng(0), True), 0)
    expected = (weight * logits).softmax(0).tolist()
    assert decision.extras["action_weights"][0] == pytest.approx(expected, abs=1e-3)
