"""A run's figures as PNG and PDF. Matplotlib loads only when one is drawn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ipss_bench.report import means, panels

if TYPE_CHECKING:
    from ipss_bench.report.sheet import Sheet
    from ipss_bench.results.folder import Results

_PANELS = {
    "accuracy": panels.accuracy,
    "tuned": panels.tuned,
    "cold-start": panels.cold_start,
    "popularity": panels.popularity,
}


def ranking_figures(results: Results) -> dict[str, str]:
    """The score that each top-N figure shows."""
    scores = means.scores(results)
    return {"ranking" if s == scores[0] else f"ranking-{s.replace('_', '-')}": s for s in scores}


def figure_names(results: Results) -> list[str]:
    """The figures that a run leaves in its folder. `popularity` is drawn for the report alone."""
    tables = ("accuracy", "tuned", "audit", "cold-start")
    return [*(name for name in tables if len(results.tables.get(name, ()))), *ranking_figures(results)]


def lay_out(results: Results, name: str) -> Sheet:
    from ipss_bench.report.charts import draw_panels
    from ipss_bench.report.rank_grid import draw_ranks

    stressed = results.info.get("against")
    if name == "audit":
        title = f"{means.data_name(results)}: ranks under each choice"
        return draw_ranks(results.tables["audit"], title, stressed)
    grid = (
        _PANELS[name](results) if name in _PANELS else panels.ranking(results, ranking_figures(results)[name])
    )
    # The paper writes its measures in capitals.
    shown = str.upper if results.info.get("paper") else str
    return draw_panels(grid, results.info.get("labels", []), stressed, shown)


def draw_figure(results: Results, name: str) -> dict[str, bytes]:
    """One figure's files by name. The same results give the same bytes."""
    sheet = lay_out(results, name)
    return {f"{name}.png": sheet.png(), f"{name}.pdf": sheet.pdf()}


def draw_figures(results: Results) -> dict[str, bytes]:
    return {file: data for name in figure_names(results) for file, data in draw_figure(results, name).items()}


def warm_up() -> None:
    """Loads matplotlib, its fonts and both file formats, for a caller that has time to spare."""
    from ipss_bench.report.charts import Sheet

    sheet = Sheet(1, 0.1, {"a": {}, "b": {}}, "a")
    sheet.png()
    sheet.pdf()
