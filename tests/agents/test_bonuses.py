"""The learned reward and the ensemble, against answers that can be worked out by hand."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tdmpc_tui.agents.bonuses import introspective
from tdmpc_tui.agents.bonuses.config import DEFAULT_WEIGHTS, EnsembleSettings, IntrospectiveSettings
from tdmpc_tui.agents.bonuses.disagreement import Ensemble, spread
from tdmpc_tui.agents.bonuses.episodes import Episodes, successes
from tdmpc_tui.agents.common.acceleration import Accelerator
from tdmpc_tui.agents.common.replay import ReplayBuffer
from tdmpc_tui.agents.core import OBSERVATION, ObsSpec, Spec, Step
from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.errors import InputError

from .helpers import feed, keyed, small_agent

CPU = torch.device("cpu")
SPEC = Spec({OBSERVATION: ObsSpec((1,))}, 2, discrete=True)


def play(replay, observer, places, action, reward):
    """One episode through `places`, always with one action, and paid at its end."""
    for index, place in enumerate(places):
        first, last = np.array([index == 0]), np.array([index == len(places) - 1])
        step = Step(
            {OBSERVATION: np.float32([[place]])}, np.float32(reward * last), first, last, last
        )
        replay.add(step, action=np.array([action]))
        observer.observe(step)


def learned(spec=SPEC, **settings):
    replay = ReplayBuffer(spec, 1, 100, {"action": ((), torch.long)}, CPU)
    settings = IntrospectiveSettings(success="positive", every=1, **settings)
    model = introspective.RewardModel(settings, spec, 1, 0, Accelerator())
    return replay, introspective.LearnedReward(model, lambda obs: obs[OBSERVATION], replay, 0.5, 0)


@pytest.mark.parametrize(("loss", "each"), [("step", 0.75), ("episode", 0.75 / 4)])
def test_each_reading_of_the_loss_reaches_its_optimum(loss, each):
    """It is 1 - lambda / 2: for each step, or for an episode's sum."""
    replay, reward = learned(loss=loss, steps=8, width=16, learning_rate=3e-3)
    play(replay, reward, [1.0] * 5, action=0, reward=1)
    play(replay, reward, [-1.0] * 5, action=1, reward=0)
    for _ in range(400):
        reward.update()
    found = reward.model(torch.tensor([[1.0], [-1.0]]), torch.tensor([0, 1]))
    assert found.tolist() == pytest.approx([each, -each], rel=0.03)


def test_the_linear_reward_points_from_failures_to_successes_once_there_are_both():
    replay, reward = learned(model="linear")
    places = torch.tensor([[0.0], [1.0]])
    play(replay, reward, [2.0, 2.0, 9.0], action=0, reward=1)
    assert not reward.model.by_action(places).any()
    play(replay, reward, [1.0, 9.0], action=1, reward=0)
    # Discounted by a half, the sums of (place, first action, second) are (3, 1.5, 0), (1, 0, 1).
    expected = torch.tensor([[1.5, -1], [3.5, 1]]) / torch.tensor([2, 1.5, -1]).norm()
    torch.testing.assert_close(reward.model.by_action(places), expected)


@pytest.mark.parametrize(
    ("rule", "returns", "expected"),
    [
        ("positive", [-1, 0, 2], [0, 0, 1]),
        ("terminal", [5, 5, 5], [1, 0, 1]),
        ("survival", [5, 5, 5], [0, 1, 0]),
        ("quantile", [10, 30, 20], [0, 1, 0]),
        ("quantile", [0, 0, 0], [0, 0, 0]),
        ("quantile", [3, 500, 500], [0, 1, 1]),
    ],
)
def test_success_rules(rule, returns, expected):
    found = successes(
        IntrospectiveSettings(success=rule), np.array(returns), np.array([1, 0, 1]) > 0
    )
    assert found.tolist() == expected


