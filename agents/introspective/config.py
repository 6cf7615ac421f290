"""The settings of DQN with a learned reward. The defaults are for Mountain Car."""

from typing import Annotated, Literal

from pydantic import Field

from ..bonuses.config import IntrospectiveSettings
from ..settings import (
    INTRINSIC_PANEL,
    RETURN_PANEL,
    AgentConfig,
    Count,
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


class EpsilonConfig(Settings):
    start: Share = 1.0
    """The chance of a random action, at first."""
    end: Share = 0.01
    """The same, at the end of the period."""
    period: Steps = 40_000
    """Env steps from `start` to `end`."""


class IntrospectiveConfig(AgentConfig):
    AGENT = f"{__package__}.agent:Introspective"
    PANELS = (
        RETURN_PANEL,
        INTRINSIC_PANEL,
        Panel(
            "Decisions an episode",
            (Series("train/decisions", "each"), Series("train/recent_decisions", "last 30")),
        ),
    )
    SOURCES = ("greedy", "random")
    FIXED = (
        *("width", "replay", "seed_steps", "updates_per_decision", "bonus", "introspective"),
        *("batch_size", "target_every"),  # which shape the batches drawn ahead
    )
    ACTING = ("beta",)
    SCHEDULES = ("epsilon.period",)

    name: Literal["introspective"] = "introspective"
    """The algorithm."""
    bonus: Literal["introspective", "none"] = "introspective"
    """With `none` this is plain Q-learning."""
    use: Literal["target", "choice"] = "target"
    """Whether the learned reward is added to the TD `target`, or only to Q in the `choice` of
    action. These are the paper's Q-learning and exploration variants."""
    beta: NonNegative = 1.0
    """The weight of the learned reward."""
    seed_steps: Steps = 400
    """Env steps before the first update."""
    updates_per_decision: Annotated[float, Field(gt=0, le=100)] = 0.5
    """Updates for each decision in each environment."""
    discount: Annotated[float, Field(gt=0, lt=1)] = 0.99
    """For each decision."""
    lookahead: Annotated[Count, Field(le=100)] = 4
    """Real rewards in a TD target, before it bootstraps. 1 is the textbook's Q-learning."""
    width: Width = 64
    """The two hidden layers of the Q network."""
    batch_size: Count = 128
    """Transitions in an update."""
    demo_share: Annotated[Share, Field(lt=1)] = 0.25
    """With `--demos`, the share of each batch that is drawn from them."""
    learning_rate: Positive = 1e-3
    """Adam's, for the Q network."""
    max_grad_norm: Positive = 10.0
    """Gradients are clipped to this norm."""
    target_every: Count = 100
    """Updates between copies to the target network."""
    epsilon: EpsilonConfig = Field(default_factory=EpsilonConfig)
    replay: ReplayConfig = Field(default_factory=ReplayConfig)
    introspective: IntrospectiveSettings = Field(default_factory=IntrospectiveSettings)

    def updates_to_repay_compiling(self) -> int:
        return 100_000  # an update is short even without

    def suits_bf16(self) -> bool:
        return False  # actions differ by 1% of Q, which is about what bf16 can resolve
