"""Colours. All are among xterm's 256, so a terminal without true colour shows the same ones."""

from textual.theme import Theme

BLUE, ORANGE, GREEN, PINK = "#5fafff", "#ffaf5f", "#87d787", "#ff87d7"
YELLOW, CYAN, PURPLE, RED = "#d7d75f", "#5fd7d7", "#af87ff", "#ff5f5f"
MUTED, FAINT, HIGHLIGHT = "#949494", "#585858", "#3a3a3a"

# Each curve has a shape as well as a colour, which tells them apart under NO_COLOR.
SERIES_COLOURS = (BLUE, ORANGE, GREEN, PINK, YELLOW, CYAN, PURPLE, RED)
_SHADES = ("#005f87", "#875f00", "#005f00", "#875f87", "#5f5f00", "#005f5f", "#5f5f87", "#870000")
BAND_COLOURS = dict(zip(SERIES_COLOURS, _SHADES, strict=True))
SERIES_SHAPES = "●■▲▼◆★✚✖"
REFERENCE_COLOURS = ("#d7afd7", "#afd7af", "#d7d7af")
REFERENCE_SHAPES = "◇△○□▽"

STATES: dict[str, tuple[str, str]] = {
    "stalled": ("!", YELLOW),
    "running": ("●", GREEN),
    "queued": ("○", YELLOW),
    "failed": ("✗", RED),
    "crashed": ("✗", RED),
    "stopped": ("■", ORANGE),
    "finished": ("✓", BLUE),
}

SEVERITY_COLOURS = {"information": BLUE, "warning": YELLOW, "error": RED}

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
        "block-cursor-background": BLUE,
        "block-cursor-foreground": "#121212",
        "block-cursor-blurred-background": HIGHLIGHT,
        "scrollbar": FAINT,
        "scrollbar-background": "#1c1c1c",
    },
)
