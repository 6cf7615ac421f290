"""MuZero's settings. The defaults suit a small task with vector observations."""

from typing import Annotated, Literal

from pydantic import Field

from ..settings import (
    MAX_STEPS,
    RETURN_PANEL,
    AgentConfig,
    Count,
    Depth,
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


class ModelConfig(Settings):
    kind: Literal["mlp", "tower"] = "mlp"
    """`tower` has residual convolutions, for a board or a lone image. Anything else gets MLPs."""
    latent: Width = 32
    """The size of an MLP's latent, or a tower's channels."""
    width: Width = 128
    """The hidden layers of the MLPs, and of a tower's heads."""
    depth: Depth = 2
    """Hidden layers in each MLP, or residual blocks in each tower."""
    head: Literal["cells", "mean"] = "cells"
    """What a tower's heads see: each cell, or the mean over the cells, which learns a count of
    territory from far fewer games."""
    image_encoder: Literal["convolutions", "patches"] = "convolutions"
    """How MLPs see an image: through TD-MPC's four `convolutions`, or through two that start from
    4x4 `patches`, at a small part of the cost."""
    support: Annotated[Count, Field(le=1000)] = 20
    """Values and rewards are distributions over the integers from minus this to this, after
    squashing: 20 reaches 422, and 300 reaches 58,706. A board game's are not squashed, and need
    only 1."""
    latent_norm: Literal["layer", "min-max"] = "layer"
    """Each latent is standardised, or scaled to [0, 1] as in the paper."""
    reconstruction: NonNegative = 0.0
    """The weight of a loss that makes each unrolled latent linearly decodable to its
    observation. With 0 there is no decoder. A tower on images takes none."""
    min_std: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """The least deviation of the Gaussian that continuous actions are drawn from."""


class SearchConfig(Settings):
    kind: Literal["gumbel", "puct"] = "gumbel"
    """`puct` is the paper's rule. `gumbel` improves the policy even with few simulations."""
    simulations: Annotated[Count, Field(le=10_000)] = 16
    """Calls of the network for each decision."""
    eval_simulations: Annotated[int, Field(ge=0, le=10_000)] = 0
    """Outside training, a decision gets at least this many."""
    candidates: Count = 16
    """`gumbel`: the root actions that enter sequential halving."""
    value_scale: Positive = 0.1
    """`gumbel`: how far values move the policy."""
    min_range: Positive = 1e-8
    """`gumbel`: a node's values are stretched to fill [0, 1], but as if they spanned at least this.
    Where their scale is known, it keeps noise from passing for a preference."""
    prior_weight: Annotated[Share, Field(gt=0)] = 1.0
    """The prior's logits are multiplied by this. At 1, Reanalyse sharpens a policy for ever, until
    no value can overrule it."""
    dirichlet_alpha: Positive = 0.25
    """`puct`: the concentration of the noise on the root's prior, in training."""
    dirichlet_share: Share = 0.25
    """`puct`: that noise's share of the prior."""


class ExplorationConfig(Settings):
    temperature: NonNegative = 1.0
    """`puct` acts in proportion to visits^(1 / temperature) in training. This is the first."""
    final_temperature: NonNegative = 1.0
    """The same, at the end of the period."""
    period: Steps = 0
    """Env steps from the first temperature to the final one."""
    moves: Annotated[int, Field(ge=0)] = 0
    """After this many decisions of an episode, `puct` takes the most visited action. 0 is never."""
    random_share: Share = 0.0
    """The chance of a random legal action in training, with either search."""


class ReanalyseConfig(Settings):
    share: Share = 0.0
    """The share of each batch whose policy targets come from a new search."""
    positions: Count = 1
    """How many of such a slice's positions are searched. The rest have no policy target."""
    values: bool = False
    """Whether value targets bootstrap from a target network, instead of from the stored search."""
    target_every: Count = 100
    """Updates between copies to that network."""


class LossConfig(Settings):
    value: NonNegative = 1.0
    """The weight of the value loss. The policy's and the reward's are 1."""
    consistency: NonNegative = 0.0
    """The weight of a loss that aligns each unrolled latent with its real observation's."""


class MuZeroConfig(AgentConfig):
    AGENT = f"{__package__}.agent:MuZero"
    PANELS = (
        RETURN_PANEL,
        Panel("Losses", tuple(Series(f"loss/{x}", x) for x in ("policy", "value", "reward"))),
        Panel(
            "Search",
            (
                Series("train/overruled_ratio", "overrules the prior"),
                Series("train/search_confidence", "confidence"),
            ),
            limits=(0, 1),
        ),
    )
    SOURCES = ("search", "random")
    FIXED = (
        *("model", "replay", "unroll", "seed_steps", "updates_per_decision", "sampled_actions"),
        "reanalyse.values",
    )
    ACTING = ("search",)
    SCHEDULES = ("exploration.period", "annealing")
    PLAYS_GAMES = True

    name: Literal["muzero"] = "muzero"
    """The algorithm."""
    seed_steps: Steps = 200
    """Env steps of random actions before the first update."""
    updates_per_decision: Annotated[float, Field(gt=0, le=100)] = 0.5
    """Updates for each decision in each environment."""
    unroll: Annotated[Count, Field(le=100)] = 5
    """K, the steps for which the model is unrolled in training."""
    lookahead: Annotated[Count, Field(le=1000)] = 5
    """n, the real rewards in a value target before it bootstraps."""
    discount: Annotated[float, Field(gt=0, le=1)] = 0.997
    """For each decision. In a two-player game it is negated, since the mover changes."""
    sampled_actions: Annotated[Count, Field(ge=2, le=256)] = 8
    """Continuous actions drawn at each node of the search."""
    batch_size: Count = 128
    """Slices in an update."""
    learning_rate: Positive = 1e-3
    """Adam's."""
    annealing: Steps = 0
    """Env steps over which the learning rate falls to a twentieth, and then starts again. With 0 it
    stays as it is."""
    max_grad_norm: Positive = 5.0
    """Gradients are clipped to this norm."""
    model: ModelConfig = Field(default_factory=ModelConfig)
    search: SearchConfig = Field(default_factory=SearchConfig)
    exploration: ExplorationConfig = Field(default_factory=ExplorationConfig)
    reanalyse: ReanalyseConfig = Field(default_factory=ReanalyseConfig)
    replay: PrioritizedReplayConfig = Field(default_factory=PrioritizedReplayConfig)
    loss: LossConfig = Field(default_factory=LossConfig)

    def useful_threads(self) -> int:
        return min(8, max(1, self.model.latent // 24)) if self.model.kind == "tower" else 1

    def updates_to_repay_compiling(self) -> int:
        # A wide tower's time is all in its convolutions, and tracing one takes gigabytes.
        is_wide = self.model.kind == "tower" and self.model.latent >= 128
        return MAX_STEPS if is_wide else super().updates_to_repay_compiling()

    def suits_bf16(self) -> bool:
        return self.model.kind == "tower" or self.model.width >= 256
