"""One decision plus one update, against the plain reference in `tests/`, on the same device.

Both are timed in one process, in alternating rounds, at the end of their schedules. The product
pays for sampling its replay and for the bonus; the reference is handed its batch.
"""

import argparse
from statistics import median

import torch

from tdmpc_tui.agents.core import OBSERVATION
from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.config.tables import parse_overrides
from tdmpc_tui.training.timing import seconds_per_call, warmed_up
from tdmpc_tui.training.trainer import Trainer
from tests.reference import Reference

from . import ledger

PRESETS = ["paper/fish-swim", "paper/humanoid-walk"]
ROUNDS = 5


def product(trainer: Trainer):
    for _ in range(50):
        trainer.step()
    step = trainer.envs.step()

    def pair() -> None:
        trainer.agent.observe(step, trainer.agent.act(step))
        trainer.update()

    return pair


def reference(trainer: Trainer):
    config, spec, device = trainer.config.agent, trainer.envs.spec, trainer.accelerator.device
    (size,) = spec.obs[OBSERVATION].shape
    plain = Reference(config, size, spec.action_size, device)
    plain.online.copy_from(trainer.agent.weights())
    H, B, A, search = config.horizon, config.batch_size, spec.action_size, config.planner
    obs = torch.randn(H + 1, B, size, device=device)
    batch = obs, torch.rand(H, B, A).to(device), *torch.rand(H + 1, B).to(device).split(H)
    shapes = {
        "plans": (search.iterations, H, search.samples, A),
        "values": (search.iterations, search.samples + search.policy_samples, A),
        "proposals": (H, search.policy_samples, A),
        "exploration": (2, A),
        "target": (H, B, A),
        "policy": (H + 1, B, A),
    }

    def pair() -> None:
        noise = {name: torch.randn(shape, device=device) for name, shape in shapes.items()}
        noise |= {"elite": torch.rand(()).item(), "coin": torch.rand(()).item()}
        plain.act(obs[0, 0], False, noise, 0.05, H, config.min_epsilon, explore=True)[0].cpu()
        plain.update(*batch[:3], batch[3][0], noise)

    return pair


def compare(trainer: Trainer, seconds: float) -> dict:
    pairs = {"product": product(trainer), "reference": reference(trainer)}
    times: dict[str, list[float]] = {name: [] for name in pairs}
    for _ in range(1 + ROUNDS):  # the first only warms up
        for name, pair in pairs.items():
            times[name].append(seconds_per_call(pair, trainer.accelerator.device, seconds))
    ours, plain = times["product"][1:], times["reference"][1:]
    ratios = [slow / fast for fast, slow in zip(ours, plain, strict=True)]
    figures = {"product_ms": 1000 * median(ours), "reference_ms": 1000 * median(plain)}
    figures |= {"ratio": median(ratios), "lowest": min(ratios), "highest": max(ratios)}
    runtime = trainer.runtime.model_dump(exclude={"device"})
    return runtime | {key: round(x, 2) for key, x in figures.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presets", nargs="+", default=PRESETS)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--seconds", type=float, default=1, help="for each round")
    options = parser.parse_args()
    for name in options.presets:
        row = compare(warmed_up(resolve(name, parse_overrides(options.set))), options.seconds)
        ledger.append("speed", [{"preset": name} | row], within=["hardware"])
