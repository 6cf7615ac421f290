"""One probe for each agent. They know its networks, so that the rest of this package need not."""

from importlib import import_module

from ...agents.common.agent import Model
from ...agents.settings import AgentConfig
from .probe import Probe

_PROBES = {
    "tdmpc": "TDMPCProbe",
    "muzero": "MuZeroProbe",
    "lexa": "LEXAProbe",
    "introspective": "DQNProbe",
}


def probe_for(config: AgentConfig, model: Model) -> Probe:
    """Only this agent's code is imported. An agent from another package gets the plain probe."""
    if config.name not in _PROBES:
        return Probe(config, model)
    return getattr(import_module(f".{config.name}", __name__), _PROBES[config.name])(config, model)
