"""TD-MPC's settings. The defaults are the paper's; the tuned recipe departs from them."""

import math
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from ..bonuses.config import BonusSettings
from ..settings import (
    INTRINSIC_PANEL,
    RETURN_PANEL,
    AgentConfig,
    Count,
    NonNegative,
    Panel,
    Positive,
    PrioritizedReplayConfig,
    Series,
    Settings,
    Share,
    Steps,
    Width,
)

Selection = Literal["dual", "mpc", "ddpg", "mpc-first", "ddpg-first", "even"]


def _update_rate(value: Any, info: ValidationInfo) -> Any:
    if value != "auto":
        return value
    return 1.0 if (info.context or {}).get("action_repeat", 1) >= 4 else 0.5


def _discount(value: Any, info: ValidationInfo) -> Any:
    if value != "auto":
        return value
    return 0.99 if (info.context or {}).get("action_repeat", 1) == 1 else 0.98


class ModelConfig(Settings):
    latent: Width = 50
    """The size of the latent state."""
    encoder_width: Width = 256
    """The hidden layer of the encoder."""
    channels: Width = 32
    """Each convolution of the encoder for pixel observations."""
    width: Width = 512
    """The two hidden layers of every other network."""
    layers: Literal["paper", "normed"] = "paper"
    """The hidden layers. `paper` has ELU. `normed` has ReLU, with LayerNorm after the first."""
    critic_layers: Literal["paper", "normed"] = Field(
        default_factory=lambda given: given.get("layers", "paper")
    )
    """The same for the critics, where `paper` starts with LayerNorm and tanh. By default as
    `layers`."""
    image_encoder: Literal["convolutions", "moments"] = Field(
        default_factory=lambda given: (
            "moments" if given.get("layers") == "normed" else "convolutions"
        )
    )
    """`convolutions` is the paper's. `moments` sees motion and pools its features' positions, and
    is the default with `normed` layers."""
    dynamics: Literal["separate", "shared"] = "separate"
    """`separate` has one network for the next latent and one for the reward. `shared` predicts
    the reward and the change in the latent with one."""
    critics: Annotated[Count, Field(le=16)] = 2
    """Q networks, of which the lowest counts."""
    normalize: bool = False
    """Whether state observations are standardised by their running mean and deviation."""
    reconstruction: NonNegative = 0.0
    """The weight of a loss that makes each predicted latent linearly decodable to its
    observation, or for an image to an 8x8 thumbnail. With 0 there is no decoder."""
    value_scale: Positive = 1.0
    """The critics' outputs are multiplied by this, so that they reach large values sooner."""


class PlannerConfig(Settings):
    samples: Count = 512
    """Gaussian plans scored in each iteration."""
    policy_samples: Annotated[int, Field(ge=0, le=100_000)] = 25
    """Plans rolled out by the DDPG policy, which compete in every iteration."""
    elites: Count = 64
    """The best plans, which the Gaussian is refitted to."""
    iterations: Annotated[Count, Field(le=100)] = 6
    """Refits for each decision."""
    temperature: Positive = 0.5
    """An elite's weight is exp(temperature x its score)."""
    momentum: Share = 0.1
    """The share of the old mean that a refit keeps."""
    max_std: Positive = 2.0
    """The Gaussian's deviation at the start of each decision."""
    policy_pull: NonNegative = 0.0
    """A plan loses this share of the plans' mean score for each unit of mean squared distance from
    the DDPG policy's. It keeps the planner from following the critics' errors."""
    horizon_ramp: Steps = 0
    """Env steps over which the planning horizon grows from 1 to `agent.horizon`."""

    @model_validator(mode="after")
    def _enough_plans(self) -> "PlannerConfig":
        if self.elites > self.samples + self.policy_samples:
            raise ValueError(
                f"elites = {self.elites} is more than samples + policy_samples "
                f"= {self.samples + self.policy_samples}"
            )
        return self


class NoiseConfig(Settings):
    start: NonNegative = 0.5
    """The floor of the planner's deviation, and the DDPG policy's exploration noise, at first."""
    end: NonNegative = 0.05
    """The same, at the end of the period."""
    period: Steps = 100_000
    """Env steps from `start` to `end`."""
    from_planner: bool = True
    """Whether the planner explores with its own final deviation, rather than with the floor."""
    smoothing: NonNegative = 0.05
    """The noise on the DDPG policy's action in TD targets."""


class LossConfig(Settings):
    reward: NonNegative = 0.5
    """The weight of the reward loss, c1."""
    value: NonNegative = 0.1
    """The weight of the value loss, c2."""
    consistency: NonNegative = 2.0
    """The weight of the latent consistency loss, c3."""
    decay: Share = 0.5
    """Step t of a slice has the weight decay^t."""
    td_lambda: Share = 0.0
    """How far a TD target follows the rest of its slice's real rewards, where those are sparse,
    episodes end or fading curiosity still leads. Otherwise targets have one step, as with 0."""
    huber: NonNegative = 0.0
    """The TD error from which the value loss grows only linearly. With 0 it is always squared."""
    policy_steps: Count = 6
    """The DDPG policy learns on this many of a slice's latents, at most `agent.horizon` + 1."""
    saturation: NonNegative = 0.0
    """The weight of a penalty on the policy's output before its tanh, which keeps it learning."""
    contrast: NonNegative = 0.0
    """The weight of a loss that puts each predicted latent nearer its own target than any other in
    the batch. It keeps what changes in the latent, where there is no decoder to."""
    imitation: NonNegative = 0.0
    """The weight, as a share of the mean Q, of a pull of the policy towards each slice's first
    action. It keeps the policy where the critics have data."""
    cloning: NonNegative = 10.0
    """With `--demos`, the weight of a pull of the policy towards their actions. It is not scaled
    by Q, so it fades as the critics learn."""
    latent_size: NonNegative = 0.0
    """The weight of a penalty on latents whose mean square is over 1. Without it they drift, and
    in a long run can drown out the action beside them."""
    bootstrap_encoder: Literal["online", "target"] = "online"
    """Which encoder the TD target sees the next observation through. The consistency loss needs
    the target's anyway, so `target` saves a pass."""


