import math

import pytest
import torch

from tdmpc_tui.agents.common.images import random_shift
from tdmpc_tui.agents.tdmpc.losses import contrast


def test_a_slice_moves_as_one_and_its_edges_repeat():
    image = torch.arange(9, dtype=torch.uint8).view(3, 3)
    draws = torch.tensor(
        [[0.5, 0.0], [0.5, 0.99]]
    )  # the first stays; the second goes down and left
    shifted = random_shift(image.expand(2, 2, 1, 3, 3), draws, reach=1)
    expected = [image.tolist(), [[1, 2, 2], [1, 2, 2], [4, 5, 5]]]
    assert shifted[:, :, 0].tolist() == [expected, expected]


def test_contrast_punishes_a_collapsed_latent_and_spares_a_right_one():
    collapsed, distinct = torch.zeros(4, 4), 10 * torch.eye(4)
    assert contrast(collapsed, collapsed).tolist() == pytest.approx([math.log(4)] * 4)
    assert contrast(distinct, distinct).tolist() == [0] * 4
    assert contrast(distinct.roll(1, 0), distinct).tolist() == [200] * 4
