"""MPPI on true models, where the best plan is known."""

import pytest
import torch

from tdmpc_tui.agents.tdmpc import planner
from tdmpc_tui.agents.tdmpc.config import PlannerConfig

H, N, A = 3, 2, 2
CONFIG = PlannerConfig(samples=256, policy_samples=2, elites=16, temperature=0.5)


def search(model, start, iterations=12, config=CONFIG):
    torch.manual_seed(0)
    proposals = planner.policy_plans(model, start, torch.randn(H, N, CONFIG.policy_samples, A))
    mean, std = torch.zeros(H, N, A), torch.full((H, N, A), CONFIG.max_std)
    for _ in range(iterations):
        noise = torch.randn(H, N, CONFIG.samples, A), torch.randn(N, CONFIG.samples + 2, A)
        found = planner.refit(
            model, config, start, mean, std, proposals, *noise, torch.tensor(0.02)
        )
        mean, std = found.mean, found.std
    return found


def idle(latent, noise):
    return torch.zeros_like(noise)


def test_it_finds_the_optimum_of_a_linear_quadratic_problem():
    """With cost sum a^2 + 3 z_H^2 and z' = z + a, every action is -3 z_0 / (1 + 3 H)."""
    model = planner.Model(
        step=lambda z, a: (z + a, -a.square().sum(-1), 1.0),
        act=idle,
        value=lambda z, a: -3 * z.square().sum(-1),
    )
    start = torch.tensor([[2.0, -1.0], [0.0, 3.0]])
    torch.testing.assert_close(
        search(model, start).mean, (-0.3 * start).expand(H, N, A), atol=0.05, rtol=0
    )


def test_a_good_policy_plan_wins_where_sampling_would_never_find_it():
    needle = torch.tensor([0.123, -0.456])
    model = planner.Model(
        step=lambda z, a: (z, ((a - needle).abs().sum(-1) < 1e-4) * 10.0, 1.0),
        act=lambda z, noise: needle.expand_as(noise),
        value=lambda z, a: torch.zeros(len(z)),
    )
    action = planner.draw_elite(search(model, torch.zeros(N, A), 2), torch.tensor([0.1, 0.9]))
    torch.testing.assert_close(action, needle.expand(N, A))


def test_the_score_discounts_rewards_and_stops_at_an_ending():
    model = planner.Model(
        step=lambda z, a: (z, torch.ones(len(z)), 0.5 * (a[:, 0] < 1)),
        act=idle,
        value=lambda z, a: torch.full((len(z),), 80.0),
    )
    plans = torch.zeros(H, 1, 2, A)
    plans[1, 0, 1, 0] = 1  # the second plan ends its episode at its second step
    scores = planner.score(model, torch.zeros(1, A), plans, torch.zeros(1, 2, A))
    assert scores.tolist() == [[1 + 0.5 + 0.25 + 10, 1 + 0.5]]


def test_the_warm_start_shifts_the_mean_and_forgets_it_between_episodes():
    mean = torch.arange(1.0, H + 1)[:, None, None].expand(H, N, 1)
    shifted = planner.warm_start(mean, torch.tensor([False, True]))
    assert shifted[..., 0].T.tolist() == [[2, 3, 0], [0, 0, 0]]


@pytest.mark.parametrize(("draw", "chosen"), [(0.0, 0), (0.19, 0), (0.21, 1), (0.999, 2)])
def test_elites_are_drawn_by_weight(draw, chosen):
    actions, weights = torch.arange(3.0).view(1, 3, 1), torch.tensor([[0.2, 0.5, 0.3]])
    found = planner.Search(None, None, actions, weights)
    assert planner.draw_elite(found, torch.tensor([draw])).item() == chosen


@pytest.mark.parametrize(("pull", "best"), [(0, 1), (0.06, 0.5)])
def test_the_pull_towards_the_policy_is_a_share_of_the_score(pull, best):
    """Scores of 100 + sum a, less 100 pull mean a^2, peak at a = H A / (200 pull)."""
    model = planner.Model(
        step=lambda z, a: (z, a.sum(-1), 1.0), act=idle, value=lambda z, a: z[:, 0] + 97
    )
    found = search(model, torch.zeros(N, A), config=CONFIG.model_copy(update={"policy_pull": pull}))
    assert found.mean.mean().item() == pytest.approx(best, abs=0.05)
