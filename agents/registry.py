"""The agents that a preset can name. Only `build_agent` imports torch."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .common.acceleration import Accelerator
    from .core import Agent, Spec
    from .settings import AgentConfig

# name -> (config class, agent class), as "module:attribute"
AGENTS = {
    "tdmpc": (".tdmpc.config:TDMPCConfig", ".tdmpc.agent:TDMPC"),
    "muzero": (".muzero.config:MuZeroConfig", ".muzero.agent:MuZero"),
    "lexa": (".lexa.config:LEXAConfig", ".lexa.agent:LEXA"),
    "introspective": (
        ".introspective.config:IntrospectiveConfig",
        ".introspective.agent:Introspective",
    ),
}


def _load(location: str) -> type:
    module, attribute = location.split(":")
    return getattr(import_module(module, __package__), attribute)


def config_class(name: str) -> type[AgentConfig]:
    return _load(AGENTS[name][0])


def build_agent(
    config: AgentConfig, spec: Spec, num_envs: int, seed: int, accelerator: Accelerator
) -> Agent:
    return _load(AGENTS[config.name][1])(config, spec, num_envs, seed, accelerator)
