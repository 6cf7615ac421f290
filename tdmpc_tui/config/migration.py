"""Bringing the config of an older run folder up to the present format."""

from .tables import Table, flatten, merge, nest
from .tasks import ATARI_PREFIX, GYM_PREFIX

FORMAT_VERSION = 2

# The values that release 0.1's recipes had, wherever the same command now gives another.
RETUNED: dict[str, tuple[object, ...]] = {
    "env.num_envs": (4,),
    "env.lighting": ("plain",),
    "agent.beta": (0.1,),
    "agent.curiosity": ("stored",),
    "agent.discount": (0.98,),
    "agent.updates_per_decision": (0.025, 0.07, 0.5, 1),
    "agent.seed_steps": (2000,),
    "agent.batch_size": (16, 128),
    "agent.learning_rate": (4e-4, 6e-4, 1e-3),
    "agent.annealing": (0,),
    "agent.image_batch_share": (1,),
    "agent.shift": (4,),
    "agent.model.channels": (32,),
    "agent.model.critics": (1,),
    "agent.model.latent": (32,),
    "agent.model.encoder_width": (128,),
    "agent.model.width": (128,),
    "agent.planner.samples": (48,),
    "agent.planner.policy_samples": (8,),
    "agent.planner.elites": (8,),
    "agent.planner.policy_pull": (0,),
    "agent.noise.period": (20_000,),
    "agent.noise.smoothing": (0.2,),
    "agent.loss.saturation": (0.002, 0.003),
    "agent.replay.recency": (0,),
    "agent.loss.bootstrap_encoder": ("online",),
    "agent.loss.huber": (0,),
    "agent.loss.imitation": (0, 0.002),
    "agent.loss.latent_size": (0,),
    "agent.loss.td_lambda": (0,),
    # muzero/connect-four
    "agent.search.eval_simulations": (0,),
    "agent.search.min_range": (1,),
    # lexa/walker-state
    "env.training_limit": (0,),
    "agent.distance": ("decoded",),
    "agent.near_goals": (0,),
    "agent.world.goal_looks": (1,),
    "agent.world.learning_rate": (1e-3,),
    "agent.behaviour.horizon": (10,),
    "agent.behaviour.stride": (2,),
    "agent.behaviour.explorer_stride": (1,),
    "agent.behaviour.noise": (1,),
    "agent.behaviour.discount": (0.97,),
}


def migrate(table: Table) -> Table:
    """Return a table of the present format that means what `table` did."""
    if table.get("format_version") == 1:
        table = merge(table, nest(_from_format_1(flatten(table))))
    return table


def had_other_rules(task: str) -> bool:
    """Whether format 1 read this task differently, as `env.rules` describes."""
    return task.startswith(GYM_PREFIX) and not task.startswith(ATARI_PREFIX)


def _from_format_1(old: Table) -> Table:
    """Return the dotted settings that keep a run of format 1 as it was trained."""
    changes: Table = {"format_version": 2}
    if had_other_rules(str(old.get("task"))):
        changes["env.rules"] = old.get("env.rules", 1)
    if old.get("env.observation") == "pixels" and "agent.model.reconstruction" in old:
        changes["agent.model.reconstruction"] = 0.0  # it had no decoder for images
    always_normalized = old.get("agent.bonus") in ("disagreement", "introspective")
    if old.get("agent.name", "tdmpc") == "tdmpc" and always_normalized:
        changes["agent.normalize_bonus"] = True
    return changes
