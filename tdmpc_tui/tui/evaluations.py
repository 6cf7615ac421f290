"""Evaluations made after training, in words."""

from ..config.tasks import GOAL_TASKS
from ..runs.evaluations import SavedEvaluation
from .text import counted, figure


def scores(evaluation: SavedEvaluation, task: str) -> str:
    parts = []
    if evaluation.mean is not None and task not in GOAL_TASKS:
        parts.append(f"return {figure(evaluation.mean)} ± {figure(evaluation.std, 2)}")
    if evaluation.success_rate is not None:
        parts.append(f"success {evaluation.success_rate:.0%}")
    failed = f", of which {evaluation.failed_episodes} failed" * bool(evaluation.failed_episodes)
    episodes = counted(len(evaluation.returns), "episode")
    return f"{' and '.join(parts) or 'no score'} over {episodes}{failed}"
