"""A user's picture of a goal, and a goal shown beside a rollout."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from ...errors import InputError

MAX_PIXELS = 50_000_000


def read_picture(path: Path) -> Image.Image:
    """Read a picture upright and in 8-bit RGB, with black where it is transparent."""
    try:
        with Image.open(path) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith("I;16"):  # which `convert` would clip, and not scale
                image = image.point(lambda shade: shade / 257)
            image = image.convert("RGBA")
    except Image.DecompressionBombError:
        raise InputError(f"{path} is over the limit of {MAX_PIXELS:,} pixels.") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is not a whole PNG, JPEG or the like"
        raise InputError(f"Cannot read the picture {path}: {cause}.") from None
    return Image.alpha_composite(Image.new("RGBA", image.size, "black"), image).convert("RGB")


def squared(picture: Image.Image, side: int) -> np.ndarray:
    """Crop to the middle square, as a camera sees the same height in a frame of any width."""
    return np.array(ImageOps.fit(picture, (side, side), Image.Resampling.BOX))


def side_by_side(
    scene: np.ndarray, goal: np.ndarray, label: str, size: tuple[int, int]
) -> np.ndarray:
    image = Image.fromarray(np.concatenate([scene, goal], 1))
    side = len(scene)
    style = {"font_size": max(8, side // 16), "stroke_width": 1, "stroke_fill": "black"}
    ImageDraw.Draw(image).text((side * 1.03, side * 0.02), label, "white", **style)  # type: ignore[arg-type]
    return np.asarray(ImageOps.pad(image, size))
