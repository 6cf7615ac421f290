"""What every agent's settings are built from. Like them, it imports no torch."""

import re
from decimal import Decimal
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

MAX_STEPS = 10**12

_COUNT = re.compile(r"(\d{1,20}(\.\d{1,20})?|\.\d{1,20})(e\+?\d{1,2})? ?([kmb%]?)", re.ASCII)
_THOUSANDS = re.compile(r"\d{1,3}([, ]\d{3})+", re.ASCII)
_DOTTED = re.compile(r"[1-9]\d{0,2}\.\d{3}", re.ASCII)
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}


class _MaybeThousands(float):
    """A number that was written like `100.000`."""


def parse_float(text: str) -> float:
    """For TOML's reader, which would turn a German 100.000 steps into 100 without a trace."""
    return (_MaybeThousands if _DOTTED.fullmatch(text) else float)(text)


def parse_steps(value: Any, budget: int | None = None) -> Any:
    """Read `100k`, `1e5`, `100_000` or, given a budget, a share of it such as `10%`."""
    if isinstance(value, _MaybeThousands):
        value = f"{value:.3f}"
    if not isinstance(value, str):
        return _whole(value)
    text = " ".join(value.lower().replace("_", "").split())
    if _THOUSANDS.fullmatch(text):
        return int(re.sub("[, ]", "", text))
    match = _COUNT.fullmatch(text)
    if not match or (match[4] == "%" and budget is None):
        raise ValueError("expected a number of steps, such as 100000, 100k, 1e5 or 1M")
    number, unit = Decimal(match[1] + (match[3] or "")), match[4]
    if unit == "%" and budget is not None:
        return int(number * budget / 100)
    if _DOTTED.fullmatch(text):
        raise ValueError(f"the point could mark thousands: write {text.replace('.', '')}")
    if (steps := number * _UNITS[unit]) % 1:
        raise ValueError("expected a whole number of steps")
    return int(steps)


def _steps(value: Any, info: ValidationInfo) -> Any:
    return parse_steps(value, (info.context or {}).get("budget"))


def _whole(value: Any) -> Any:
    return int(value) if type(value) is float and value.is_integer() else value


Steps = Annotated[int, Field(ge=0, le=MAX_STEPS), BeforeValidator(_steps)]
Count = Annotated[int, Field(ge=1, le=100_000), BeforeValidator(_whole)]
Width = Annotated[Count, Field(le=8192)]
Depth = Annotated[Count, Field(le=64)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]


class Settings(BaseModel):
    """A frozen table of settings. The docstring under each field is its documentation."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class ReplayConfig(Settings):
    capacity: Annotated[Steps, Field(ge=1)] = 1_000_000
    """Env steps of experience that are kept."""


class PrioritizedReplayConfig(ReplayConfig):
    priority_exponent: Share = 0.6
    """How strongly slices with a large error in their value are preferred. 0 samples uniformly."""
    importance_exponent: Share = 0.4
    """How fully the loss makes up for that preference."""
    recency: Share = 0.0
    """Without priorities: how strongly newer slices are preferred. At 0.5 the newest is drawn
    three times as often as the oldest."""


class Series(NamedTuple):
    """One curve: a metric's tag and its label, drawn as `1 - value` if `complement`."""

    tag: str
    label: str
    complement: bool = False


class Panel(NamedTuple):
    """One of the three plots that summarise a run."""

    title: str
    series: tuple[Series, ...]
    limits: tuple[float, float] | None = None


RETURN_PANEL = Panel(
    "Episode return", (Series("train/return", "train"), Series("eval/return", "eval"))
)
INTRINSIC_PANEL = Panel("Intrinsic reward", (Series("train/intrinsic_reward", "bonus"),))


class AgentConfig(Settings):
    """What the app may ask of any agent without loading it."""

    # The agent's class, as "module:name".
    AGENT: ClassVar[str]
    # The plots that summarise a run: up to three.
    PANELS: ClassVar[tuple[Panel, ...]] = (RETURN_PANEL,)
    # Who can choose an action; `Decision.SOURCE` indexes this.
    SOURCES: ClassVar[tuple[str, ...]] = ()
    # Keys, or whole tables, that saved state depends on, so that a resume cannot change them.
    FIXED: ClassVar[tuple[str, ...]] = ()
    # Keys, or whole tables, that matter when only acting, so that `eval --set` takes them.
    ACTING: ClassVar[tuple[str, ...]] = ()
    # Keys that presets give as shares of the budget, and that a longer budget leaves as they are.
    SCHEDULES: ClassVar[tuple[str, ...]] = ()
    # The values of `eval.policy` beside `default`, and the settings that each stands for.
    POLICIES: ClassVar[dict[str, dict[str, Any]]] = {}
    # Whether it keeps to legal moves, and knows that the other player's gain is its loss.
    PLAYS_GAMES: ClassVar[bool] = False
    # Whether it learns with no reward, and follows `Step.goal`.
    REACHES_GOALS: ClassVar[bool] = False

    name: str
    """The algorithm."""
    seed_steps: Steps = 0
    """Env steps before the first update."""
    updates_per_decision: float = 1
    """Updates for each decision in each environment."""

    def useful_threads(self) -> int:
        """The CPU threads beyond which this agent gets no faster."""
        return 1

    def updates_to_repay_compiling(self) -> int:
        """The run length from which `runtime.compile = auto` compiles, on a CPU."""
        return 5000

    def suits_bf16(self) -> bool:
        """Whether `runtime.precision = auto` takes bf16 where the hardware has it."""
        return True

    def updates_by(self, env_step: int, decisions: int) -> int:
        """How many updates there should have been by now."""
        return int(decisions * self.updates_per_decision) * (env_step >= self.seed_steps)
