"""The state tree, from which saving, loading and rolling back are derived."""

import numpy as np
import pytest
import torch

from tdmpc_tui.agents.common import state
from tdmpc_tui.agents.common.acceleration import Accelerator
from tdmpc_tui.agents.common.weights import Adam, Weights
from tdmpc_tui.training.serialization import from_bytes, to_bytes

from .helpers import feed, losses_of_one_update, small_agent


@pytest.mark.parametrize("zeros", [torch.zeros, np.zeros])
def test_a_tensor_added_to_a_component_is_saved_restored_and_rolled_back(zeros):
    agent, other = small_agent("fish-swim"), small_agent("fish-swim")
    for each in (agent, other):
        each.learner.bonus._visits = zeros(3)
    visits = agent.learner.bonus._visits
    visits += 2
    other.load_state(from_bytes(to_bytes(agent.state())))
    with state.rollback(agent):
        visits += 5
    assert visits.tolist() == other.learner.bonus._visits.tolist() == [2, 2, 2]


def test_a_state_that_does_not_fit_changes_nothing():
    agent = small_agent("fish-swim")
    before = {name: x.clone() for name, x in agent.state().items()}
    wrong = {name: x + 1 for name, x in before.items()} | {"policy.mean": torch.zeros(1)}
    with pytest.raises(ValueError, match=r"policy\.mean is \(1,\) in the saved agent"):
        agent.load_state(wrong)
    torch.testing.assert_close(agent.state(), before)


def test_rows_of_zeros_are_not_saved_and_come_back():
    holder = state.Component()
    holder.table = state.mark(torch.tensor([[0.0, 0], [0, 1], [0, 0]]), "padded")
    saved = {name: x.clone() for name, x in state.state_dict(holder).items()}
    holder.table.fill_(9)
    state.load_state_dict(holder, saved)
    assert (len(saved["table"]), holder.table.tolist()) == (2, [[0, 0], [0, 1], [0, 0]])


def test_a_logged_loss_is_the_mean_since_the_last_line():
    each, together = small_agent("fish-swim"), small_agent("fish-swim")
    for agent in (each, together):
        feed(agent, 10)
    separate = [losses_of_one_update(each)["value"] for _ in range(3)]
    for _ in range(3):
        together.update()
    assert together.metrics()["loss/value"] == pytest.approx(np.mean(separate))
    assert len(set(separate)) == 3


def test_adam_is_torchs():
    ours, theirs = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
    theirs.load_state_dict(ours.state_dict())
    adam, optimiser = (
        Adam(Weights(ours, Accelerator()), 0.1, 2),
        torch.optim.Adam(theirs.parameters(), 0.1),
    )
    for x in torch.randn(30, 4, 3, generator=torch.Generator().manual_seed(0)):
        norm = adam.minimize(ours(x).square().sum())
        optimiser.zero_grad()
        theirs(x).square().sum().backward()
        torch.testing.assert_close(norm, torch.nn.utils.clip_grad_norm_(theirs.parameters(), 2))
        optimiser.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
