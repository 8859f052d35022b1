"""Keeps the figures independent of the user's matplotlib settings, and of any markup in the user's text."""

from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text

ZERO_WIDTH_SPACE = "\u200b"


@contextmanager
def default_style() -> Iterator[None]:
    """Puts matplotlib's default settings in place of the user's, and restores those on leaving."""
    kept = {"animation.ffmpeg_path": matplotlib.rcParams["animation.ffmpeg_path"]}
    with matplotlib.style.context(["default", kept]):
        yield


def make_text_literal(figure: Figure | Axes) -> None:
    """Makes a figure show its present texts as they were written, with no `$` read as the start of mathematics.

    The numbers along an axis are written only when the figure is drawn, so they keep their exponents.
    """
    for text in figure.findobj(Text):
        if text.get_text():
            text.set_text(drawable(text.get_text()))
            text.set_parse_math(False)


def drawable(text: str) -> str:
    """Gives the text with a question mark for each character that the font lacks."""
    font = get_font(findfont(FontProperties()))
    return "".join(character if character == "\n" or font.get_char_index(ord(character)) else "?" for character in text)


def legend_label(name: str) -> str:
    """Gives a label that looks like the name. A legend would leave out a label that starts with an underscore."""
    return ZERO_WIDTH_SPACE + name if name.startswith("_") else name
