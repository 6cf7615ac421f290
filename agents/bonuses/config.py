"""The settings that choose, shape and weigh an exploration bonus."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo

from ..settings import Count, Depth, NonNegative, Positive, Settings, Width

DEFAULT_WEIGHTS = {"curiosity": 0.01, "disagreement": 0.3, "introspective": 0.3}


class IntrospectiveSettings(Settings):
    model: Literal["deep", "linear"] = "deep"
    """`deep` is a network. `linear` points from the failures' mean features to the successes'."""
    loss: Literal["episode", "step"] = "episode"
    """Whether the deep reward's sum over an `episode` is fitted to +1 or -1, or each `step`'s."""
    success: Literal["quantile", "positive", "terminal", "survival"] = "quantile"
    """A success is an episode whose return is above the `quantile` or is `positive`, or one that
    had a real ending (`terminal`), or had none (`survival`)."""
    quantile: Annotated[float, Field(gt=0, lt=1)] = 0.7
    """Of the remembered episodes' returns, for that rule."""
    sparsity: Annotated[float, Field(ge=0, lt=2)] = 0.5
    """Lambda, the weight of the deep reward's absolute value. From 2 on the reward would be 0."""
    frozen: bool = False
    """Whether a step keeps the reward that it had when taken, instead of the current one."""
    memory: Count = 1000
    """The newest episodes that it learns from, for as long as the replay holds them."""
    episodes: Annotated[Count, Field(le=1024)] = 8
    """Episodes in an update of the deep reward."""
    steps: Annotated[Count, Field(le=4096)] = 100
    """Decisions taken from each episode. Those of a longer one are spread evenly over it."""
    every: Count = 4
    """The agent's updates for each of the deep reward's."""
    width: Width = 64
    """The two hidden layers of the deep reward."""
    learning_rate: Positive = 1e-3
    """Adam's, for the deep reward."""


class EnsembleSettings(Settings):
    members: Annotated[Count, Field(ge=2, le=64)] = 5
    """Networks that predict the next latent. They differ only in their first weights."""
    width: Width = 64
    """Each member's hidden layers."""
    depth: Depth = 2
    """How many of those there are."""
    measure: Literal["variance", "log-deviation"] = "variance"
    """The members' mean `variance`, as in LEXA's paper, or the log of their mean deviation, as in
    its released code."""
    learning_rate: Positive = 1e-3
    """Adam's, for the ensemble."""


def _own_weight(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, dict):
        return value
    if unknown := value.keys() - DEFAULT_WEIGHTS:
        raise ValueError(f"'{min(unknown)}' is not one of {', '.join(DEFAULT_WEIGHTS)}")
    weights = DEFAULT_WEIGHTS | value
    return weights.get(info.data.get("bonus", ""), weights["curiosity"])


class BonusSettings(Settings):
    bonus: Literal["curiosity", "disagreement", "introspective", "none"] = "curiosity"
    """The intrinsic reward."""
    beta: Annotated[NonNegative, BeforeValidator(_own_weight)] = Field(default_factory=dict)  # type: ignore[assignment]
    """The agent learns from the task's reward plus beta / 2 times the bonus. Each bonus has its
    own default, and a table such as `{ curiosity = 0.1 }` changes only some."""
    normalize_bonus: bool = Field(
        default_factory=lambda given: given.get("bonus") in ("disagreement", "introspective")
    )
    """Whether the bonus is divided by its mean size, and capped at 10. By default `disagreement`
    and `introspective` are, since their size changes by orders of magnitude as they learn."""
    disagreement: EnsembleSettings = Field(default_factory=EnsembleSettings)
    introspective: IntrospectiveSettings = Field(default_factory=IntrospectiveSettings)
