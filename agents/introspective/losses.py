"""Q-learning's target, over one step or several."""

import torch
from torch import Tensor


def td_target(reward: Tensor, carry: Tensor, valid: Tensor, best: Tensor) -> Tensor:
    """[B]: sum_t gamma^t r_t + gamma^n max_a Q(s_n, a), where n counts a slice's valid steps.

    `reward`, `carry` (the discount, or 0 after a real ending) and `valid` are [H, B].
    """
    carried = torch.where(valid > 0, carry, 1).cumprod(0)
    return reward[0] + (reward[1:] * carried[:-1] * valid[1:]).sum(0) + carried[-1] * best
