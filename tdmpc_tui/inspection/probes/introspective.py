"""DQN has no model, and shows the value of each action."""

from torch import Tensor

from ...agents.core import Obs
from ...agents.introspective.config import IntrospectiveConfig
from ...agents.introspective.model import DQNModel
from ..readings import Reading
from .probe import Probe, Situation


class DQNProbe(Probe):
    REMEDIES = {  # noqa: RUF012
        "value": "Try a higher agent.target_every or a lower agent.learning_rate.",
        "reward": "Try a higher agent.beta or agent.epsilon.end, or a denser reward.",
    }

    def __init__(self, config: IntrospectiveConfig, model: DQNModel) -> None:
        super().__init__(config, model)
        self.discount = config.discount
        self.bonus_weight = config.beta * (config.bonus != "none" and config.use == "target")

    def read(self, reading: Reading, situation: Situation) -> None:
        values = self._values(self.observed(situation))[0].tolist()
        reading.action_values = {name: values[action] for action, name in situation.names.items()}
        reading.value = values[int(reading.action)]

    def assess(self, obs: Obs) -> tuple[Tensor, None]:
        return self._values(obs).amax(1), None

    def _values(self, obs: Obs) -> Tensor:
        return self.model.frozen(self.model.normalizer(obs))