@given(st.lists(st.integers(1, 12), min_size=1, max_size=12))
def test_only_whole_episodes_that_the_replay_still_holds_are_learned_from(lengths):
    replay = ReplayBuffer(SPEC, 1, 20, {"action": ((), torch.long)}, CPU)
    episodes = Episodes(IntrospectiveSettings(success="positive", steps=5), replay)
    for number, length in enumerate(lengths):
        play(replay, episodes, [number] * length + [-1], number % 2, reward=number % 2)
    held = sum(np.cumsum([length + 1 for length in reversed(lengths)]) <= replay.rows)
    numbers = torch.arange(len(lengths))[-held:]
    batch = episodes.all()
    assert batch.obs[OBSERVATION].view(5, -1).tolist() == [numbers.tolist()] * 5
    assert batch.action.view(5, -1).tolist() == [(numbers % 2).tolist()] * 5
    assert batch.label.tolist() == (numbers % 2 * 2 - 1).tolist()
    assert batch.weight.sum(0).tolist() == pytest.approx(lengths[-held:])


def test_both_measures_of_disagreement():
    predictions = torch.tensor([[[0.0, 1.0]], [[2.0, 7.0]]])  # deviations of 1 and 3
    assert spread(predictions, "variance").item() == pytest.approx(5)
    assert spread(predictions, "log-deviation").item() == pytest.approx(np.log(2))


def test_an_ensemble_agrees_where_it_has_data_even_if_that_is_noisy():
    ensemble = Ensemble(EnsembleSettings(width=32), 1, 1, 0, Accelerator())
    generator = torch.Generator().manual_seed(0)
    for _ in range(200):
        x, noise = torch.randn(2, 64, 1, generator=generator)
        ensemble.fit(x / 2, x + noise, torch.ones(64))
    seen, unseen = ensemble.disagreement(torch.tensor([[0.2], [8.0]])).tolist()
    assert unseen > 50 * seen


@pytest.mark.parametrize("bonus", ["disagreement", "introspective"])
def test_a_bonus_changes_what_tdmpc_learns_only_through_its_weight(bonus):
    weights = []
    for settings in ({"bonus": "none"}, {"bonus": bonus, "beta": 0}, {"bonus": bonus}):
        agent = small_agent("fish-swim", settings)
        for _ in range(3):
            feed(agent, 10, ends=True)
            agent.update()
        weights.append(agent.state()["learner.model_adam.mean"])
    assert weights[0].equal(weights[1])
    assert not weights[0].equal(weights[2])


def test_each_bonus_has_its_own_default_weight():
    def beta(preset, **settings):
        return resolve(preset, {"agent": settings}).agent.beta

    assert (beta("fish-swim"), beta("paper/fish-swim")) == (16, 0.01)
    for bonus in ("disagreement", "introspective"):
        assert beta("fish-swim", bonus=bonus) == DEFAULT_WEIGHTS[bonus]
        assert (
            beta("fish-swim", bonus=bonus, beta=7)
            == beta("fish-swim", bonus=bonus, beta={bonus: 7})
            == 7
        )
    with pytest.raises(InputError, match="'curious' is not one of"):
        beta("fish-swim", beta={"curious": 1})


@pytest.mark.parametrize("frozen", [True, False])
def test_a_frozen_reward_is_the_one_that_was_stored(frozen):
    settings = {"bonus": "introspective", "introspective.frozen": frozen}
    bonus = small_agent("fish-swim", settings).learner.bonus
    stored = torch.full((1, 3), 7.0)
    sampled = bonus.sampled(keyed(torch.ones(2, 3, 5)), torch.ones(1, 3, 2), stored)
    assert sampled.tolist() == [[7 * frozen] * 3]  # an untrained reward is 0


@pytest.mark.parametrize("normalize", [True, False])
def test_normalize_bonus_holds_for_a_recomputed_bonus_too(normalize):
    settings = {"bonus": "disagreement", "normalize_bonus": normalize}
    bonus = small_agent("fish-swim", settings).learner.bonus
    given = keyed(torch.linspace(-1, 1, 30).view(2, 3, 5)), torch.ones(1, 3, 2)
    raw = bonus.source.reward(*given)
    torch.testing.assert_close(bonus.sampled(*given, None), raw / raw.mean() if normalize else raw)


def test_normalised_curiosity_is_divided_by_its_mean_so_far():
    stored = []
    for normalize in (False, True):
        agent = small_agent(
            "fish-swim", {"normalize_bonus": normalize, "seed_steps": 100, "curiosity": "stored"}
        )
        feed(agent, 5)
        stored.append(agent.replay.export_rows(1, 6)["bonus"])
    means = stored[0].mean(1).cumsum(0) / torch.arange(1, 6)
    torch.testing.assert_close(stored[1], stored[0] / means[:, None])
