"""This project, through the loop of an ordinary run. Like the peers, it writes no files."""

from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.training.loop import train_until
from tdmpc_tui.training.trainer import Trainer

from . import EPISODES, Heat


class TDMPC:
    def __init__(self, heat: Heat) -> None:
        fixed = {"seed": heat.seed, "runtime.device": "cpu", "runtime.threads": 1}
        config = resolve(heat.preset, heat.overrides | fixed)
        if config.task != heat.task:
            raise ValueError(f"{heat.preset} trains {config.task}, not {heat.task}.")
        self._trainer, self._seed = Trainer(config), heat.seed
        self._trainer.warm_up()

    def train_until(self, env_step: int) -> int:
        train_until(self._trainer, env_step)
        return self._trainer.envs.env_step

    def evaluate(self, needed: float) -> float:
        return self._trainer.evaluator().evaluate(EPISODES, self._seed).mean


build = TDMPC
