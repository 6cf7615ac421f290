"""Scores by task and method, as a booktabs table."""

from collections.abc import Mapping, Sequence

from .aggregate import Aggregate, TaskScores
from .statistics import Array, mean_interval
from .style import Style

_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
    | {"[": "{[}", "*": "{*}"}  # at the start of a row, they would belong to the `\\` above
)


def latex_table(tasks: Sequence[TaskScores], aggregates: Sequence[Aggregate], style: Style) -> str:
    methods = list(dict.fromkeys(method for row in tasks for method in row.scores))
    lines = [
        r"% Needs \usepackage{booktabs}. Each cell is the mean over seeds, with half the width of",
        "% its 95% interval. The highest mean of each row is bold.",
        rf"\begin{{tabular}}{{lr{'c' * len(methods)}}}",
        r"\toprule",
        _row("Task", "Env steps", *(_text(method, style) for method in methods)),
        r"\midrule",
    ]
    for row in tasks:
        means = {method: scores.mean() for method, scores in row.scores.items()}
        largest = max(map(abs, means.values()), default=0)
        form = "{:.0f}" if largest >= 100 else "{:.1f}" if largest >= 10 else "{:.2f}"
        form = "{:.2g}" if 0 < largest < 0.1 else form
        margins = {method: _margin(scores, form) for method, scores in row.scores.items()}
        step = "last" if row.env_step is None else f"{row.env_step:,}"
        lines.append(
            _row(_text(row.full_task, style), step, *_cells(methods, means, margins, form))
        )
    if aggregates:
        iqms = {row.name: row.iqm for row in aggregates}
        ends = {
            row.name: r"\;[{:.2f}, {:.2f}]".format(*row.iqm_interval) if row.iqm_interval else ""
            for row in aggregates
        }
        title = f"Normalised IQM, {aggregates[0].tasks} tasks"
        lines += [r"\midrule", _row(title, "", *_cells(methods, iqms, ends, "{:.2f}"))]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _margin(scores: Array, form: str) -> str:
    if len(scores) < 2:
        return ""
    return r" \pm " + form.format(mean_interval(scores)[1] - scores.mean())


def _cells(
    methods: Sequence[str], values: Mapping[str, float], suffixes: Mapping[str, str], form: str
) -> list[str]:
    cells = dict.fromkeys(methods, "--")
    for method, value in values.items():
        text = form.format(value)
        best = len(values) > 1 and text == form.format(max(values.values()))
        cells[method] = "$" + (rf"\mathbf{{{text}}}" if best else text) + suffixes[method] + "$"
    return list(cells.values())


def _text(text: str, style: Style) -> str:
    return style.label(text).translate(_ESCAPES)


def _row(*cells: str) -> str:
    return " & ".join(cells) + r" \\"