class TDMPCConfig(BonusSettings, AgentConfig):
    AGENT = f"{__package__}.agent:TDMPC"
    PANELS = (
        RETURN_PANEL,
        INTRINSIC_PANEL,
        Panel(
            "MPC versus DDPG",
            (
                Series("train/mpc_ratio", "MPC"),
                Series("train/mpc_ratio", "DDPG", complement=True),
                Series("train/epsilon", "epsilon"),
            ),
            limits=(0, 1),
        ),
    )
    SOURCES = ("MPC", "DDPG", "random")
    FIXED = (
        *("model", "replay", "horizon", "seed_steps", "updates_per_decision"),
        *("bonus", "normalize_bonus", "normalize_rewards"),
        *("curiosity", "disagreement", "introspective"),
    )
    ACTING = ("selection", "min_epsilon", "planner")
    SCHEDULES = ("warmup", "epsilon_period", "noise.period", "planner.horizon_ramp", "annealing")
    POLICIES: ClassVar[dict[str, dict[str, Any]]] = {
        name: {"selection": name} for name in ("dual", "mpc", "ddpg")
    }

    name: Literal["tdmpc"] = "tdmpc"
    """The algorithm."""
    selection: Selection = "dual"
    """Who acts. `dual`: the planner with probability epsilon, otherwise whichever action has the
    higher Q. `mpc`, `ddpg`: that one alone. `mpc-first`, `ddpg-first`: that one with probability
    epsilon, otherwise the other. `even`: a fair coin."""
    min_epsilon: Share = 0.4
    """Epsilon falls from 1 to this."""
    epsilon_period: Steps = 250_000
    """Env steps over which epsilon falls, counted from the start of the run."""
    warmup: Steps = 0
    """Env steps in which only the planner acts, unless `selection` is `ddpg`."""
    seed_steps: Steps = 20_000
    """Env steps of random actions before the first update."""
    updates_per_decision: Annotated[float, Field(gt=0, le=100), BeforeValidator(_update_rate)] = 1
    """Updates for each decision in each environment, the random ones included. `auto` is 1 at an
    action repeat of 4 or more, and 0.5 below that."""
    horizon: Annotated[Count, Field(le=100)] = 5
    """Decisions in a plan and in a training slice."""
    discount: Annotated[float, Field(gt=0, lt=1), BeforeValidator(_discount)] = 0.99
    """For each decision. `auto` is 0.99 where actions are not repeated, and otherwise 0.98."""
    curiosity: Literal["stored", "fading"] = "stored"
    """`stored` is the paper's: the model's error when the step was taken. `fading` is its present
    error for the size of the change, less the batch's mean, with a weight that falls as the task's
    own rewards are found. It is normalised whatever `normalize_bonus` says."""
    normalize_rewards: bool = False
    """Whether the agent learns from rewards scaled so that the largest yet is 4, so that
    one set of weights and one temperature suit every task."""
    batch_size: Count = 512
    """Slices in an update."""
    image_batch_share: Annotated[Share, Field(gt=0)] = 1.0
    """With images, which cost far more, an update has this share of `batch_size`."""
    demo_share: Annotated[Share, Field(lt=1)] = 0.0625
    """With `--demos`, the share of each batch that is drawn from them. With more, the model fits
    a few episodes at the cost of the rest."""
    shift: Annotated[int, Field(ge=0, le=32)] = 4
    """From pixels, each training slice is moved at random by up to this many."""
    learning_rate: Positive = 1e-3
    """Adam's, for the model."""
    annealing: Steps = 0
    """Env steps over which the learning rates fall to a twentieth, and the exploration noise with
    their square root. Then both start again. With 0 nothing is annealed."""
    policy_rate_ratio: Positive = 1.0
    """The DDPG policy's learning rate, as a multiple of the model's."""
    max_grad_norm: Positive = 10.0
    """Gradients are clipped to this norm."""
    tau: Annotated[float, Field(gt=0, le=1)] = 0.01
    """How far the target networks move towards the online ones."""
    target_every: Count = 2
    """Updates between moves of the target networks."""
    model: ModelConfig = Field(default_factory=ModelConfig)
    planner: PlannerConfig = Field(default_factory=PlannerConfig)
    noise: NoiseConfig = Field(default_factory=NoiseConfig)
    replay: PrioritizedReplayConfig = Field(default_factory=PrioritizedReplayConfig)
    loss: LossConfig = Field(default_factory=LossConfig)

    def slices(self, with_images: bool) -> int:
        return math.ceil(self.batch_size * (self.image_batch_share if with_images else 1))

    def useful_threads(self) -> int:
        work = self.batch_size * self.horizon * self.model.width**2
        return max(1, min(8, work // 40_000_000))
