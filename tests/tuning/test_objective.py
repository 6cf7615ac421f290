"""Scoring runs, and pruning trials."""

import json
import math

import pytest

from tdmpc_tui import InputError
from tdmpc_tui.runs.folder import Run
from tdmpc_tui.tuning.objective import Evaluation, Goal, Objective, Result

GOAL = Goal(steps=400, target=800, seconds=10)


def curve(*scores, pace=1.0):
    return [Evaluation(100 * n, pace * n, score) for n, score in enumerate(scores, 1)]


@pytest.mark.parametrize(
    ("kind", "evaluations", "value"),
    [
        ("score", curve(0, 900, 0, 400), 0.5),
        ("steps", curve(0, 800, 0, 900), 200),
        ("seconds", curve(0, 800, 0, 900, pace=1.5), 3),
        ("steps", curve(0, 600, 0, 0), 2 * 400 * 1.2),
        ("seconds", curve(0, 0, 0, 0, pace=0.01), 2 * 10 * 1.5),
        ("seconds", curve(0, 600, 900, pace=4), 2 * 10 * 1.2),
        ("seconds", curve(900, pace=11), 4 * 10),
    ],
    ids=["last", "first hit", "its seconds", "near miss", "fast miss", "late hit", "none in time"],
)
def test_the_value_of_a_run(kind, evaluations, value):
    result = Objective(kind).result(evaluations, GOAL, ended=True)
    assert Objective(kind).value(result.cost) == pytest.approx(value)


def test_a_live_run_is_final_only_at_its_target_or_its_limit():
    curves = curve(0, 700), curve(0, 800), curve(0, 700, pace=6)
    results = [Objective("seconds").result(points, GOAL, ended=False) for points in curves]
    assert [(r.final, r.missed) for r in results] == [(False, False), (True, False), (True, True)]


def test_a_higher_score_is_better_under_a_negative_target():
    goal = Goal(steps=100, target=-200)
    for objective in (Objective("score"), Objective("steps")):
        better, worse = (objective.result(curve(s), goal, ended=True) for s in (-300, -1200))
        assert better.cost < worse.cost


def test_evaluations_leave_out_start_up_and_the_untrained_agent(tmp_path):
    tags = ("env_step", "seconds", "speed/startup_seconds", "eval/return", "eval/success_rate")
    lines = [(0, 5, 5, 9, 1), (100, 7, 5, 3, 0.25), (200, 15, 11, 4, 0.5)]
    run = Run(tmp_path)
    run.metrics_path.write_text(
        "".join(json.dumps(dict(zip(tags, line, strict=True))) + "\n" for line in lines)
    )
    evaluations = Objective("seconds", "eval/success_rate").evaluations(run)
    assert evaluations == [(100, 2, 0.25), (200, 4, 0.5)]
    with pytest.raises(InputError, match=r"no eval/win_rate.*eval/success_rate"):
        Objective("score", "eval/win_rate").evaluations(run)


def test_pruning_compares_the_same_runs_of_enough_trials():
    names = ["easy", "hard", "c", "d"]
    complete = [
        {name: Result(cost=n + 100 * (name == "hard"), halfway=10 + n) for name in names}
        for n in (1, 2, 3, 4)
    ]

    def pruned(kind="score", trials=complete, **results):
        return Objective(kind).should_prune(results, trials)

    assert pruned(easy=Result(cost=3), c=Result(cost=3))
    assert not pruned(easy=Result(cost=2), hard=Result(cost=102))
    assert not pruned(easy=Result(cost=99))
    assert not pruned(trials=complete[:3], easy=Result(cost=99), c=Result(cost=99))

    usual = Result(cost=2.5)
    assert pruned(easy=usual, c=Result(cost=0, final=False, halfway=13))
    assert not pruned(easy=usual, c=Result(cost=99, final=False, halfway=12))
    assert pruned("seconds", easy=usual, c=Result(cost=3, final=False))
    assert not pruned("seconds", easy=Result(cost=9), c=Result(cost=math.log(2), final=False))
