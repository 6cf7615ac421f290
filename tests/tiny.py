"""Every agent but TD-MPC, as a preset and overrides that make a whole run take about a second."""

LOOP = {
    "steps": 640,
    "env.num_envs": 2,
    "agent.seed_steps": 160,
    "agent.replay.capacity": 240,
    "agent.batch_size": 8,
    "agent.updates_per_decision": 0.1,
    "eval": {"every": 320, "episodes": 2},
    "checkpoint.every": 160,
    "log.every": 80,
    "runtime.device": "cpu",
}
_DQN = LOOP | {"env.episode_limit": 40, "agent.updates_per_decision": 1, "agent.target_every": 7}
DQN = "introspective/mountain-car", _DQN | {"agent.introspective.steps": 6}

SMALL_MUZERO = {
    "agent.model": {"latent": 4, "width": 8, "depth": 1},
    "agent.search.simulations": 3,
    "agent.unroll": 2,
}
_MUZERO = LOOP | SMALL_MUZERO | {"agent.reanalyse.target_every": 7}
CARTPOLE = "muzero/cartpole", _MUZERO | {"agent.replay.priority_exponent": 0.5}
GAME = "muzero/connect-four", _MUZERO | {"env.frames": 2, "eval.opponent": "mcts:4"}
SAMPLED = (
    "muzero/cartpole-swingup",
    _MUZERO | {"env.episode_limit": 80, "agent.search.kind": "puct"},
)

SMALL_LEXA = {
    "agent.world": {"memory": 8, "latent": 4, "width": 8, "channels": 2},
    "agent.behaviour": {"width": 8, "depth": 2, "horizon": 3, "target_every": 3},
    "agent.disagreement": {"members": 2, "width": 8, "depth": 1},
    "agent.temporal": {"width": 8, "depth": 1, "pairs": 8, "negatives": 4},
    "agent.slice_length": 4,
}
_LEXA = LOOP | SMALL_LEXA | {"env.episode_limit": 80}
POINT_MASS = (
    "lexa/point-mass",
    _LEXA
    | {"agent.distance": "temporal", "env.action_repeat": 8, "agent.updates_per_decision": 0.5},
)
WALKER = "lexa/walker-state", _LEXA | {"agent.distance": "cosine"}
