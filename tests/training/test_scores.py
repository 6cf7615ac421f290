"""A score never comes from the episodes that selected it."""

import json

import pytest

import tdmpc_tui
from tdmpc_tui.runs.checkpoints import choose, list_checkpoints

from ..runs.tasks import train
from ..support import TINY, assert_same_run, evaluations, invoke, logged


def test_the_best_checkpoint_is_scored_on_other_episodes_than_chose_it():
    run = train()
    chose_it = tdmpc_tui.evaluate(run, checkpoint=choose(run, "best")[0].env_step, episodes=20)
    assert sum(chose_it.returns) / 20 != evaluations(run)[80] == tdmpc_tui.evaluate(run).mean
    for seed in ([], ["--seed", run.config().seed]):
        result = invoke("eval", run.path, "--checkpoint", "best", "--episodes", 20, "--json", *seed)
        assert set(json.loads(result.stdout)["returns"]).isdisjoint(chose_it.returns)


def test_a_run_that_its_target_ends_is_scored_afresh():
    lucky = evaluations(train())[40]
    run = train(overrides={"target_return": lucky})
    last, status = logged(run)[-1], run.status()
    assert (status.state, status.env_step, last["eval/stopping_return"]) == ("finished", 40, lucky)
    assert status.eval_return == last["eval/return"] == tdmpc_tui.evaluate(run).mean != lucky
    assert tdmpc_tui.resume(run).status().eval_return == status.eval_return
    assert logged(run)[-1] == last


def test_a_target_that_is_set_after_the_lucky_evaluation_is_scored_afresh_too():
    run = train()
    lucky = run.status().eval_return
    status = tdmpc_tui.resume(run, steps=200, overrides={"target_return": lucky}).status()
    assert (status.env_step, status.eval_return != lucky) == (80, True)


class Script(tdmpc_tui.Callback):
    """Sets what the task does in each evaluation, from step 0 on."""

    def __init__(self, monkeypatch, outcomes):
        self.monkeypatch, self.outcomes = monkeypatch, iter(outcomes)
        self.on_evaluation(None)

    def on_evaluation(self, event):
        pay, success = next(self.outcomes, (0, "yes"))
        self.monkeypatch.setenv("PAY", str(pay))
        self.monkeypatch.setenv("SUCCESS", success)


def test_success_chooses_the_best_and_return_breaks_ties_and_step_0_takes_no_part(monkeypatch):
    outcomes = [(99, "yes"), (9, "no"), (2, "yes"), (1, "yes"), (8, "no"), (1, "yes")]
    settings = {"eval.every": 20, "checkpoint.keep": 1, "target_return": 100.0}
    run = train("Scripted", settings, steps=100, callbacks=[Script(monkeypatch, outcomes)])
    assert evaluations(run) == {0: 495, 20: 45, 40: 10, 60: 5, 80: 40, 100: 5}
    assert [saved.env_step for saved in list_checkpoints(run)] == [100, 40]
    assert choose(run, "best")[0].env_step == 40
    assert json.loads(invoke("resume", run.path, "--json").stdout)["eval_success_rate"] == 1
    assert "success 100%" in invoke("resume", run.path).stdout
    assert "success 100%" in invoke("runs").stdout


@pytest.mark.parametrize(("every", "steps"), [(40, [0, 40, 80]), (0, [80])])
def test_step_0_is_evaluated_once_and_only_for_a_curve(every, steps):
    run = tdmpc_tui.resume(train(overrides={"eval.every": every}))
    assert [line["env_step"] for line in logged(run) if "eval/return" in line] == steps


def test_a_logged_loss_is_the_mean_since_the_line_before():
    def losses(every):
        settings = {"agent.seed_steps": 0, "agent.updates_per_decision": 1, "log.every": every}
        return evaluations(train(overrides=settings), "loss/value")

    often, seldom = losses(20), losses(40)
    assert often[60] != pytest.approx(often[80], rel=1e-3)
    assert seldom[80] == pytest.approx((often[60] + often[80]) / 2, rel=1e-5)


def test_a_training_limit_cuts_training_episodes_alone_and_a_resume_is_exact():
    cut = {"env.training_limit": 24, "agent.warmup": 60, "agent.epsilon_period": 300}
    cut["agent.annealing"] = 500
    whole = tdmpc_tui.train(TINY, overrides=cut)
    assert set(evaluations(whole, "train/episode_length").values()) == {24}
    uncut = tdmpc_tui.train(TINY, steps=160)
    assert evaluations(whole)[0] == evaluations(uncut)[0]  # of the same untrained agent
    broken = tdmpc_tui.train(TINY, steps=320, overrides=cut)
    assert_same_run(tdmpc_tui.resume(broken, steps=640), whole)
