"""LEXA's settings. Apart from the ensemble's, the defaults are the authors' own."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from ..bonuses.config import EnsembleSettings
from ..settings import (
    AgentConfig,
    Count,
    Depth,
    NonNegative,
    Panel,
    Positive,
    ReplayConfig,
    Series,
    Settings,
    Share,
    Steps,
    Width,
)


class WorldConfig(Settings):
    memory: Width = 200
    """The size of the deterministic state h."""
    latent: Width = 50
    """The size of the Gaussian state z."""
    width: Width = 200
    """The hidden layers around the GRU, and the embedding of a state observation."""
    channels: Annotated[Count, Field(le=256)] = 32
    """The first convolution of an image. Each one after it has twice as many."""
    keypoints: Annotated[int, Field(ge=0, le=1024)] = 0
    """If not 0, an image's embedding is the positions of this many features, and not the paper's
    flattened convolutions."""
    goal_looks: Annotated[Count, Field(le=100)] = 1
    """How many times running the model is shown a goal, to make its state. After one, h is the same
    for every goal, and the achiever is given the goal's embedding. After more, the state is that of
    the pose at rest, and the achiever is given that."""
    activation: Literal["elu", "relu"] = "elu"
    """Here and in the actors and critics. `relu` is quicker on a CPU."""
    learning_rate: Positive = 3e-4
    """Adam's, for the world model."""


class LossConfig(Settings):
    observation: Positive = 1.0
    """The weight of the reconstruction error. The KL's is 1."""
    free_nats: NonNegative = 1.0
    """A mean KL under this is not trained on."""
    balance: Share = 0.8
    """The share of the KL's gradient that moves the prior rather than the posterior."""
    reverse_kl: bool = False
    """Whether it is KL(prior || posterior), as in the released code, instead of the usual bound."""
    entropy: NonNegative = 1e-4
    """The weight of the actors' entropy, taken as if their normals were not truncated."""
    saturation: NonNegative = 0.0
    """The weight of a penalty on the actors' means before their tanh, which keeps them learning."""


class BehaviourConfig(Settings):
    width: Width = 400
    """The hidden layers of each actor and critic."""
    depth: Annotated[Depth, Field(ge=2)] = 4
    """How many an actor has. A critic has one fewer."""
    horizon: Annotated[Count, Field(ge=2, le=100)] = 15
    """States in an imagined rollout, its start included."""
    stride: Count = 1
    """Rollouts start from every this-many-th state of a slice."""
    explorer_stride: Count = 1
    """The explorer's rollouts take every this-many-th of those starts."""
    noise: Share = 1.0
    """The share of the prior's deviation that imagined states are drawn with. A small model is
    sure only of poses with each joint at its stop, and at 1 its actors keep to those."""
    discount: Annotated[float, Field(gt=0, lt=1)] = 0.99
    """For each decision."""
    trace: Share = 0.95
    """The lambda of the returns."""
    value_scale: Positive = 1.0
    """The critics' outputs are multiplied by this, so that they reach large values sooner."""
    target_every: Count = 100
    """Updates between copies to the target critics."""
    learning_rate: Positive = 8e-5
    """Adam's, for the actors, the critics and the temporal distance."""


class TemporalConfig(Settings):
    width: Width = 128
    """The hidden layers of the distance network."""
    depth: Depth = 4
    """How many it has."""
    pairs: Count = 256
    """Pairs from within a rollout, in an update."""
    negatives: Count = 25
    """Pairs from different slices, labelled as a whole horizon apart. They weigh as much in all."""


class LEXAConfig(AgentConfig):
    AGENT = f"{__package__}.agent:LEXA"
    PANELS = (
        Panel(
            "Goal success",
            (Series("eval/success_rate", "at the end"), Series("eval/reached_rate", "at any step")),
            limits=(0, 1),
        ),
        Panel("Disagreement", (Series("train/disagreement", "each decision"),)),
        Panel(
            "Explorer's share",
            (
                Series("train/explorer_ratio", "explorer"),
                Series("train/explorer_ratio", "achiever", complement=True),
            ),
            limits=(0, 1),
        ),
    )
    SOURCES = ("explorer", "achiever", "random")
    FIXED = (
        *("world", "behaviour.width", "behaviour.depth", "behaviour.value_scale", "distance"),
        *("temporal", "disagreement", "replay", "seed_steps", "updates_per_decision"),
    )
    SCHEDULES = ("annealing",)
    POLICIES: ClassVar[dict[str, dict[str, Any]]] = {name: {"actor": name} for name in SOURCES}
    REACHES_GOALS = True

    name: Literal["lexa"] = "lexa"
    """The algorithm."""
    actor: Literal["both", "explorer", "achiever", "random"] = "both"
    """Who acts. With `both` they take turns at training episodes, and the achiever is evaluated."""
    distance: Literal["cosine", "temporal", "decoded"] = "cosine"
    """The achiever's reward: the `cosine` of the model's state and the goal's, or minus a learned
    count of the decisions between them. From state, `decoded` is minus the mean gap between the
    standardised observation that the model's state decodes to and the goal's."""
    near_goals: Share = 0.0
    """The share of imagined rollouts whose goal is from their own slice. The rest seldom get near
    theirs, and so do not teach the achiever to hold a pose."""
    seed_steps: Steps = 5000
    """Env steps of random actions before the first update."""
    updates_per_decision: Annotated[float, Field(gt=0, le=100)] = 0.2
    """Updates for each decision in each environment."""
    batch_size: Annotated[Count, Field(ge=2)] = 45
    """Slices in an update."""
    slice_length: Annotated[Count, Field(ge=2, le=1000)] = 50
    """Observations in a slice."""
    annealing: Steps = 0
    """Env steps over which the learning rates of the world model, actors and critics fall to a
    twentieth, and then start again. With 0 they stay as they are."""
    max_grad_norm: Positive = 100.0
    """Gradients are clipped to this norm."""
    world: WorldConfig = Field(default_factory=WorldConfig)
    behaviour: BehaviourConfig = Field(default_factory=BehaviourConfig)
    temporal: TemporalConfig = Field(default_factory=TemporalConfig)
    disagreement: EnsembleSettings = Field(default_factory=EnsembleSettings)
    replay: ReplayConfig = Field(default_factory=ReplayConfig)
    loss: LossConfig = Field(default_factory=LossConfig)

    def useful_threads(self) -> int:
        work = self.batch_size * self.slice_length * self.behaviour.width**2
        return max(1, min(8, work // 40_000_000))
