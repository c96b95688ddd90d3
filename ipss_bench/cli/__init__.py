"""The command line. Commands import what they need inside themselves, so `--help` is instant."""

import atexit
import gc
import logging
import os
import sys

import typer

from ipss_bench.cli import data, experiments, recommender, results
from ipss_bench.errors import BenchError

app = typer.Typer(
    help="Test any item-item similarity on any ratings, and check the IPSS paper.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (experiments, results, data, recommender):
    app.add_typer(group.commands)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # nothing here needs BLAS, and its idle threads spin
    # Importing makes many objects and no garbage, so the collector would only keep walking them.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (BenchError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 1))
