"""The report as one HTML file that needs nothing else."""

from __future__ import annotations

from base64 import b64encode
from typing import TYPE_CHECKING

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from ipss_bench.report import tables
from ipss_bench.report.conclusions import conclusions
from ipss_bench.report.figures import figure_names, lay_out, ranking_figures
from ipss_bench.report.means import data_name

if TYPE_CHECKING:
    from ipss_bench.results.folder import Results

_CAPTIONS = {
    "accuracy": "Prediction errors. Lower is better.",
    "tuned": "Test results after each measure was tuned on training ratings alone.",
    "audit": "Each row changes one choice of the config. A coloured cell is a rank that moved.",
    "cold-start": "Items, and users, that keep only a few of their training ratings.",
    "popularity": "Prediction errors by how many training ratings the item has.",
}
_PAPER_FIGURES = {
    ("movielens", "accuracy"): 1,
    ("jester", "accuracy"): 2,
    ("movielens", "ranking"): 3,
    ("jester", "ranking"): 4,
}


def _figure(results: Results, name: str) -> dict[str, str]:
    score = ranking_figures(results).get(name, "").replace("_", " ")
    caption = _CAPTIONS.get(name, f"Top-N lists ranked by {score}. Higher is better.")
    if number := _PAPER_FIGURES.get(((results.info.get("paper") or {}).get("dataset", ""), name)):
        caption = f"The paper's Figure {number}, as measured here. {caption}"
    return {"caption": caption, "png": b64encode(lay_out(results, name).png()).decode()}


def report_html(results: Results) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    names = figure_names(results) + ["popularity"] * bool(len(results.tables.get("popularity", ())))
    summary, info = tables.summary_tables(results), results.info
    return environment.get_template("page.html.jinja").render(
        info=info,
        data_name=data_name(results),
        conclusions=conclusions(results),
        summary=summary,
        claims=tables.claim_tables(results),
        details=tables.detail_tables(results),
        key=tables.key_to_marks(results, summary),
        figures=[_figure(results, name) for name in names],
        has_tests=len(results.significance) > 0,
        config=yaml.safe_dump(info["config"], sort_keys=False, allow_unicode=True, default_flow_style=None),
        BEST=tables.BEST,
        LOSES=tables.LOSES,
    )
