"""Checking a run as it trains, and saying in plain words what is wrong with it."""

import logging

import torch

from ..agents.common.agent import Agent
from ..agents.common.replay import ReplayBuffer
from ..agents.common.state import state_dict, walk
from ..runs.manifest import Experience
from ..runs.status import Status
from .probes import probe_for

log = logging.getLogger(__name__)

EVERY = 2000  # env steps between checks
_STATES, _IMAGES = 128, 16  # that are assessed
_RECENT_ROWS = 1024  # from which they are taken
_VALUE_MARGIN = 0.1  # a share of the range that the rewards allow
_TAILS = 0.1, 0.9  # no state's value can pass the bounds, but a few may stray by chance
_AT_LIMIT = 0.99
_SATURATED = 0.9
# Finding no reward is no news within this share of the budget, or this many env steps.
_PATIENCE, LEAST_WAIT = 0.2, 10_000


class Health:
    """It draws no random number and changes nothing of the agent, so training is as without it."""

    def __init__(self, agent: Agent, seen: Experience, status: Status) -> None:
        """It keeps `seen` current for checkpoints, and its findings in `status.health`."""
        self._agent, self._seen, self._status = agent, seen, status
        self._probe = probe_for(agent.config, agent.model)
        self._told: set[str] = set()

    @torch.no_grad()
    def check(self) -> dict[str, float]:
        """If a check is due, make it and return its metrics."""
        agent, status = self._agent, self._status
        if agent.env_step // EVERY <= self._seen.env_step // EVERY or agent.config.REACHES_GOALS:
            return {}
        self._catch_up()
        metrics = self._measure() if agent.learner.updates else {}
        faults = {
            "reward": self._no_reward(),
            "value": _value_out_of_bounds(metrics, "value" in status.health),
            "saturation": _saturation(metrics),
        }
        status.health = {
            kind: f"{fault} {self._probe.REMEDIES.get(kind, '')}".strip()
            for kind, fault in faults.items()
            if fault
        }
        for kind in sorted(status.health.keys() - self._told):
            log.warning("step %s  %s", f"{agent.env_step:,}", status.health[kind])
            self._told.add(kind)
        return {f"health/{name}": value for name, value in metrics.items()}

    def _catch_up(self) -> None:
        """Note the rewards that are new since the last check, and at first any demonstrations'."""
        replay, seen = self._agent.replay, self._seen
        for _, node in walk(self._agent.learner) if not seen.rows else ():
            if isinstance(node, ReplayBuffer) and node is not replay:
                self._note_rewards(node, node.end)
        self._note_rewards(replay, replay.end - max(seen.rows, replay.start))
        seen.rows, seen.env_step = replay.end, self._agent.env_step

    def _note_rewards(self, replay: ReplayBuffer, count: int) -> None:
        seen = self._seen
        if count <= 0 or not (acted := replay.newest("age", count) > 0).any():
            return
        seen.terminated |= bool(replay.newest("terminal", count).any())
        for name in {"reward", "bonus"} & {"reward", *replay.extra_columns}:
            low, high = map(float, replay.newest(name, count)[acted].aminmax())
            before = seen.ranges.get(name, (low, high))
            seen.ranges[name] = min(low, before[0]), max(high, before[1])

    def _measure(self) -> dict[str, float]:
        agent, probe, replay = self._agent, self._probe, self._agent.replay
        count = _IMAGES if agent.model.spec.pixels else _STATES
        oldest = max(replay.start + replay.history * (replay.start > 0), replay.end - _RECENT_ROWS)
        rows = torch.linspace(0, replay.end - 1 - oldest, count, device=replay.device).long()
        envs = torch.arange(count, device=replay.device) % replay.num_envs
        if probe.needs_calibrating:
            probe.calibrate(state_dict(agent.learner, agent.model))
        values, actions = probe.assess(replay.observations(oldest + rows, envs))
        metrics = {}
        if values is not None:
            low, high = (probe.in_task_units(values.float().quantile(x)) for x in _TAILS)
            metrics = {"value_low": low, "value_high": high, **self._bounds()}
        if actions is not None:
            metrics["saturation"] = float((actions.abs() > _AT_LIMIT).float().mean())
        return metrics

    def _bounds(self) -> dict[str, float]:
        """Return what the worst and the best reward yet would add up to, were it paid for ever.

        An episode may also end at once, so the range includes 0.
        """
        probe, ranges = self._probe, self._seen.ranges
        if not (probe.discount and 0 < probe.discount < 1 and any(ranges.get("reward", ()))):
            return {}
        low, high = (
            (reward + bonus * probe.bonus_weight / probe.reward_scale) / (1 - probe.discount)
            for reward, bonus in zip(ranges["reward"], ranges.get("bonus", (0, 0)), strict=True)
        )
        return {"value_floor": min(0.0, low), "value_ceiling": max(0.0, high)}

    def _no_reward(self) -> str:
        """A constant reward teaches something only if episodes can be cut short or drawn out."""
        seen, env_step = self._seen, self._agent.env_step
        wait = max(_PATIENCE * self._status.steps, 2 * self._agent.config.seed_steps, LEAST_WAIT)
        low, high = seen.ranges.get("reward", (0, 0))
        if env_step < wait or low != high or (high and seen.terminated):
            return ""
        same = f": every decision has paid {high:.3g}" * bool(high)
        return f"No reward has been found in {env_step:,} env steps{same}."


def _value_out_of_bounds(metrics: dict[str, float], found_before: bool) -> str:
    """Once it is found there is no margin, so that the finding does not come and go."""
    if "value_ceiling" not in metrics:
        return ""
    floor, ceiling = metrics["value_floor"], metrics["value_ceiling"]
    margin = _VALUE_MARGIN * (ceiling - floor) * (not found_before)
    if metrics["value_high"] > ceiling + margin:
        value, limit = metrics["value_high"], f"at most {ceiling:,.4g}"
    elif metrics["value_low"] < floor - margin:
        value, limit = metrics["value_low"], f"at least {floor:,.4g}"
    else:
        return ""
    return f"The value has reached {value:,.4g}, where the rewards so far allow {limit}."


def _saturation(metrics: dict[str, float]) -> str:
    if (share := metrics.get("saturation", 0)) < _SATURATED:
        return ""
    return f"The policy's actions are saturated: {share:.0%} of them are at a limit."
