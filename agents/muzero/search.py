"""One search for N games at once, as a function of any model: one call of it a simulation."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from . import tree
from .config import SearchConfig

_TIE_BREAK = 1e-7

# From [N] nodes and the [N] actions taken there, make the new node of that number. It returns
# that node's [N] rewards, [N] values and [N, A] logits, in fp32.
Expand = Callable[[ndarray, ndarray, int], tuple[ndarray, ndarray, ndarray]]


class SearchOutput(NamedTuple):
    action: ndarray  # [N] the search's choice
    policy: ndarray  # [N, A] the target for the prior, 0 where illegal
    value: ndarray  # [N]
    visits: ndarray  # [N, A]
    q: ndarray  # [N, A]


def search(
    config: SearchConfig,
    logits: ndarray,
    value: ndarray,
    legal: ndarray,
    expand: Expand,
    discount: float,
    rng: np.random.Generator,
    explore: bool,
    must_stop: Callable[[], bool] = lambda: False,
) -> SearchOutput:
    """From roots with [N, A] `logits` and `legal` moves. Below a root, every action is offered."""
    gumbel, shape = config.kind == "gumbel", logits.shape
    noise = rng.gumbel(size=shape) if gumbel and explore else _TIE_BREAK * rng.random(shape)
    bias = np.where(legal, noise + logits if gumbel else noise, -np.inf)
    logits = np.where(legal, logits, -np.inf)
    rule = discount, config.value_scale * gumbel, config.min_range
    trees = tree.instantiate(logits, value, bias, config.simulations + 1, *rule)
    if explore and not gumbel:
        draws = rng.gamma(config.dirichlet_alpha, size=shape).clip(min=1e-30) * legal
        prior = trees.prior[:, 0]
        prior += config.dirichlet_share * (_normalised(draws) - prior)

    entrants = np.minimum(legal.sum(1), config.candidates).tolist()
    schedule = np.array([halving(count, config.simulations) for count in entrants]).T.copy()
    for new, wanted in enumerate(schedule, start=1):
        nodes, actions = tree.select(trees, new, wanted)
        tree.backup(trees, new, *expand(nodes, actions, new))
        if must_stop():
            break

    visits, q, sigma = tree.root_statistics(trees)
    if not gumbel:
        action = np.where(legal, visits + noise, -1).argmax(1)
        return SearchOutput(action, _normalised(visits), trees.value[:, 0], visits, q)
    improved = logits + sigma
    policy = _normalised(np.exp(improved - improved.max(1, keepdims=True)))
    finalists = legal & (visits == (visits * legal).max(1, keepdims=True))
    action = np.where(finalists, improved + noise, -np.inf).argmax(1)
    # Halving visits bad actions on purpose, so the mean over visits would be too low.
    return SearchOutput(action, policy, (policy * q).sum(1), visits, q)


@cache
def halving(candidates: int, simulations: int) -> ndarray:
    """For each simulation, the visits that the root action it takes must have had already."""
    phases = max(1, math.ceil(math.log2(candidates)))
    wanted: list[int] = []
    visits, left = 0, candidates
    while len(wanted) < simulations:
        for _ in range(max(1, simulations // (phases * left))):
            wanted += [visits] * left
            visits += 1
        left = max(min(2, candidates), left // 2)
    return np.array(wanted[:simulations])


def _normalised(masses: ndarray) -> ndarray:
    return masses / masses.sum(1, keepdims=True)
