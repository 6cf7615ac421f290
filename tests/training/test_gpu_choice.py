"""Choosing among GPUs, with mocks of NVML, of CUDA and of the EGL driver's CUDA indices."""

import os
from types import SimpleNamespace

import pynvml
import pytest
import torch

from tdmpc_tui import InputError, devices
from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.envs import egl
from tdmpc_tui.runs import gpus
from tdmpc_tui.runs.resources import Limits, Machine, allocate, demand, this_machine
from tdmpc_tui.training import diagnosis

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nSearch for..."


@pytest.fixture
def nvml(monkeypatch, tmp_path):
    """Install cards: None for a whole one, or the MIG slots of one, with None for an empty slot."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def found(value):
        if value is None:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_FOUND)
        return value

    def install(*cards, driver="600.1"):
        functions = {
            "Init": lambda: None,
            "Shutdown": lambda: None,
            "SystemGetDriverVersion": lambda: driver,
            "DeviceGetCount": lambda: len(cards),
            "DeviceGetHandleByIndex": lambda index: index,
            "DeviceGetUUID": lambda x: x if isinstance(x, str) else f"GPU-{x}abc",
            "DeviceGetMigMode": lambda card: found(cards[card]) and [1, 1],
            "DeviceGetMaxMigDeviceCount": lambda card: len(cards[card]),
            "DeviceGetMigDeviceHandleByIndex": lambda card, slot: found(cards[card][slot]),
        }
        for name, function in functions.items():
            monkeypatch.setattr(pynvml, f"nvml{name}", function)

    return install


@pytest.fixture
def cuda(monkeypatch):
    """Install cards, each as the error that computing on it raises, or None."""

    def install(*errors):
        def ones(size, device):
            if error := errors[torch.device(device).index]:
                raise RuntimeError(error)
            return torch.ones(size)

        cards = SimpleNamespace(is_available=lambda: True, device_count=lambda: len(errors))
        mock = SimpleNamespace(cuda=cards, ones=ones, device=torch.device, __version__="2.16")
        monkeypatch.setattr(devices, "torch", mock)

    return install


def wanted(machine, device="auto", **limits):
    config = resolve("fish-swim", {"runtime.device": device})
    return demand(config, None, machine, Limits(**limits), runs=64)


def fill(machine, **limits):
    need, taken = wanted(machine, **limits), []
    while share := allocate(need, machine.cores, taken):
        taken.append(share)
    return [share.gpu for share in taken]


@pytest.mark.parametrize(
    ("errors", "chosen"),
    [
        ([None, None], "cuda:0"),
        ([NO_KERNEL, None], "cuda:1"),
        ([NO_KERNEL], "cpu"),
        (["CUDA error: out of memory"], "cuda:0"),
    ],
)
def test_auto_takes_the_first_card_that_computes(cuda, errors, chosen):
    cuda(*errors)
    assert str(devices.resolve_device("auto")) == chosen


@pytest.mark.parametrize(
    ("name", "message"),
    [("cuda", "no kernel image"), ("cuda:0", "no kernel image"), ("cuda:1", "has cpu, cuda:0")],
)
def test_a_named_card_that_cannot_compute_is_refused(cuda, name, message):
    cuda(NO_KERNEL)
    with pytest.raises(InputError, match=message):
        devices.resolve_device(name)


def test_doctor_faults_a_card_that_cannot_compute(nvml, cuda):
    nvml(None)
    cuda(NO_KERNEL)
    with pytest.raises(RuntimeError, match=r"use cpu\. cuda:0: .*no kernel image"):
        diagnosis._device()


def test_the_queue_fills_the_cores_beside_a_gpu_that_torch_cannot_use(nvml, monkeypatch):
    nvml(None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-0abc")  # the real torch finds no such card
    found = this_machine()
    machine = Machine(32, found.gpus, found.unusable)
    assert fill(machine) == [None] * 32
    with pytest.raises(InputError, match="cuda:0 cannot be used: torch"):
        wanted(machine, "cuda")


def test_the_queue_passes_over_an_unusable_card_unless_it_is_asked_for():
    machine = Machine(32, ("0", "1"), {"0": "too old"})
    assert fill(machine) == ["1"] * 4
    assert wanted(machine, "cuda").gpus == ("1",)
    for asked in ({"device": "cuda:0"}, {"gpus": (0, 1)}):
        with pytest.raises(InputError, match="cuda:0 cannot be used: too old"):
            wanted(machine, **asked)


def test_only_a_clean_answer_is_kept_and_only_for_the_same_driver(nvml, monkeypatch):
    answers = [["not yet"], [""], ["too new"]]
    monkeypatch.setattr(gpus, "_ask_torch", lambda names: answers.pop(0))
    nvml(None)
    assert [this_machine().unusable for _ in range(3)] == [{"0": "not yet"}, {}, {}]
    nvml(None, driver="700.1")
    assert this_machine().unusable == {"0": "too new"}


@pytest.mark.parametrize(
    ("listed", "names"),
    [
        (None, ("0", "1", "2")),
        ("2, 0", ("2", "0")),
        ("1,7,0", ("1",)),
        ("GPU-2a,GPU-9,0", ("GPU-2a",)),
        ("", ()),
        ("-1", ()),
    ],
)
def test_cuda_visible_devices_is_read_as_cuda_reads_it(nvml, monkeypatch, listed, names):
    nvml(None, None, None)
    if listed is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
    assert gpus.visible_gpus() == names


def test_mig_slices_are_shared_out(nvml, monkeypatch):
    nvml(["MIG-a", None, "MIG-b"], None, [None])
    asked = []
    monkeypatch.setattr(gpus, "_ask_torch", lambda names: asked.append(names) or [""] * len(names))
    found = this_machine()
    assert asked == [["GPU-1abc"], ["MIG-a"]]
    assert fill(Machine(32, found.gpus), runs_per_gpu=1) == ["MIG-a", "MIG-b", "GPU-1abc"]
    with pytest.raises(InputError, match="--gpus 1"):
        wanted(found, "cuda:1")
    for listed, names in {"0": ("MIG-a", "MIG-b"), "MIG-b": ("MIG-b",)}.items():
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
        assert gpus.visible_gpus() == names


@pytest.mark.parametrize(("cuda_index", "variable"), [(3, "3"), (0, None)])
def test_the_card_that_computes_draws_only_if_egl_knows_it(
    cuda_index, variable, monkeypatch, tmp_path
):
    """EGL has two devices, and the first is that CUDA device. No run on cuda:1 may use index 1."""
    (tmp_path / "sitecustomize.py").write_text(
        "from mujoco.egl import egl_ext as egl\n"
        "from itertools import cycle\n"
        f"device, indices = egl.eglQueryDevicesEXT()[-1], cycle([{cuda_index}, 5])\n"
        "egl.eglQueryDevicesEXT = lambda: [device, device]\n"
        "egl.eglQueryDeviceAttribEXT = lambda *_: next(indices)\n"
    )
    environment = os.environ.copy() | {"PYTHONPATH": str(tmp_path)}
    for name in ("MUJOCO_EGL_DEVICE_ID", "CUDA_VISIBLE_DEVICES", "PYOPENGL_PLATFORM"):
        environment.pop(name, None)
    monkeypatch.setattr(os, "environ", environment)
    monkeypatch.setattr(egl, "_cuda_index", 0)
    egl.prefer_cuda_device(cuda_index or 1)
    egl.select_device()
    assert environment.get("MUJOCO_EGL_DEVICE_ID") == variable
