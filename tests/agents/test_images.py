import pytest
import torch

from tdmpc_tui.agents.common.encoders import (
    Moments,
    ObsEncoder,
    paper_convolutions,
    random_shift,
    reconstruction_size,
    reconstruction_target,
)
from tdmpc_tui.agents.core import ObsSpec, Spec
from tdmpc_tui.agents.muzero.patches import Patches


def test_a_slice_moves_as_one_and_its_edges_repeat():
    image = torch.arange(9, dtype=torch.uint8).view(3, 3)
    draws = torch.tensor(
        [[0.5, 0.0], [0.5, 0.99]]
    )  # the first stays; the second goes down and left
    shifted = random_shift(image.expand(2, 2, 1, 3, 3), draws, reach=1)
    expected = [image.tolist(), [[1, 2, 2], [1, 2, 2], [4, 5, 5]]]
    assert shifted[:, :, 0].tolist() == [expected, expected]


@pytest.mark.parametrize("shape", [(1, 7, 7), (3, 16, 40), (12, 48, 48), (3, 300, 520)])
@pytest.mark.parametrize("encoder", [paper_convolutions, lambda spec: Moments(spec, 2), Patches])
def test_an_image_of_any_size_is_encoded_beside_a_vector(shape, encoder):
    spec = Spec({"keys": ObsSpec(shape, "image"), "training": ObsSpec((3,))}, 1)
    network = ObsEncoder(spec, encoder)
    obs = {"training": torch.ones(2, 3), "keys": torch.zeros(2, *shape, dtype=torch.uint8)}
    features = network(obs)
    assert features.shape == (2, network.features)
    assert features[:, -3:].equal(obs["training"])


def test_a_thumbnail_tells_every_place_of_a_dot_apart():
    spec = Spec({"camera": ObsSpec((1, 48, 20), "image")}, 1)
    dots = torch.zeros(48, 1, 48, 20, dtype=torch.uint8)
    dots[range(48), 0, range(48), 7] = 255
    thumbnails = reconstruction_target(spec, {"camera": dots})
    assert thumbnails.shape == (48, reconstruction_size(spec))
    assert torch.pdist(thumbnails).min() > 1
