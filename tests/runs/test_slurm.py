"""Against a real Slurm: the one that `.ci/slurm` starts, and never the user's own cluster."""

import json
from pathlib import Path

import pytest

import tdmpc_tui
from tdmpc_tui import InputError
from tdmpc_tui.runs.finding import runs_under
from tdmpc_tui.runs.slurm import Request

from ..queues import slurm
from ..support import TINY, assert_same_run, invoke, wait_for


@pytest.mark.slow
def test_an_array_finishes_from_within_a_job_and_odd_names_stay_text(
    cluster, _finished, monkeypatch
):
    monkeypatch.setenv("SLURM_JOB_ID", "999999")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "10")  # inherited, srun refuses it beside --mem
    folder = Path("it's $(touch sprung) %j\n#SBATCH --bad")
    options = "--seeds", "1-2", "--runs-dir", folder, "--partition", "usual", "--account", "lab"
    options += "--mem", "1M"
    result = invoke("sweep", "--preset", TINY, "--slurm", "--time", "5m", "--wait", *options)
    assert result.exit_code == 0, result.output
    assert_same_run(runs_under(folder.absolute())[0], _finished)
    assert not Path("sprung").exists()


@pytest.mark.slow
def test_out_of_time_and_pre_empted_it_goes_on_and_stopped_it_does_not(cluster, runs):
    assert invoke("sweep", "--preset", TINY, "--steps", "1M", "--slurm").exit_code == 0
    (run,), job = runs_under(runs), slurm("squeue", "--noheader", "--format=%i")

    def training(resumes):
        wait_for(lambda: run.log_path.exists() and "Training" in run.log_path.read_text())
        wait_for(lambda: run.log_path.read_text().count("Resuming at step") == resumes)
        before = run.status().env_step
        wait_for(lambda: run.status().env_step > before)

    training(resumes=0)
    slurm("scancel", "--signal=USR2", job)  # what Slurm sends ahead of the time limit
    training(resumes=1)
    slurm("sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=sleep 1")
    wait_for(lambda: run.status().state == "queued")
    assert json.loads(invoke("runs", "--json").stdout)[0]["state"] == "queued"
    training(resumes=2)
    assert invoke("stop", run.path).exit_code == 0
    wait_for(lambda: not slurm("squeue", "--noheader"))
    assert run.status().state == "stopped"

    end = {"episodes": run.status().env_step // 80 + 4}
    whole = tdmpc_tui.train(TINY, steps="1M", overrides=end)
    assert_same_run(tdmpc_tui.resume(run, overrides=end), whole)


def test_a_refused_or_cancelled_job_leaves_no_run_waiting(cluster, runs):
    refused = invoke("sweep", "--preset", TINY, "--slurm", "--partition", "nowhere")
    assert (refused.exit_code, "partition" in refused.stderr) == (1, True)
    assert runs_under(runs)[0].status().state == "stopped"
    slurm("sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=sleep 600")
    invoke("sweep", "--preset", TINY, "--slurm", "--seeds", "1-2")
    slurm("scancel", slurm("squeue", "--noheader", "--array", "-p", "usual", "-o", "%i").split()[0])
    assert [row["state"] for row in json.loads(invoke("runs", "--json").stdout)] == [
        "stopped",
        "queued",
    ]


@pytest.mark.parametrize(
    ("text", "minutes"), [("90", 90), ("4h", 240), ("2:30:00", 150), ("1-00:00:01", 1441)]
)
def test_times(text, minutes):
    assert Request(time=text).minutes() == minutes


@pytest.mark.parametrize("bad", [{"time": "2:30"}, {"account": "a\nrm x"}, {"partition": "--x"}])
def test_what_is_unclear_or_not_a_name_is_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Request(**bad).check()


def test_train_and_resume_submit_a_run_for_a_device_that_this_machine_lacks(finished, monkeypatch):
    """Slurm is left out here, since the tests above hold what `submit` does."""
    submitted = []
    monkeypatch.setattr("tdmpc_tui.runs.slurm.require_cluster", lambda: None)
    monkeypatch.setattr("tdmpc_tui.runs.slurm.submit", lambda *job: submitted.append(job) or ["7"])
    options = "--slurm", "--gpus-per-run", 1, "--device", "cuda:9", "--json"
    assert invoke("train", "--preset", TINY, "--init-from", "tiny", *options).exit_code == 0
    assert invoke("resume", "tiny", "--steps", 800, *options).exit_code == 0
    ([new], request, _), ([old], _, _) = submitted
    assert (request.gpus_per_run, old, old.config().steps) == (1, finished, 800)
    assert (new.config().runtime.device, new.initial_weights.exists()) == ("cuda:9", True)
