"""Other people's results, as their trainers write them and spreadsheets save them."""

import io
from pathlib import Path

import numpy as np
import pytest
from torch.utils.tensorboard import SummaryWriter

from tdmpc_tui import InputError
from tdmpc_tui.analysis.curve_files import read_curves, write_curves
from tdmpc_tui.analysis.curves import RETURN
from tdmpc_tui.analysis.naming import read_file_name

from .support import CSV, group, invoke_report, report, written

MINE = "task,step,return\nhopper-hop,0,0\nhopper-hop,8000,90\n"


def against(*baselines, mine=MINE, options=()):
    words = [word for name in baselines for word in ("--baseline", name)]
    found = report(written("mine.csv", mine), *words, *options)
    return [row for row in found["groups"] if row["baseline"]], found["comparisons"]


def read(name):
    return read_curves(Path(name), RETURN, known=())


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace(",", ";").replace(".", ",").replace("20000", "20.000"),
        CSV.replace(",", "\t"),
        "Results,,\n"
        + CSV.replace("20000", '"20,000"').replace("step,reward", "Step, Reward")
        + ",,\n",
        CSV.replace("20000", "2.00E+04").replace(",1\n", ",1.0\n"),
    ],
)
def test_a_baseline_as_a_spreadsheet_saves_it(text):
    (found,) = read(written("sac fish_swim (1).csv", text))
    assert found.task == "fish-swim"
    assert [(t.seed, *t.steps, *t.values) for t in found.traces] == [
        (1, 0, 20000, 1.5, 400.5),
        (2, 0, 20000, 2.5, 600.5),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("400.5", "high"), "line 3.*not a number"),
        (CSV.replace(",2\n", ",1\n"), "line 4.*second return"),
        ("step;reward\n0;1.234\n", "could be 1.234 or 1234"),
        ("a,b\n1,2\n", "no header row"),
    ],
)
def test_an_unclear_baseline_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(written("b.csv", text))


@pytest.mark.parametrize("name", ["=1+1", "'quoted", "1-2", "a;=b", 'é,"x"', "@cmd"])
def test_names_come_back_from_a_csv_as_they_went_in(name):
    write_curves(Path("c.csv"), [group(name, [1, 2])], RETURN)
    assert read("c.csv")[0].name == name


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "progress.csv",
            "rollout/ep_rew_mean,time/total_timesteps,eval/mean_reward\n9,4000,\n,8000,40\n1,8000,\n",
        ),
        (
            "monitor.csv",
            '#{"t_start": 5.0, "env_id": "None"}\nr,l,t\n7.0,5000,1.5\n40.0,3000,2.5\n',
        ),
        ("evaluations.npz", npz(timesteps=[4000, 8000], results=[[1, 2], [30, 50]])),
        (
            "run-SAC-tag-eval_mean_reward.csv",
            "Wall time,Step,Value\n1.7e9,8000,30\n1.7e9,8000,50\n",
        ),
        (
            "long.csv",
            ",env_name,seed,metric,env_step,value\n0,hopper_hop,0,avg_success,8000.0,1\n1,hopper_hop,0,avg_return,8000.0,40\n",
        ),
        ("eval.csv", "episode,episode_reward,frame,step\n8,40,8000,4000\n"),
        (
            "wandb_export.csv",
            '"global_step","a - eval/return","a - eval/return__MIN"\n"8000","40","3"\n',
        ),
    ],
    ids=lambda value: value if str(value).endswith(("csv", "npz")) else "",
)
def test_each_trainers_file_layout_is_read(name, content):
    (row,), (pair,) = against(written(f"SAC/{name}", content), options=["--task", "hopper-hop"])
    assert (row["env_step"], row["final_mean"], pair["difference"]) == (8000, 40, 50)


def test_a_tree_of_tensorboard_runs_gives_methods_tasks_and_seeds():
    for task, seed, score in [("hopper-hop", 1, 30), ("hopper-hop", 2, 50), ("dog-run", 1, 5)]:
        with SummaryWriter(f"logs/PPO/{task}/seed{seed}") as writer:
            writer.add_scalar("eval/mean_reward", score, 8000)
            writer.add_scalar("rollout/ep_rew_mean", -1, 8000)
    (row,), _ = against("logs")
    assert (row["name"], row["task"]) == ("PPO", "hopper-hop")
    assert (row["seeds"], row["final_mean"]) == (2, 40)


