"""The command line. Commands import what they need inside themselves, so `--help` is instant."""

import logging
import sys

import typer

from ipss_bench.cli import audit, data, experiments, recommender, results
from ipss_bench.errors import BenchError

app = typer.Typer(
    help="Test any item-item similarity on any ratings, and check the IPSS paper.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (experiments, audit, results, data, recommender):
    app.add_typer(group.commands)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    try:
        app()
    except (BenchError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 1))
