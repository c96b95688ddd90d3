"""The report as one HTML file that needs nothing else."""

from base64 import b64encode

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from ipss_bench.report import tables
from ipss_bench.report.conclusions import conclusions
from ipss_bench.report.figures import figure_sources, make_figure
from ipss_bench.report.names import data_name
from ipss_bench.results.folder import Results

_CAPTIONS = {
    "accuracy": "Prediction error. Lower is better.",
    "ranking": "The quality of top-N lists.",
    "tuned": "Test results after each measure was tuned on training ratings alone.",
    "audit": "Each row changes one choice of the config.",
    "cold-start": "Items, and users, that keep only a few of their training ratings.",
    "popularity": "Prediction error by how many training ratings the item has.",
}


def report_html(results: Results) -> str:
    loader = PackageLoader(__package__, ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    drawn = {name: table for name, (table, _) in figure_sources(results).items()}
    drawn |= {"popularity": "popularity"} if len(results.tables.get("popularity", ())) else {}
    info = results.info
    return environment.get_template("page.html.jinja").render(
        info=info,
        data_name=data_name(results),
        conclusions=conclusions(results),
        figures=[
            (_CAPTIONS[drawn[name]], b64encode(make_figure(results, name).png()).decode()) for name in drawn
        ],
        summary=tables.summary_tables(results),
        claims=tables.claim_tables(results),
        details=tables.detail_tables(results),
        significance_key=tables.significance_key(info["against"]),
        config=yaml.safe_dump(info["config"], sort_keys=False, allow_unicode=True, default_flow_style=None),
    )
