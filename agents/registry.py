"""The agents that a preset can name. Looking one up imports only its config, and so no torch.

Another package adds an agent with an entry point in the group `tdmpc_tui.agents`, which names its
config class as the table below does.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .common.agent import Agent
    from .settings import AgentConfig

_BUILT_IN = {
    "tdmpc": f"{__package__}.tdmpc.config:TDMPCConfig",
    "muzero": f"{__package__}.muzero.config:MuZeroConfig",
    "lexa": f"{__package__}.lexa.config:LEXAConfig",
    "introspective": f"{__package__}.introspective.config:IntrospectiveConfig",
}


class _Registry(Mapping[str, str]):
    """Installed packages are searched only for a name that is not built in, as that is slow."""

    def __getitem__(self, name: str) -> str:
        return _BUILT_IN.get(name) or _installed()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_installed())

    def __len__(self) -> int:
        return len(_installed())


@cache
def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points

    return _BUILT_IN | {entry.name: entry.value for entry in entry_points(group="tdmpc_tui.agents")}


AGENTS = _Registry()


def config_class(name: str) -> type[AgentConfig]:
    return pkgutil.resolve_name(AGENTS[name])


def agent_class(config: AgentConfig) -> type[Agent]:
    return pkgutil.resolve_name(config.AGENT)
