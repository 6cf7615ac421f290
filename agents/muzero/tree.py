"""N search trees as arrays, and the work on each node, compiled by numba.

Node 0 is the root, and simulation i adds node i to every tree. A node's reward is that of the edge
into it, for whoever moved, and its values are for whoever moves next. So a two-player game is
just a negative discount.
"""

import math
from typing import NamedTuple

import numba
import numpy as np
from numpy import ndarray

_C1, _C2 = 1.25, 19652
_VISIT_OFFSET = 50
_TINY = 1e-30

_compiled = numba.njit(cache=True, error_model="numpy")
# Helpers allocate nothing, and counting references to the ten arrays would be most of their work.
_inlined = numba.njit(error_model="numpy", forceinline=True, _nrt=False)


class Trees(NamedTuple):
    prior: ndarray  # [N, nodes, A]
    child: ndarray  # [N, nodes, A] 0 until the edge is taken
    parent: ndarray  # [N, nodes]
    visits: ndarray  # [N, nodes] a node's own evaluation counts as one
    reward: ndarray  # [N, nodes]
    first_value: ndarray  # [N, nodes] the network's
    value: ndarray  # [N, nodes] the mean of the returns through the node
    bounds: ndarray  # [N, 2] the lowest and highest Q anywhere in the tree
    # [N, A] added to the root's scores: -inf if illegal, else a tie-break, or Gumbel's g + logit
    root_bias: ndarray
    discount: float
    value_scale: float  # with 0 the rule is pUCT, and otherwise Gumbel's
    min_range: float


def instantiate(logits: ndarray, value: ndarray, bias: ndarray, nodes: int, *rule: float) -> Trees:
    """Roots with these [N, A] logits and [N] values. `rule` is the last fields of `Trees`."""
    (N, A), (discount, value_scale, min_range) = logits.shape, map(float, rule)
    trees = Trees(
        prior=np.empty((N, nodes, A), np.float32),
        child=np.zeros((N, nodes, A), np.int16),
        parent=np.zeros((N, nodes), np.int32),
        visits=np.zeros((N, nodes), np.int32),
        reward=np.zeros((N, nodes)),
        first_value=np.zeros((N, nodes)),
        value=np.zeros((N, nodes)),
        bounds=np.tile([np.inf, -np.inf], (N, 1)),
        root_bias=bias,
        discount=discount,
        value_scale=value_scale,
        min_range=min_range,
    )
    backup(trees, 0, value * 0, value, logits)
    return trees


@_compiled
def backup(trees: Trees, new: int, reward: ndarray, value: ndarray, logits: ndarray) -> None:
    """Fill in node `new` of each tree, and back its value up to the root: G <- r + discount G."""
    for n in range(len(value)):
        prior, highest, total = trees.prior[n, new], logits[n].max(), 0.0
        for action in range(len(prior)):
            prior[action] = math.exp(logits[n, action] - highest)
            total += prior[action]
        for action in range(len(prior)):
            prior[action] /= total
        trees.reward[n, new], trees.first_value[n, new] = reward[n], value[n]
        node, gain = new, float(value[n])
        while True:
            trees.visits[n, node] += 1
            trees.value[n, node] += (gain - trees.value[n, node]) / trees.visits[n, node]
            if node == 0:
                break
            q = _q(trees, n, node)
            trees.bounds[n, 0] = min(trees.bounds[n, 0], q)
            trees.bounds[n, 1] = max(trees.bounds[n, 1], q)
            node, gain = trees.parent[n, node], trees.reward[n, node] + trees.discount * gain


@_compiled
def select(trees: Trees, new: int, wanted: ndarray) -> ndarray:
    """Walk each tree to an edge not yet taken, and hang node `new` on it: [2, N] node and action.

    Under Gumbel's rule each root takes its best action that has exactly `wanted` [N] visits, which
    carries out sequential halving.
    """
    N, _, A = trees.prior.shape
    edges, scores = np.empty((2, N), np.int64), np.empty(A)
    for n in range(N):
        node = 0
        while True:
            if trees.value_scale == 0:
                _puct_scores(trees, n, node, scores)
            elif node:
                _gumbel_scores(trees, n, node, scores)
            else:
                _halving_scores(trees, n, wanted[n], scores)
            action = _argmax(scores)
            if trees.child[n, node, action] == 0:
                break
            node = trees.child[n, node, action]
        trees.child[n, node, action], trees.parent[n, new] = new, node
        edges[0, n], edges[1, n] = node, action
    return edges