def test_the_monitors_of_one_runs_environments_add_up_their_steps():
    for rank in (0, 1):
        header = f'#{{"t_start": {rank}, "env_id": "Hopper-v5"}}'
        written(f"SAC/{rank}.monitor.csv", f"{header}\nr,l,t\n{rank},100,2\n{10 + rank},100,4\n")
    (row,) = report("SAC/0.monitor.csv", "SAC/1.monitor.csv")["groups"]
    assert (row["task"], row["seeds"]) == ("gym:Hopper-v5", 1)
    assert (row["env_step"], row["final_mean"]) == (400, 11)


def test_a_download_of_another_tag_is_not_taken_for_returns():
    written("run-a-tag-train_loss.csv", "Wall time,Step,Value\n1,1,1\n")
    with pytest.raises(InputError, match="has no eval/return, only: train_loss"):
        read("run-a-tag-train_loss.csv")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("SAC/Hopper_Hop.csv", ("SAC", "hopper-hop", "")),
        ("x/cheetah-run_sac_seed3.csv", ("sac", "cheetah-run", "3")),
        ("x/dmc_cartpole_swingup_sparse.csv", ("x", "cartpole-swingup-sparse", "")),
        ("x/hopper-hop-backwards.csv", ("x", "hopper-hop-backwards", "")),
        ("x/tiny-hopper-hop.csv", ("tiny-hopper-hop", "", "")),
        ("DreamerV3/my-robot/2/progress.csv", ("DreamerV3", "my-robot", "2")),
        ("x/Lift-v0.csv", ("x", "gym:arms:Lift-v0", "")),
    ],
)
def test_what_a_path_says(path, expected):
    assert read_file_name(Path(path), {"gym:arms:Lift-v0"}) == expected


@pytest.mark.parametrize("name", ["hopper-flip", "hopper-hop-backwards", "Hopper-v5", "scores"])
def test_a_curve_of_another_task_or_of_none_is_never_compared(name):
    (row,), pairs = against(written(f"x/{name}.csv", "step,reward\n8000,40\n"))
    assert row["final_mean"] == 40
    assert row["task"] != "hopper-hop"
    assert not pairs


@pytest.mark.parametrize("folders", [("SAC", "PPO"), ("old/SAC", "new/SAC")])
def test_two_methods_baselines_stay_two(folders):
    files = [
        written(f"{folder}/Swimmer-v5.csv", f"step,reward,seed\n8000,{score},1\n")
        for folder, score in zip(folders, (20, 70), strict=True)
    ]
    rows, pairs = against(*files, mine=MINE.replace("hopper-hop", "gym:Swimmer-v5"))
    assert [row["final_mean"] for row in rows] == [20, 70]
    assert {(pair["second"], pair["difference"]) for pair in pairs} == {
        (rows[0]["name"], 70),
        (rows[1]["name"], 20),
    }
    assert rows[0]["name"] != rows[1]["name"]


@pytest.mark.parametrize(
    "total", ["Total,,8000,60", "Grand Total,1,8000,60", "a,Average,8000,30", ",,TOTAL,60", "Total"]
)
def test_a_total_is_left_out_and_a_name_in_another_case_joins_its_group(total):
    written(
        "a.csv",
        f"name,seed,step,return\n\uff33ac.,1,8000,10\nSAC,2,8000,20\nSAC ,3,8000,30\n{total}\n",
    )
    (row,) = report("a.csv")["groups"]
    assert (row["name"], row["seeds"], row["final_mean"]) == ("SAC", 3, 20)
    assert "line 5" in invoke_report("a.csv").stderr


def test_control_codes_in_a_name_come_out_as_text():
    written("a.csv", "name,task,step,return\n\x1b[2Ja,b\x07,1,1\n")
    outputs = [invoke_report("a.csv").stdout, *(x.read_text() for x in Path("report").iterdir())]
    assert not any("\x1b" in text or "\x07" in text for text in outputs)
    assert r"\x1b[2Ja" in Path("report/summary.csv").read_text()


def test_a_report_never_overwrites_what_it_reads():
    result = invoke_report(written("summary.csv", MINE), "-o", ".")
    assert (result.exit_code, Path("summary.csv").read_text()) == (2, MINE)
