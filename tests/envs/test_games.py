"""Board games and Atari: the environments, opponents, and playing a person."""

import json
import sys

import imageio.v3 as imageio
import numpy as np
import pytest

import tdmpc_tui
from tdmpc_tui.agents.core import OBSERVATION
from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.envs import make_env
from tdmpc_tui.envs.boards import bots, notation
from tdmpc_tui.envs.boards.games import load_game
from tdmpc_tui.errors import InputError
from tdmpc_tui.installation import add_extras_command

from ..support import invoke, logged
from ..tiny import GAME, LOOP, SMALL_MUZERO


def env_of(preset, overrides=None):
    config = resolve(preset, overrides)
    return make_env(config.task, config.env, 0)


def position(game, moves=()):
    state = load_game(game, {}).new_initial_state()
    for move in moves:
        state.apply_action(move)
    return state


@pytest.fixture(scope="module")
def novice(tmp_path_factory):
    """A few seconds of tic-tac-toe."""
    folder = tmp_path_factory.mktemp("novice")
    return tdmpc_tui.train("muzero/tic-tac-toe", overrides=LOOP | SMALL_MUZERO, run_dir=folder)


def test_a_reward_is_the_movers_and_a_score_is_one_sides():
    env = env_of("muzero/tic-tac-toe")
    for env.trial, score in [(None, -1), (0, -1), (1, 1)]:
        env.reset(0)
        outcomes = [env.step(np.array(move)) for move in (0, 3, 1, 4, 8, 5)]  # the second wins
        assert [outcome.reward for outcome in outcomes] == [0, 0, 0, 0, 0, 1]
        assert [outcome.obs[OBSERVATION][-1].mean() for outcome in outcomes] == [1, 0, 1, 0, 1, 0]
        assert outcomes[-1].terminal
        assert env.result(1) == (
            score,
            {"win_rate": score > 0, "draw_rate": 0, "loss_rate": score < 0},
        )


def test_in_chess_the_first_side_is_white_and_a_game_cut_short_is_a_draw():
    env = env_of("muzero/chess", {"env.frames": 2})
    env.reset(0)
    for name in ("f3", "e5", "g4", "Qh4"):
        assert env.result(0)[1]["draw_rate"]
        outcome = env.step(np.array(notation.find_move(notation.move_names(env.state), name)))
    assert (outcome.reward, env.result(1)[0], outcome.obs[OBSERVATION].shape) == (1, -1, (42, 8, 8))


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("spiel:otello", "Did you mean 'othello'"),
        ("spiel:backgammon", "it has chance"),
        ("spiel:chess(chess960=true)", "chance"),
        ("spiel:dots_and_boxes", "twice in a row"),
        ("spiel:go(size=9)", "Unknown parameter 'size'"),
    ],
)
def test_unsuitable_games_are_refused_quietly(task, message, capfd):
    with pytest.raises(InputError, match=message):
        env_of("muzero/connect-four", {"task": task})
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("preset", "extra", "module"),
    [("muzero/go", "games", "pyspiel"), ("muzero/pong", "atari", "ale_py")],
)
def test_a_missing_extra_says_how_to_install_it(preset, extra, module, monkeypatch, runs):
    for name in [
        name
        for name in sys.modules
        if name.startswith(("tdmpc_tui.envs.boards", "tdmpc_tui.envs.atari"))
    ]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, module, None)
    result = invoke("train", "--preset", preset)
    assert (result.exit_code, runs.exists()) == (2, False)
    assert add_extras_command([extra]) in result.stderr


def test_the_perfect_player_varies_its_moves_and_makes_only_the_best():
    bot, rng = bots.perfect(load_game("tic_tac_toe", {})), np.random.default_rng(0)
    assert {bot(position("tic_tac_toe", [0]), rng) for _ in range(30)} == {4}
    assert {bot(position("tic_tac_toe", [4]), rng) for _ in range(30)} == {0, 2, 6, 8}
    with pytest.raises(InputError, match="Use mcts:N"):
        bots.perfect(load_game("chess", {}))


def test_eval_plays_both_colours_against_each_kind_of_opponent(novice):
    def rates(opponent):
        words = "eval", novice.path, "--opponent", opponent, "--episodes", 20, "--json"
        found = json.loads(invoke(*words).stdout)
        assert found["mean"] == pytest.approx(found["win_rate"] - found["loss_rate"])
        return found["win_rate"], found["draw_rate"], found["loss_rate"]

    assert rates("perfect")[0] == 0 < rates("Random")[0]
    assert rates("MCTS:50")[2] > 0.5
    wins, draws, losses = rates(novice.path)  # against itself, each opening from both sides
    assert (wins + draws + losses, wins) == (pytest.approx(1), pytest.approx(losses, abs=0.2))


