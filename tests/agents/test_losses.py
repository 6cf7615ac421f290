"""Each of TD-MPC's losses beyond the paper's, against values that are worked out by hand."""

import math
from types import SimpleNamespace

import pytest
import torch

from tdmpc_tui.agents.core import ObsSpec, Spec
from tdmpc_tui.agents.tdmpc import losses
from tdmpc_tui.agents.tdmpc.config import TDMPCConfig

from .helpers import SPEC, feed, losses_of_one_update, small_agent


def rollout(latents, targets=None, obs=None, spec=None, **others):
    """One step of B slices, from `latents[0]` to `latents[1]`, with a decoder that copies."""
    latents, B = torch.as_tensor(latents, dtype=torch.float32), len(latents[0])
    model = SimpleNamespace(decoder=lambda z: z, spec=spec)
    batch = losses.Batch(obs, None, None, others.get("terminal"), None, None)
    return losses.Rollout(
        model, batch, latents, torch.zeros(1, B), others.get("endings"), None, targets
    )


def test_reconstruction_is_the_mean_squared_error_of_the_next_observation():
    obs = {"a": torch.tensor([[[9.0]], [[1.0]]]), "b": torch.tensor([[[9.0]], [[-2.0]]])}
    spec = Spec({"a": ObsSpec((1,)), "b": ObsSpec((1,))}, 1)
    found = losses.reconstruction_loss(rollout([[[7, 7]], [[3, 2]]], obs=obs, spec=spec))
    assert found.tolist() == [[(2**2 + 4**2) / 2]]


def test_an_image_is_reconstructed_as_its_newest_frame_standardised():
    images = torch.full((2, 2, 2, 16, 16), 200, dtype=torch.uint8)
    images[1, 0, 1], images[1, 1, 1] = 10, 30  # so -1 and +1
    spec = Spec({"camera": ObsSpec((2, 16, 16), "image", frames=2)}, 1)
    found = losses.reconstruction_loss(
        rollout(torch.ones(2, 2, 64), None, {"camera": images}, spec)
    )
    # The cells at the edge cover fewer pixels, so they are fainter. The mean square is still 1.
    assert found[0].tolist() == pytest.approx([4, 0], abs=0.03)
    assert found.sum().item() == pytest.approx(4, abs=1e-4)


def test_latent_size_is_the_mean_square_past_1():
    found = losses.latent_size_loss(rollout([[[1, 3], [1, 0]], [[9, 9], [9, 9]]]))
    assert found.tolist() == [[4, 0]]


def test_contrast_punishes_a_collapsed_latent_and_spares_a_right_one():
    def contrast(predicted, targets):
        return losses.contrast_loss(rollout(predicted.expand(2, 4, 4), targets[None]))[0].tolist()

    collapsed, distinct = torch.zeros(4, 4), 10 * torch.eye(4)
    assert contrast(collapsed, collapsed) == pytest.approx([math.log(4)] * 4)
    assert contrast(distinct, distinct) == [0] * 4
    assert contrast(distinct.roll(1, 0), distinct) == [200] * 4


def test_termination_is_a_cross_entropy():
    given = {"endings": torch.tensor([[0, math.log(3)]]), "terminal": torch.tensor([[True, False]])}
    found = losses.termination_loss(rollout(torch.zeros(2, 2, 1), **given))
    assert found[0].tolist() == pytest.approx([math.log(2), math.log(4)])


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({}, -10 * 1.5),
        ({"saturation": 0.1}, (-10 + 0.1 * math.atanh(0.5) ** 2) * 1.5),
        ({"imitation": 0.2}, -10 * 1.5 + 0.2 * 10 * (0.5 + 0.25) ** 2),  # at the first step only
    ],
)
def test_the_policys_loss_with_each_extra_term(weights, expected):
    """The policy always gives 0.5, whose Q is 10. The slice took -0.25, and decay is a half."""
    actor = SimpleNamespace(unbounded=lambda z: torch.full((len(z), 1), math.atanh(0.5)))
    critic = SimpleNamespace(min_Q=lambda z, action: 20 * action[:, 0])
    batch = losses.Batch(None, torch.full((1, 3, 1), -0.25), None, None, torch.ones(1, 3), None)
    nothing = torch.zeros(2, 3, 1)
    found = losses.policy_loss(TDMPCConfig(loss=weights), critic, actor, nothing, batch, nothing)
    assert found.item() == pytest.approx(expected)


def test_the_total_is_the_weighted_sum_of_the_table_over_the_horizon(monkeypatch):
    totals, whole = [], losses.model_loss
    monkeypatch.setattr(losses, "model_loss", lambda *x: totals.append(whole(*x)) or totals[-1])
    agent = small_agent("fish-swim", {"loss.contrast": 1.5, "loss.latent_size": 0.3}, SPEC)
    feed(agent, 10)
    terms = losses_of_one_update(agent)
    weights = {"reward": 2, "value": 0.1, "consistency": 20, "reconstruction": 5}
    weights |= {"contrast": 1.5, "latent_size": 0.3}
    assert terms.keys() == {*weights, "policy", "gradient_norm"}
    expected = sum(weight * terms[name] for name, weight in weights.items()) / 3
    assert totals[0][0].item() == pytest.approx(expected)


def test_the_value_loss_is_linear_past_huber():
    found = losses.Rollout(*[None] * 5, torch.tensor([[[2.0, -5.0]]]), None)
    assert losses.td_loss(found).tolist() == [[4, 25]]
    assert losses.td_loss(found, huber=3).tolist() == [[4, 3 * (2 * 5 - 3)]]


@pytest.mark.parametrize(
    ("td_lambda", "first"),
    [(0, [6, 6, 6]), (1, [1 + 12 / 2, 1 + 2 / 2, 6]), (0.5, [6.5, 4, 6])],
)
def test_a_td_target_follows_its_slice_up_to_an_ending_or_a_break(td_lambda, first):
    """Three slices of two steps: a whole one, one that ends, and one that is cut after a step."""
    config = TDMPCConfig(discount=0.5, loss={"td_lambda": td_lambda})
    reward, next_values = (torch.tensor([[x] * 3, [2 * x] * 3]) for x in (1.0, 10.0))
    terminal = torch.tensor([[False] * 3, [False, True, False]])
    batch = losses.Batch(None, None, reward, terminal, torch.tensor([[1.0] * 3, [1, 1, 0]]), None)
    assert losses.td_targets(config, batch, next_values).tolist() == [first, [12, 2, 12]]


@pytest.mark.parametrize(
    ("rewards", "ends", "rarity"),
    [([1, 2, 3], False, 0), ([0, 0, 1], False, 0.5), ([1, 2, 3], True, 1)],
)
def test_targets_are_long_only_where_rewards_are_sparse_or_an_episode_has_ended(
    rewards, ends, rarity
):
    learner, valid = small_agent("fish-swim", {"bonus": "none"}).learner, torch.ones(3, 1)
    reward = torch.tensor(rewards).view(3, 1)
    for terminal in (ends, False):  # an ending is remembered
        columns = {"reward": reward, "terminal": torch.full((3, 1), terminal)}
        assert learner._rarity(columns, valid) == rarity
