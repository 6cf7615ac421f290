"""Evaluations made after training, in words."""

from ..config.tasks import GOAL_TASKS
from ..runs.evaluations import SavedEvaluation
from .text import counted, format_number


def describe_scores(evaluation: SavedEvaluation, task: str) -> str:
    parts = []
    if evaluation.mean is not None and task not in GOAL_TASKS:
        parts.append(
            f"return {format_number(evaluation.mean)} ± {format_number(evaluation.std, 2)}"
        )
    if evaluation.success_rate is not None:
        parts.append(f"success {evaluation.success_rate:.0%}")
    episodes = counted(len(evaluation.returns), "episode")
    if evaluation.failed_episodes:
        episodes += f", of which {evaluation.failed_episodes} failed"
    return f"{' and '.join(parts) or 'no score'} over {episodes}"
