"""The main screen: the table of runs above, and one view below."""

from __future__ import annotations

from collections.abc import Awaitable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widgets import Input

from ..errors import InputError, RunError
from .bars import Caption, Summary, Tabs
from .dialogs import Picker
from .footer import Banner, KeyBar
from .help import Help
from .inputs import Field
from .keys import KEYS, PRIORITY_ACTIONS
from .notices import announce
from .plots.chart import PlotOptions
from .plots.plot import Plots
from .poller import Poller
from .runs.columns import COLUMNS
from .runs.table import RunTable
from .views import VIEWS, CompareView, MetricsView, Overview, RolloutView
from .views.view import View
from .views.welcome import Welcome
from .workspace import Workspace

if TYPE_CHECKING:
    from .supervise.actions import Actions

_MIN_SPLIT_HEIGHT = 14  # in fewer rows, the table and the view take turns
_TABLE_SHARE = 0.28


class Dashboard(Screen):
    AUTO_FOCUS = "RunTable"
    BINDINGS: ClassVar[list[BindingType]] = [
        *(key.binding for key in KEYS),
        *(
            Binding(str(index + 1), f"view({index})", show=False, priority=True)
            for index in range(len(VIEWS))
        ),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.table = RunTable(workspace)
        self.views = [view(workspace) for view in VIEWS]
        self.poller = Poller(self, workspace, self._rows_changed, self._show_view)
        self._summary, self._tabs = Summary(workspace), Tabs(self.views)
        self._caption, self._welcome = Caption(self._tabs), Welcome(workspace)
        self._filter = Field("filter", hint="Filter by name, state, preset, task or host")
        self._full_screen = False

    @property
    def view(self) -> View:
        return self._tabs.current

    def compose(self) -> ComposeResult:
        self._filter.display = False
        yield from (self._summary, self._filter, self.table, self._tabs, self._caption)
        yield from (self.view, self._welcome, Banner(), KeyBar())

    def on_mount(self) -> None:
        self.poller.start()

    def on_resize(self) -> None:
        self._arrange()

    def on_key(self, event: events.Key) -> None:
        self.poller.note_key_press()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in PRIORITY_ACTIONS or not isinstance(self.focused, Field)

    def _rows_changed(self, changed: bool = True) -> None:
        if changed:
            self.table.relist()
            self._arrange()
        self._read_view()

    @on(RunTable.Changed)
    def _selection_changed(self) -> None:
        self._arrange()
        self._read_view(restart=True)

    def _read_view(self, restart: bool = False) -> None:
        self._summary.redraw()
        self.poller.read(self.view, restart)

    @on(View.Changed)
    def _show_view(self) -> None:
        if self.view.display and self.view.is_mounted and self._can_show(self.view):
            self.view.show()
        self._caption.redraw()

    def _can_show(self, view: View) -> bool:
        return bool(self.workspace.selected) or not view.NEEDS_RUN

    def _arrange(self) -> None:
        """Decide what is on the screen, and how many rows the table gets."""
        height, any_runs = self.app.size.height, bool(self.workspace.rows)
        split = height >= _MIN_SPLIT_HEIGHT
        lower_half = split or self._full_screen or not any_runs
        self.table.display = any_runs and not self._full_screen
        wanted = 1 + max(1, min(len(self.table.listed), int(height * _TABLE_SHARE)))
        self.table.styles.height = wanted if split and self._can_show(self.view) else "1fr"
        self._summary.display = split or not lower_half
        self._tabs.display = split
        self._welcome.display = not any_runs and self.view.NEEDS_RUN
        shown = lower_half and self._can_show(self.view)
        self._caption.display = shown and split
        if self.view.display != shown:
            self.view.display = shown
            if not shown:
                self.view.leave()

    async def action_view(self, index: int) -> None:
        before, view = self.view, self.views[index]
        if view is not before:
            before.leave()
            before.display, self._tabs.current = False, view
            self._tabs.redraw()
            if not view.is_mounted:
                await self.mount(view, before=self._welcome)
        self._set_full_screen(self._full_screen or self.app.size.height < _MIN_SPLIT_HEIGHT)

    def action_full_screen(self) -> None:
        self._set_full_screen(not self._full_screen)

    def _set_full_screen(self, full: bool) -> None:
        self._full_screen = full
        self._selection_changed()
        focusable = [child for child in self.view.children if child.can_focus and full]
        scrollable = [child for child in focusable if not isinstance(child, Field)]
        self.set_focus(scrollable[0] if scrollable else self.table)

    def action_back(self) -> None:
        if self.workspace.options.cursor is not None:
            self._plot_with(replace(self.workspace.options, cursor=None))
        elif self.view.back():
            self._set_full_screen(self._full_screen)
        elif self._full_screen:
            self._set_full_screen(False)
        elif self._filter.display:
            self._filter.value, self._filter.display = "", False
            self.table.focus()
        else:
            self.table.toggle_marks(self.workspace.marked)

    def action_move(self, rows: int) -> None:
        self.table.move(rows)

    def action_mark(self) -> None:
        if self.workspace.selected:
            self.table.toggle_marks([self.workspace.selected])
            self.table.move(1)

    def action_mark_all(self) -> None:
        self.table.toggle_marks(self.table.listed)

    def action_filter(self) -> None:
        self._set_full_screen(False)
        self._filter.display = True
        self.set_focus(self._filter)

    @on(Input.Changed)
    def _filter_changed(self, event: Input.Changed) -> None:
        self.table.filter_words = event.value.casefold().split()
        self._rows_changed()

    @on(Input.Submitted)
    def _filter_entered(self) -> None:
        self._filter.display = bool(self.table.filter_words)
        self.set_focus(self.table)

    def action_sort(self) -> None:
        columns = {column.title: column for column in COLUMNS}

        def sort(title: str | None) -> None:
            if title:
                self.table.sort_by(columns[title])

        picker = Picker("Sort by (the same again reverses)", [*columns], self.table.order.title)
        self.app.push_screen(picker, sort)

    async def action_choose_metric(self) -> None:
        if not isinstance(self.view, CompareView):
            await self.action_view(VIEWS.index(MetricsView))
        assert isinstance(self.view, CompareView | MetricsView)
        self.view.choose_metric()

    @work
    async def action_swap_panel(self) -> None:
        if isinstance(self.view, RolloutView):
            self.view.toggle_pause()
            return
        await self.action_view(VIEWS.index(Overview))
        assert isinstance(self.view, Overview)
        await self._attempt("swap a panel", self.view.swap_panel())

    def action_turn_page(self, direction: int) -> None:
        for plots in self.view.query(Plots):
            plots.turn_page(direction)
        self._caption.redraw()

    def action_cursor(self, stops: int) -> None:
        if isinstance(self.view, RolloutView) and stops > 0:
            self.view.step()
        for plots in self.view.query(Plots):
            self._show_view()  # a view that has just been opened may not have been drawn yet
            if span := plots.span():
                self._plot_with(self.workspace.options.move_cursor(stops, span))

    def action_group(self) -> None:
        if isinstance(self.view, CompareView):
            self.view.grouped = not self.view.grouped
            self._show_view()

    def action_smooth(self) -> None:
        self._plot_with(self.workspace.options.smoother())

    def action_log_scale(self) -> None:
        self._plot_with(replace(self.workspace.options, log=not self.workspace.options.log))

    def action_time_axis(self) -> None:
        options = self.workspace.options
        self._plot_with(replace(options, by_time=not options.by_time, cursor=None))

    def action_zoom(self, factor: float) -> None:
        self._plot_with(self.workspace.options.zoom(factor))

    def action_pan(self, widths: float) -> None:
        self._plot_with(self.workspace.options.pan(widths))

    def action_reset_plots(self) -> None:
        self._plot_with(PlotOptions())

    def on_plots_moved(self, event: Plots.Moved) -> None:
        self._plot_with(event.options)

    def _plot_with(self, options: PlotOptions) -> None:
        self.workspace.options = options
        self._show_view()

    def action_help(self) -> None:
        self.app.push_screen(Help())

    @cached_property
    def _actions(self) -> Actions:
        from .supervise.actions import Actions  # its forms load the config schema

        return Actions(self.app, self.workspace)

    @work
    async def action_act(self, name: str) -> None:
        await self._attempt(name, getattr(self._actions, name)())
        await self.poller.scan(search=True)

    async def _attempt(self, name: str, action: Awaitable[None]) -> None:
        try:
            await action
        except (InputError, RunError) as error:
            severity: SeverityLevel = "warning" if isinstance(error, InputError) else "error"
            announce(self.app, self.workspace, f"Cannot {name}", str(error), severity)
