"""The commands that fetch and inspect ratings: download and describe."""

from typing import Annotated

import typer

from ipss_bench.cli.shared_options import (
    ColumnsOption,
    Command,
    ScaleOption,
    SourceArgument,
    assigned,
    reading_keys,
)
from ipss_bench.data.datasets.catalogue import DATASETS, DEFAULT_DOWNLOADS, PACKAGE_INDEX
from ipss_bench.errors import InputError, nearest

commands = typer.Typer()

ReadingOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Any key of a config's dataset, such as feedback, weights, at_least, missing, layout, "
        "rows, skip, header, separator, encoding, sheet, decimal, dates, values, ordered, "
        "min_user_ratings or min_item_ratings.",
    ),
]


@commands.command(cls=Command)
def download(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            help=f"Any of {', '.join(DATASETS)}. Default: {' and '.join(DEFAULT_DOWNLOADS)}.",
        ),
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="SOURCE",
            help=f"Use only this folder or address of the publishers' files, or {PACKAGE_INDEX}.",
        ),
    ] = None,
) -> None:
    """Fetch and verify data sets."""
    from ipss_bench.data.datasets.download import fetch_all

    for name in names or []:
        if name not in DATASETS:
            raise InputError(f"There is no built-in data set '{name}'. {nearest(name, DATASETS)}")
    fetch_all(names or DEFAULT_DOWNLOADS, source)


@commands.command(cls=Command)
def describe(
    source: SourceArgument,
    columns: ColumnsOption = None,
    scale: ScaleOption = None,
    assignments: ReadingOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how ratings were read, their size and their histogram."""
    import json

    from ipss_bench.data.loading import load

    keys = reading_keys(assigned(assignments), columns=columns, scale=scale)
    facts = load(source, **keys).describe()
    print(json.dumps(facts, indent=2) if as_json else facts)