@pytest.mark.parametrize(
    ("opponent", "message"),
    [
        ("mcts", "expected mcts:N"),
        ("mcts:0", "expected mcts:N"),
        ("nobody", "or a run"),
        ("tiny", "cannot play"),
    ],
)
def test_a_bad_opponent_is_refused(novice, finished, opponent, message):
    result = invoke("eval", novice.path, "--opponent", opponent)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_what_is_only_for_games_is_refused_elsewhere(finished):
    assert "is for board games" in invoke("eval", "tiny", "--opponent", "random").stderr
    assert "not a board game" in invoke("play", "tiny").stderr
    assert "cannot play a board game" in invoke("train", "--task", "spiel:go").stderr


def test_a_person_can_play_to_the_end(novice):
    moves = [f"{row} {column}" for row in range(3) for column in range(3)]
    typed = "\n".join(["[b]", "undo", "?", "(1, 1)", "undo", *moves])
    shown = invoke("play", novice.path, input=typed).stdout
    for text in ("'[b]' is not a legal move", "no move of yours", "0,0  0,1", "visits  value"):
        assert text in shown
    assert shown.splitlines()[-1] in ("You win.", "You lose.", "It is a draw.")
    assert "The agent plays" in invoke("play", novice.path, "--second", input="").stdout


def test_a_loaded_policy_takes_a_state_and_sees_its_history():
    policy = tdmpc_tui.load(tdmpc_tui.train(GAME[0], overrides=GAME[1] | {"steps": 200}))
    full_columns = position("connect_four", [c for c in (0, 1, 2) for _ in range(6)])
    assert policy(full_columns) in (3, 4, 5, 6)
    with pytest.raises(InputError, match=r"pyspiel\.State"):
        policy(np.zeros(3))


def test_a_position_that_was_set_up_gets_a_move_that_is_legal_in_it():
    small = {"env": {"frames": 2, "episode_limit": 4}, "eval.episodes": 1, "steps": 4}
    policy = tdmpc_tui.load(tdmpc_tui.train("muzero/chess", overrides=LOOP | SMALL_MUZERO | small))
    for fen in ("7k/8/8/8/8/8/5q2/K7 w - - 0 1", "k7/8/1K6/8/8/8/8/1R6 b - - 0 1"):
        state = load_game("chess", {}).new_initial_state(fen)
        for _ in range(2):
            move = policy(state)
            assert move in state.legal_actions()
            state.apply_action(move)
    with pytest.raises(InputError, match="position of tic_tac_toe"):
        policy(position("tic_tac_toe"))


@pytest.mark.parametrize("task", ["gym:ale_py:ALE/Pong-v5", "gym:ale_py:PongNoFrameskip-v4"])
def test_atari_is_known_however_it_is_named(task):
    env = env_of("muzero/cartpole", {"task": task})
    assert (env.limit, env.spec.action_repeat) == (108_000, 4)
    assert env.reset(0)[OBSERVATION].shape == (128,)
    before = env.gymnasium_env.unwrapped.ale.getFrameNumber()
    env.step(np.array(0))
    assert env.gymnasium_env.unwrapped.ale.getFrameNumber() - before == 4


@pytest.mark.parametrize(
    "game", ["tic_tac_toe", "connect_four", "go", "chess", "shogi", "othello", "hex"]
)
def test_every_move_can_be_typed_and_changes_the_picture(game):
    env, rng = env_of("muzero/connect-four", {"task": f"spiel:{game}"}), np.random.default_rng(0)
    env.reset(0)
    before = env.render(96, 64)
    for _ in range(4):
        names = notation.move_names(env.state)
        move = bots.random_move(env.state, rng)
        assert notation.find_move(names, names[move]) == move
        env.step(np.array(move))
    assert before.shape == (64, 96, 3)
    assert not np.array_equal(before, env.render(96, 64))


def test_atari_shows_the_papers_frames_and_actions():
    env = env_of("muzero/pong")
    env.reset(0)
    obs = env.step(np.array(3)).obs[OBSERVATION]
    assert (obs.shape, env.elapsed, env.limit) == ((128, 96, 96), 4, 108_000)
    assert (obs[-1].min(), obs[-5].max()) == (255 * 3 // 6, 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["go", "chess", "shogi", "pong"])
def test_the_papers_games_train_resume_evaluate_and_render_when_scaled_down(name):
    small = {"env": {"frames": 2, "episode_limit": 24, "image_size": 32}, "eval.episodes": 1}
    small |= {"agent": {"seed_steps": 20, "lookahead": 3, "learning_rate": 0.01}, "log.every": 16}
    small |= {"agent.seed_steps": 16, "agent.updates_per_decision": 0.3, "runtime.threads": 1}
    overrides = LOOP | SMALL_MUZERO | small | {"steps": 48, "agent.batch_size": 4}
    run = tdmpc_tui.resume(tdmpc_tui.train(f"muzero/{name}", overrides=overrides), steps=96)
    lines = logged(run)
    values = [
        line["loss/value"] + line["loss/reward"] + line["loss/policy"]
        for line in lines
        if "loss/value" in line
    ]
    assert values[-1] < values[0]
    assert not any("train/dropped_episodes" in line for line in lines)  # as an illegal move would
    path, score = tdmpc_tui.render(run, size=(64, 64))
    assert len(imageio.imread(path)) == (12 if name == "pong" else 24)  # 60 a second, halved
    assert len(score.returns) == 1
