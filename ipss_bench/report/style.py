"""One colour, marker and dash for each measure, so that shape alone tells them apart in greyscale."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from ipss_bench.report.means import SANITY_NAMES

Style = dict[str, Any]

_DASHED, _DOTTED, _DASH_DOT = (0, (4, 1.5)), (0, (1, 1.2)), (0, (4, 1.2, 1, 1.2))
_PAPER = {
    "cc": ("#0072b2", "s", "solid"),
    "pcc": ("#009e73", "^", "solid"),
    "acc": ("#8c564b", "D", _DASH_DOT),
    "cpcc": ("#e69f00", "x", _DASHED),
    "wpcc": ("#7b3fa0", "v", _DASHED),
    "spcc": ("#cc79a7", "+", _DOTTED),
    "jmsd": ("#3fa7d6", "p", "solid"),
    "ipss": ("#c1121f", "o", "solid"),
}
# The lengths share no factor, so no pair of colour and marker comes round again before the 57th measure.
_COLOURS = ("#1b2a6b", "#d55e00", "#5f7f1a", "#b5179e", "#00796b", "#a68a00", "#546e7a")
_MARKERS = ("*", "<", "h", ">", "d", "X", "P", "1")
_DASHES = ("solid", _DASHED, _DASH_DOT)

SANITY: dict[str, Style] = {
    name: {"color": "black", "linestyle": (0, dashes), "linewidth": 1.1, "marker": "", "zorder": 2}
    for name, dashes in zip(SANITY_NAMES.values(), [(6, 2), (6, 1.5, 1, 1.5)], strict=True)
}


def styles(labels: Sequence[str], stressed: str | None) -> dict[str, Style]:
    """Line properties by label. The paper's eight keep theirs in every run."""
    spare = ((_COLOURS[i % 7], _MARKERS[i % 8], _DASHES[i % 3]) for i in count())
    return {label: _style(*(_PAPER.get(label) or next(spare)), label == stressed) for label in labels}


def _style(colour: str, marker: str, dash: object, is_stressed: bool) -> Style:
    return {
        "color": colour,
        "marker": marker,
        "linestyle": "solid" if is_stressed else dash,
        "linewidth": 1.9 if is_stressed else 0.9,
        "markersize": 4.2 if is_stressed else 5,
        "markeredgewidth": 0.9,
        "markerfacecolor": colour if is_stressed else "none",
        # Beneath the thin lines, which it would otherwise hide.
        "zorder": 2.5 if is_stressed else 3,
    }