@_compiled
def root_statistics(trees: Trees) -> ndarray:
    """[3, N, A]: each root action's visits, completed Q and sigma."""
    N, _, A = trees.prior.shape
    found = np.empty((3, N, A))
    for n in range(N):
        for action in range(A):
            found[0, n, action] = _visits(trees, n, 0, action)
        _complete(trees, n, 0, found[1, n])
        found[2, n] = found[1, n]
        _to_sigma(trees, n, 0, found[2, n])
    return found


@_compiled
def exploration_rate(visits: int) -> float:
    """pUCT adds this, times P(a) / (1 + N(a)), to Q."""
    return math.sqrt(visits) * (_C1 + math.log((visits + _C2 + 1) / _C2))


@_inlined
def _q(trees: Trees, n: int, child: int) -> float:
    return trees.reward[n, child] + trees.discount * trees.value[n, child]


@_inlined
def _visits(trees: Trees, n: int, node: int, action: int) -> int:
    child = trees.child[n, node, action]
    return trees.visits[n, child] if child else 0


@_inlined
def _argmax(scores: ndarray) -> int:
    """A NaN never wins, so that a model that has diverged cannot lead outside the arrays."""
    best, highest = 0, -np.inf
    for action in range(len(scores)):
        if scores[action] > highest:
            best, highest = action, scores[action]
    return best


@_inlined
def _puct_scores(trees: Trees, n: int, node: int, scores: ndarray) -> None:
    """Q, scaled by the tree's bounds and 0 if unvisited, plus the exploration term."""
    rate = exploration_rate(trees.visits[n, node])
    low, high = trees.bounds[n, 0], trees.bounds[n, 1]
    for action in range(len(scores)):
        scores[action] = rate * trees.prior[n, node, action]
        child = trees.child[n, node, action]
        if child:
            q = _q(trees, n, child)
            scores[action] /= 1 + trees.visits[n, child]
            scores[action] += (q - low) / (high - low) if high > low else q
        if node == 0:
            scores[action] += trees.root_bias[n, action]


@_inlined
def _halving_scores(trees: Trees, n: int, wanted: int, scores: ndarray) -> None:
    """g + logit + sigma, for the root's actions that have `wanted` visits."""
    _complete(trees, n, 0, scores)
    _to_sigma(trees, n, 0, scores)
    for action in range(len(scores)):
        is_due = _visits(trees, n, 0, action) == wanted
        scores[action] += trees.root_bias[n, action] if is_due else -np.inf


@_inlined
def _gumbel_scores(trees: Trees, n: int, node: int, scores: ndarray) -> None:
    """The improved policy, less each action's share of the visits."""
    if trees.visits[n, node] == 1:  # with no children, it is the prior
        for action in range(len(scores)):
            scores[action] = trees.prior[n, node, action]
        return
    _complete(trees, n, node, scores)
    highest = _to_sigma(trees, n, node, scores)
    total, sigma, gain = 0.0, highest, 1.0
    for action in range(len(scores)):
        if scores[action] != sigma:  # unvisited actions share one, and exp is slow
            sigma, gain = scores[action], math.exp(scores[action] - highest)
        scores[action] = (trees.prior[n, node, action] + _TINY) * gain
        total += scores[action]
    per_visit = total / trees.visits[n, node]
    for action in range(len(scores)):
        scores[action] -= per_visit * _visits(trees, n, node, action)


@_inlined
def _complete(trees: Trees, n: int, node: int, q: ndarray) -> None:
    """Each action's Q. An unvisited one gets a mix of the node's first value and the others'."""
    mass = weighted = 0.0
    for action in range(len(q)):
        child = trees.child[n, node, action]
        if child:
            q[action] = _q(trees, n, child)
            mass += trees.prior[n, node, action] + _TINY
            weighted += (trees.prior[n, node, action] + _TINY) * q[action]
    visits = trees.visits[n, node]
    mixed = (trees.first_value[n, node] + (visits - 1) * weighted / max(mass, _TINY)) / visits
    for action in range(len(q)):
        if not trees.child[n, node, action]:
            q[action] = mixed


@_inlined
def _to_sigma(trees: Trees, n: int, node: int, q: ndarray) -> float:
    """In place: (50 + the most visits) x scale x Q rescaled to [0, 1]. Returns the highest."""
    most, low, high = 0, np.inf, -np.inf
    for action in range(len(q)):
        most = max(most, _visits(trees, n, node, action))
        low, high = min(low, q[action]), max(high, q[action])
    gain = (_VISIT_OFFSET + most) * trees.value_scale / max(high - low, trees.min_range)
    for action in range(len(q)):
        q[action] = (q[action] - low) * gain
    return (high - low) * gain
