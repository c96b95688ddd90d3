"""The command line. Commands import what they need inside themselves, so `--help` is instant."""

import logging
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
    try:
        app()
    except BenchError as error:
        _fail(error)
    except OSError as error:
        _fail(BenchError(error))
    except MemoryError as error:
        _fail(BenchError(f"out of memory. {error}".strip()))


def _fail(error: BenchError) -> None:
    print(f"Error: {error}", file=sys.stderr)
    sys.exit(error.exit_status)
