"""Colours. All are among xterm's 256, so a terminal without true colour shows the same ones."""

from textual.theme import Theme

from ..runs.status import State

BLUE, ORANGE, GREEN, PINK = "#5fafff", "#ffaf5f", "#87d787", "#ff87d7"
YELLOW, CYAN, PURPLE, RED = "#d7d75f", "#5fd7d7", "#af87ff", "#ff5f5f"
MUTED, FAINT, HIGHLIGHT = "#949494", "#585858", "#3a3a3a"

# Each curve has a shape as well as a colour, which tells them apart under NO_COLOR.
SERIES_COLOURS = (BLUE, ORANGE, GREEN, PINK, YELLOW, CYAN, PURPLE, RED)
SERIES_SHAPES = "●■▲▼◆★✚✖"
REFERENCE_COLOURS = ("#d7afd7", "#afd7af", "#d7d7af")
REFERENCE_SHAPES = "◇△○□▽"

STATES: dict[State, tuple[str, str]] = {
    "running": ("●", GREEN),
    "queued": ("○", YELLOW),
    "failed": ("✗", RED),
    "crashed": ("✗", RED),
    "stopped": ("■", ORANGE),
    "finished": ("✓", BLUE),
}

THEME = Theme(
    name="tdmpc",
    primary=BLUE,
    secondary=CYAN,
    accent=ORANGE,
    success=GREEN,
    warning=YELLOW,
    error=RED,
    foreground="#dadada",
    background="#121212",
    surface="#1c1c1c",
    panel="#262626",
    variables={
        "text-muted": MUTED,
        "border-blurred": FAINT,
        "footer-background": "#262626",
        "block-cursor-background": BLUE,
        "block-cursor-foreground": "#121212",
        "block-cursor-blurred-background": HIGHLIGHT,
        "scrollbar": FAINT,
        "scrollbar-background": "#1c1c1c",
    },
)
