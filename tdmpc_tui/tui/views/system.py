"""The load on this machine, now and over the last few minutes."""

import socket
from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult

from ..lines import Lines
from ..machine import Machine, Memory, Reading
from ..text import bar, counted, plain, sparkline
from ..theme import BLUE, GREEN, MUTED, ORANGE
from .view import View

_LABEL_WIDTH, _NOTE_WIDTH = 11, 17


class SystemView(View):
    NAME = "System"
    ABOUT = "CPU, memory and GPUs"
    NEEDS_RUN = False

    def compose(self) -> ComposeResult:
        yield Meters(self.workspace.machine)

    def show(self) -> None:
        self.query_one(Meters).redraw()

    def subject(self) -> Text:
        return Text.assemble(plain(socket.gethostname(), "bold"), ("  now, and lately", MUTED))


class Meters(Lines):
    def __init__(self, machine: Machine) -> None:
        super().__init__()
        self._machine = machine

    def draw(self, width: int, height: int) -> list[Text]:
        if not (readings := list(self._machine.readings)):
            return []
        now = readings[-1]
        cpu, memory = [past.cpu for past in readings], [past.memory.share for past in readings]
        lines = [
            _meter("CPU", cpu, counted(len(now.cores), "core"), BLUE, width),
            Text.assemble(("each core".ljust(_LABEL_WIDTH), MUTED), sparkline(now.cores, (0, 1))),
            _meter("Memory", memory, _amount(now.memory), ORANGE, width),
            Text(),
        ]
        for index in range(len(now.gpus)):
            lines += _gpu(index, readings, width)
        return lines if now.gpus else [*lines, Text("No NVIDIA GPU was found.", MUTED)]


def _gpu(index: int, readings: Sequence[Reading], width: int) -> list[Text]:
    history = [reading.gpus[index] for reading in readings]
    loads = [gpu.load for gpu in history if gpu.load is not None]
    memory = [gpu.memory.share for gpu in history if gpu.memory]
    return [
        _meter(f"GPU {index}", loads, history[-1].name.removeprefix("NVIDIA "), GREEN, width),
        _meter("  memory", memory, _amount(history[-1].memory), ORANGE, width),
    ]


def _amount(memory: Memory | None) -> str:
    return f"{memory.used / 2**30:.1f}/{memory.total / 2**30:.0f} GiB" if memory else ""


def _meter(label: str, shares: list[float], note: str, colour: str, width: int) -> Text:
    room = max(2, width - _LABEL_WIDTH - _NOTE_WIDTH - 8)
    bar_width = min(30, room // 2)
    now = Text("not reported".ljust(bar_width + 5), MUTED)
    if shares:
        now = bar(shares[-1], bar_width, colour) + f"{shares[-1]:5.0%}"
    detail = plain(note, MUTED)
    detail.truncate(_NOTE_WIDTH, overflow="ellipsis", pad=True)
    history = Text(sparkline(shares[bar_width - room :], (0, 1)), colour)
    return Text.assemble((label.ljust(_LABEL_WIDTH), "bold"), now, "  ", detail, " ", history)
