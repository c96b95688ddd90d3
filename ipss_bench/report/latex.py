r"""The tables as booktabs LaTeX, to be `\input` into a paper."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ipss_bench.report.means import data_name, printable
from ipss_bench.report.tables import (
    BEST,
    Cell,
    Table,
    claim_tables,
    detail_tables,
    key_to_marks,
    summary_tables,
)

if TYPE_CHECKING:
    from ipss_bench.results.folder import Results

_OPENING = r"""% Written by ipss-bench. Needs \usepackage{booktabs}.
% pdfLaTeX prints the code of a character that it may lack; XeLaTeX and LuaLaTeX print the character.
\providecommand{\ipsschar}[2]{\ifdefined\Umathcode#2\else[U+#1]\fi}
"""
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # A row that starts with one of these would be read as an argument of the line break before it.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
}
_IN_EVERY_FONT = re.compile("[ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿČčŁłŒœŠšŽž–—]")
# What fits an article's page in small type, in characters and lines.
_PAGE_WIDTH, _PAGE_LINES = 80, 46
_LONGEST_UNWRAPPED = 24


def escape(text: str) -> str:
    escaped = (
        _ESCAPES.get(c, c) if _IN_EVERY_FONT.match(c) else rf"\ipsschar{{{ord(c):04X}}}{{{c}}}"
        for c in printable(text)
    )
    return re.sub("-(?=-)", "-{}", "".join(escaped))


def tables_tex(results: Results) -> str:
    tables = summary_tables(results) + claim_tables(results) + detail_tables(results)
    return "\n".join([_OPENING, *(part for table in tables for part in _floats(results, table))])


def _cell(cell: Cell, align: str) -> str:
    text = escape(cell.text)
    if align == "r":
        text = re.sub(r"-(?=\d)", "$-$", text)
    # A setting such as predictor.neighbours=global has no space to break at.
    text = re.sub(r"(?<=[a-z]\.)(?=[a-z]+=)", r"\\allowbreak ", text)
    if len(cell.text) > _LONGEST_UNWRAPPED:
        text = rf"\rightskip=0pt plus 1fil\relax {text}"
    if BEST in cell.marks:
        text = rf"\textbf{{{text}}}"
    marks = cell.marks.replace(BEST, "")
    return text + (rf"\rlap{{$^{{{marks}}}$}}" if marks else "")


def _lines(rows: Sequence[Sequence[Cell]], align: str) -> list[str]:
    return [" & ".join(map(_cell, row, align)) + r" \\" for row in rows]


def _columns(table: Table) -> tuple[str, int]:
    """The column specification, with prose wrapped to fit the page, and the lines that a row may take."""
    columns = zip(table.header, *([cell.text for cell in row] for row in table.rows), strict=True)
    lengths = [max(map(len, column)) for column in columns]
    prose = [length for length in lengths if length > _LONGEST_UNWRAPPED]
    room = max(_LONGEST_UNWRAPPED, _PAGE_WIDTH - sum(lengths) + sum(prose) - 3 * len(lengths))
    if sum(prose) <= room:
        return table.align, 1
    wrapped = rf"p{{{room / len(prose) / _PAGE_WIDTH:.2f}\linewidth}}"
    specification = (wrapped if n in prose else align for n, align in zip(lengths, table.align, strict=True))
    return "".join(specification), max(prose) * len(prose) // room + 1


def _floats(results: Results, table: Table) -> Iterator[str]:
    """The table in parts of at most a page, since a float cannot break."""
    key = [
        f"{'Bold' if mark == BEST else f'${mark}$'}: {escape(meaning)}."
        for mark, meaning in key_to_marks(results, [table]).items()
    ]
    columns, lines = _columns(table)
    size = max(1, _PAGE_LINES // lines)
    for start in range(0, len(table.rows), size):
        title = f"{table.title}{', continued' if start else ''}"
        if data_name(results) not in title:
            title += f", on {data_name(results)}"
        sanity = _lines(table.sanity, table.align)
        yield "\n".join(
            [
                r"\begin{table}[htbp]",
                r"\centering\footnotesize",
                rf"\caption{{{' '.join([f'{escape(title)}.', *key, escape(table.note)]).strip()}}}",
                r"\smallskip",
                rf"\begin{{tabular}}{{{columns}}}",
                r"\toprule",
                " & ".join(map(escape, table.header)) + r" \\",
                r"\midrule",
                *_lines(table.rows[start : start + size], table.align),
                *([r"\midrule", *sanity] if sanity else []),
                r"\bottomrule",
                r"\end{tabular}",
                "\\end{table}\n",
            ]
        )
