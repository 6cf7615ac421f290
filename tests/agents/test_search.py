"""The search, on true models and against worked values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdmpc_tui.agents.muzero import tree
from tdmpc_tui.agents.muzero.config import SearchConfig
from tdmpc_tui.agents.muzero.search import halving, search

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
both_rules = pytest.mark.parametrize("kind", ["puct", "gumbel"])


def tic_tac_toe(config, positions):
    """Search positions, each a list of moves, with the true rules and no idea of their value."""
    nodes = [[tuple(moves) for moves in positions]]

    def won(moves):
        return moves is not None and any(set(line) <= set(moves[::-2]) for line in LINES)

    def logits(games):
        return np.float32(
            [[-1e3 * (cell in (moves or ())) for cell in range(9)] for moves in games]
        )

    def expand(parents, actions, new):
        before = [nodes[parent][game] for game, parent in enumerate(parents)]
        after = [
            None if moves is None or won(moves) or len(moves) == 9 else (*moves, action)
            for moves, action in zip(before, actions, strict=True)
        ]
        nodes.append(after)
        return np.array([float(won(moves)) for moves in after]), np.zeros(len(after)), logits(after)

    first, rng = logits(nodes[0]), np.random.default_rng(0)
    return search(config, first, np.zeros(len(first)), first == 0, expand, -1, rng, explore=False)


@both_rules
def test_on_a_true_model_it_takes_a_win_and_blocks_a_loss(kind):
    # The first mover can win at 2; the second must block at 2; the second can win at 5 instead.
    positions = [[0, 3, 1, 4], [0, 4, 1], [0, 3, 1, 4, 8], [6, 4, 7]]
    found = tic_tac_toe(SearchConfig(kind=kind, simulations=300), positions)
    assert found.action.tolist() == found.policy.argmax(1).tolist() == [2, 2, 5, 8]
    assert found.q[0, 2] == 1
    assert found.value[0] > 0.8 > abs(found.value[1])


def random_model(seed, games, actions):
    rng = np.random.default_rng(seed)
    return lambda *_: (*rng.normal(size=(2, games)), np.float32(rng.normal(size=(games, actions))))


@both_rules
@given(st.integers(0, 1000), st.integers(1, 40), st.integers(1, 20), st.booleans())
def test_every_simulation_is_spent_and_only_on_legal_moves(
    kind, seed, simulations, actions, explore
):
    rng, model = np.random.default_rng(seed), random_model(seed, 3, actions)
    legal = rng.random((3, actions)) < 0.5
    legal[:, rng.integers(actions)] = True
    _, value, logits = model()
    config = SearchConfig(kind=kind, simulations=simulations)
    found = search(config, logits, value, legal, model, 0.9, rng, explore)
    assert found.visits.sum(1).tolist() == [simulations] * 3
    assert found.policy.sum(1) == pytest.approx(1)
    assert not found.visits[~legal].any()
    assert not found.policy[~legal].any()
    assert legal[range(3), found.action].all()


@both_rules
def test_a_diverged_model_still_gives_a_legal_move(kind):
    nan = np.full(1, np.nan), np.full(1, np.nan), np.full((1, 3), np.nan, np.float32)
    legal, rng = np.array([[False, False, True]]), np.random.default_rng(0)
    found = search(SearchConfig(kind=kind), nan[2], nan[0], legal, lambda *_: nan, 1, rng, True)
    assert found.action.tolist() == [2]


def test_the_exploration_term():
    assert 0.5 * tree.exploration_rate(10) / (1 + 3) == pytest.approx(0.494327)


def test_completed_values_and_sigma():
    logits = np.log(np.float32([[0.5, 0.3, 0.2]]))
    trees = tree.instantiate(logits, np.zeros(1), np.zeros((1, 3)), 4, 1, 0.1, 1e-8)
    trees.child[0, 0], trees.visits[0], trees.reward[0] = (1, 2, 0), (4, 2, 1, 0), (0, 0.1, 0.4, 0)
    visits, q, sigma = tree.root_statistics(trees)[:, 0]
    assert visits.tolist() == [2, 1, 0]
    assert q == pytest.approx([0.1, 0.4, 0.159375])
    assert sigma == pytest.approx([0, 5.2, 1.029167])


@pytest.mark.parametrize(
    ("candidates", "simulations", "phases"),
    [
        (4, 16, [(4, 2), (2, 4)]),
        (16, 32, [(16, 1), (8, 1), (4, 2)]),
        (16, 200, [(16, 3), (8, 6), (4, 12), (2, 28)]),
        (1, 5, [(1, 5)]),
    ],
)
def test_sequential_halving(candidates, simulations, phases):
    rounds = [left for left, visits in phases for _ in range(visits)]
    assert np.bincount(halving(candidates, simulations)).tolist() == rounds
