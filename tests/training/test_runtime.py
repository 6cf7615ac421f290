"""A program that calls the Python API keeps its own settings of torch."""

import pytest
import torch

import tdmpc_tui
from tdmpc_tui.training.runtime import restoring_process

from ..runs.tasks import At, train
from ..support import assert_same_run


@pytest.fixture(autouse=True)
def _three_threads():
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(threads)
    torch.backends.cudnn.allow_tf32 = True


def test_every_call_gives_the_threads_back_even_if_it_fails():
    during = []
    run = train(threads=1, callbacks=[At(0, lambda _: during.append(torch.get_num_threads()))])
    assert (during, torch.get_num_threads()) == ([1], 3)
    for call in (tdmpc_tui.resume, tdmpc_tui.evaluate, tdmpc_tui.load):
        call(run)
        assert torch.get_num_threads() == 3
    with pytest.raises(tdmpc_tui.RunError):
        train("Broken", threads=1)
    assert torch.get_num_threads() == 3


def test_tf32_comes_back_by_whichever_of_torchs_names_it_was_set():
    cudnn = torch.backends.cudnn
    with restoring_process():
        cudnn.allow_tf32 = False  # as a run on a GPU does
    assert cudnn.allow_tf32

    cudnn.rnn.fp32_precision = "ieee"
    with restoring_process():
        cudnn.allow_tf32 = False
    assert (cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision) == ("tf32", "ieee")


def test_a_task_or_a_caller_may_have_turned_gradients_off():
    with torch.no_grad():
        run = train()
    assert_same_run(run, train())
