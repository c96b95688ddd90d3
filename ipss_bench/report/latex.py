r"""The tables as booktabs LaTeX, to be `\input` or pasted into a paper of one or two columns."""

import re
from collections.abc import Iterator
from math import ceil

from ipss_bench.errors import printable
from ipss_bench.report.names import data_name
from ipss_bench.report.tables import (
    Cell,
    Table,
    claim_tables,
    detail_tables,
    significance_key,
    summary_tables,
)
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
_IN_EVERY_FONT = re.compile("[ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿČčŁłŒœŠšŽž–—‘’“”]")
# In points: a column of a two-column article, the text of a one-column one, and the narrowest wrapped column.
_COLUMN, _PAGE, _WRAPPED = 228, 345, 100
_GAP, _PAGE_LINES = 4, 46


def escape(text: str) -> str:
    escaped = (
        _ESCAPES.get(c, c) if _IN_EVERY_FONT.match(c) else rf"\ipsschar{{{ord(c):04X}}}{{{c}}}"
        for c in printable(text)
    )
    return re.sub("-(?=-)", "-{}", "".join(escaped))


def tables_tex(results: Results) -> str:
    tables = summary_tables(results) + claim_tables(results) + detail_tables(results)
    return "\n".join([_OPENING, *(part for table in tables for part in _floats(results, table))])


def _points(text: str) -> float:
    """About the width of text in footnote size."""
    widths = {"[.,:()il ]": 2.7, "[MWmw%]": 8, "[-0-9a-z]": 4.45, _IN_EVERY_FONT.pattern: 6.6, "(?s).": 42}
    return sum(next(width for kind, width in widths.items() if re.match(kind, c)) for c in text)


def _cell(cell: Cell, column: str) -> str:
    if column.startswith("p"):
        # A setting such as predictor.neighbours=global has no space to break at.
        pieces = re.findall(r"(?s).{1,16}(?:[ _=/]|(?<=[a-z])\.|$)|.{1,16}", cell.text)
        text = "".join(escape(piece) + r"\allowbreak{}" * (piece[-1] != " ") for piece in pieces)
        text = r"\rightskip=0pt plus 1fil\relax " + text.removesuffix(r"\allowbreak{}")
    else:
        text = re.sub(r"(?<!\S)-(?=\d)", "$-$", escape(cell.text)) if column == "r" else escape(cell.text)
    text = {1: r"\textbf{%s}", 2: r"\underline{%s}"}.get(cell.place, "%s") % text  # type: ignore[call-overload]
    return text + r"\rlap{$^\dagger$}" * cell.is_significant


def _caption(results: Results, table: Table) -> str:
    key = {
        " Bold: best.": any(cell.place == 1 for cell in table.cells),
        " Underlined: second.": any(cell.place == 2 for cell in table.cells),
        rf" $\dagger$: {escape(significance_key(results.info['against']))}.": any(
            cell.is_significant for cell in table.cells
        ),
    }
    title = escape(f"{table.title}, on {data_name(results)}")
    return f"{title}.{''.join(text for text, is_used in key.items() if is_used)} {escape(table.note)}".strip()


def _floats(results: Results, table: Table) -> Iterator[str]:
    """The table in parts that fit a page, since a float cannot break."""
    header = list(map(Cell, table.header))
    rows = [row for group in table.groups for row in group.rows]
    natural = [max(_points(cell.text) for cell in column) for column in zip(header, *rows, strict=True)]
    long = [width for width in natural if width > _WRAPPED]
    room = _PAGE - sum(natural) + sum(long) - 2 * _GAP * len(natural)
    widths = [min(width, max(_WRAPPED, room / max(1, len(long)))) for width in natural]
    formats = [
        align if width == needed else rf"p{{{width / _PAGE - 0.005:.2f}\linewidth}}"
        for align, width, needed in zip(table.align, widths, natural, strict=True)
    ]
    is_narrow = sum(natural) + 2 * _GAP * len(natural) <= _COLUMN
    across = ceil((len(widths) - 1) / ceil(sum(w + _GAP for w in widths[1:]) / (_PAGE - widths[0])))
    name = re.sub("[^a-z0-9]+", "-", f"{results.info['name']}-{table.name}".lower()).strip("-")
    parts = [
        (columns, body)
        for start in range(1, len(widths), across)
        for columns in [[0, *range(start, min(start + across, len(widths)))]]
        for body in _bodies(table, columns, formats, widths)
    ]
    for at, (columns, body) in enumerate(parts):
        star, spec = "*" * (not is_narrow), "".join(formats[column] for column in columns)
        caption = f"{escape(table.title)}, continued." if at else _caption(results, table)
        yield "\n".join(
            [
                rf"\begin{{table{star}}}[tbp]",
                rf"\caption{{{caption}}}\label{{tab:{name}{f'-{at + 1}' * bool(at)}}}",
                r"\smallskip\centering\footnotesize",
                rf"\setlength{{\tabcolsep}}{{{_GAP if is_narrow else _GAP // 2}pt}}",
                rf"\begin{{tabular}}{{{spec}}}"
                if is_narrow
                else rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{spec}}}",
                r"\toprule",
                " & ".join(_cell(header[column], formats[column]) for column in columns) + r" \\",
                *body,
                r"\bottomrule",
                rf"\end{{tabular{star}}}",
                f"\\end{{table{star}}}\n",
            ]
        )


def _bodies(table: Table, columns: list[int], formats: list[str], widths: list[float]) -> list[list[str]]:
    """The lines of these columns, a page at a time."""
    pages: list[list[str]] = [[]]
    used = 0
    for group in table.groups:
        heading = (
            rf"\multicolumn{{{len(columns)}}}{{p{{.9\linewidth}}}}{{\itshape {escape(group.heading)}}} \\"
        )
        for at, row in enumerate(group.rows):
            lines = max(ceil(_points(row[column].text) / widths[column]) for column in columns) + (at == 0)
            if used + lines > _PAGE_LINES:
                pages, used = [*pages, []], 0
            if at == 0 or not pages[-1]:
                pages[-1] += [r"\midrule", *[heading] * bool(group.heading)]
            pages[-1].append(" & ".join(_cell(row[column], formats[column]) for column in columns) + r" \\")
            used += lines
    return pages
