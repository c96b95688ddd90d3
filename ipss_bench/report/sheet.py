"""A figure of lines and text, laid out in inches.

Matplotlib's axes, ticks and legends would double the time a figure takes, which shows in a run of seconds.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from io import BytesIO
from math import ceil, nan
from typing import Any

from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager, get_font
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path
from PIL import Image

from ipss_bench.report.means import printable
from ipss_bench.report.style import Style

WIDTH = 7.2
_DPI = 200
_FONT, _FONT_SIZE = "DejaVu Sans", 8
_LONGEST_TEXT = 64
_KEY_LENGTH, _KEY_GAP, _KEY_HEIGHT = 0.32, 0.06, 0.18


@cache
def _family_with(character: str) -> str | None:
    """The usual font if it can draw the character, else an installed one that can."""
    # Matplotlib's Last Resort font claims every character and draws boxes.
    regular = [font for font in fontManager.ttflist if font.weight == 400 and "Last Resort" not in font.name]
    for font in sorted(regular, key=lambda font: (font.name != _FONT, font.name)):
        # A listed font may have been removed since.
        with suppress(OSError, RuntimeError):
            if get_font(font.fname).get_char_index(ord(character)):
                return font.name
    return None


def _lettering(text: str, **font: Any) -> tuple[str, FontProperties]:
    """The text as it is drawn, and its fonts. A character that no font has is spelled out."""
    text = printable(text)
    if len(text) > _LONGEST_TEXT:
        # Labels of a sweep differ at their ends.
        text = f"{text[: _LONGEST_TEXT // 2]}…{text[1 - _LONGEST_TEXT // 2 :]}"
    found = {character: _family_with(character) for character in text if not character.isascii()}
    text = "".join(c if found.get(c, _FONT) else c.encode("unicode_escape").decode() for c in text)
    families = list(dict.fromkeys([_FONT, *filter(None, found.values())]))
    return text, FontProperties(family=families, **{"size": _FONT_SIZE, **font})


def widest(texts: Iterable[str]) -> float:
    """The greatest width, in inches, with room to be set in bold."""
    widths = (text_to_path.get_text_width_height_descent(*_lettering(text), ismath=False) for text in texts)
    return max((width for width, _, _ in widths), default=0) * 1.12 / 72


class Sheet:
    """Positions are inches from the top left corner. A legend, if any, goes below `height`."""

    def __init__(self, width: float, height: float, legend: Mapping[str, Style], stressed: str | None):
        step = _KEY_LENGTH + 3 * _KEY_GAP + widest(legend)
        width = max(width, step)
        rows = ceil(len(legend) / (width // step))
        self.height = height + rows * _KEY_HEIGHT + 0.05
        self.stressed = stressed
        self.figure = Figure((width, self.height), dpi=_DPI, facecolor="white")
        for index, (label, style) in enumerate(legend.items()):
            columns = ceil(len(legend) / rows)
            row, column = divmod(index, columns)
            x, y = (width - columns * step) / 2 + column * step + _KEY_GAP, height + (row + 0.5) * _KEY_HEIGHT
            self.line([x, x + _KEY_LENGTH / 2, x + _KEY_LENGTH], [y] * 3, markevery=[1], **style)
            self.label(x + _KEY_LENGTH + _KEY_GAP, y, label, ha="left")

    def box(self, left: float, top: float, width: float, height: float, colour: Any) -> None:
        corner = (left, self.height - top - height)
        look = {"facecolor": colour, "edgecolor": "white", "linewidth": 0.6}
        self.figure.add_artist(
            Rectangle(corner, width, height, transform=self.figure.dpi_scale_trans, **look)
        )

    def line(self, xs: Iterable[float], ys: Iterable[float], **style: Any) -> None:
        upward = [self.height - y for y in ys]
        self.figure.add_artist(Line2D(list(xs), upward, transform=self.figure.dpi_scale_trans, **style))

    def segments(self, ends: Iterable[tuple[float, float, float, float]], **style: Any) -> None:
        """Straight lines from (x, y) to (x, y), as one artist."""
        points = [point for x0, y0, x1, y1 in ends for point in ((x0, y0), (x1, y1), (nan, nan))]
        self.line([x for x, _ in points], [y for _, y in points], **style)

    def text(
        self, x: float, y: float, text: str, bold: bool = False, size: float = _FONT_SIZE, **look: Any
    ) -> None:
        """Text exactly as typed: never mathematics, never LaTeX."""
        text, font = _lettering(text, size=size, weight="bold" if bold else "normal")
        look = {"ha": "center", "va": "center_baseline", "color": "black", **look}
        self.figure.text(
            x,
            self.height - y,
            text,
            transform=self.figure.dpi_scale_trans,
            fontproperties=font,
            parse_math=False,
            usetex=False,
            **look,
        )

    def label(self, x: float, y: float, label: str, **look: Any) -> None:
        """A measure's name, in bold if it is the stressed one."""
        self.text(x, y, label, bold=label == self.stressed and label.isascii(), **look)

    def png(self) -> bytes:
        canvas, file = FigureCanvasAgg(self.figure), BytesIO()
        canvas.draw()
        image = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba()).convert("RGB")
        image.save(file, "png", compress_level=1, dpi=(_DPI, _DPI))
        return file.getvalue()

    def pdf(self) -> bytes:
        file = BytesIO()
        with rc_context({"pdf.fonttype": 42}):  # TrueType: publishers refuse the default, Type 3
            FigureCanvasPdf(self.figure).print_pdf(file, metadata={"CreationDate": None})
        self.figure.dpi = _DPI
        return file.getvalue()
