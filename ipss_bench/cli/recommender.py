"""The commands that use a measure: recommend, similar and predict."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ipss_bench.cli.data import ColumnsOption, ScaleOption, SourceArgument, load_from_command_line
from ipss_bench.errors import InputError

if TYPE_CHECKING:
    from ipss_bench.api.recommender import ItemKNN

commands = typer.Typer()

MeasureOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A built-in measure or file.py:name. Default: the best on validation."),
]
KOption = Annotated[
    int | None, typer.Option("--k", "-k", min=1, metavar="K", help="Neighbours. A named measure uses 10.")
]
NOption = Annotated[int, typer.Option("-n", "--n", min=1, metavar="N", help="The length of each list.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="A reading key as for describe, a parameter of the measure, score, or a predictor key.",
    ),
]


def _fit(
    source: str, columns: str | None, scale: str | None, typed: list[str] | None, **given: Any
) -> "ItemKNN":
    """`--set` holds both the keys for reading the ratings and the model's settings."""
    from ipss_bench.api.recommender import ItemKNN
    from ipss_bench.data.options import ReadOptions
    from ipss_bench.util.overrides import parse_overrides

    reading, settings = [], {"precompute": False} | given
    for text in typed or []:
        [(key, value)] = parse_overrides([text]).items()
        if key.partition(".")[0] in ("dataset", *ReadOptions.model_fields):
            reading.append(text)
        else:
            settings[key.removeprefix("predictor.")] = value
    return ItemKNN(**settings).fit(load_from_command_line(source, columns, scale, reading))


def _exactly_one(**options: object) -> None:
    if sum(value not in (None, False) for value in options.values()) != 1:
        raise InputError(f"give exactly one of {', '.join(f'--{name}' for name in options)}.")


@commands.command()
def recommend(
    source: SourceArgument,
    user: Annotated[str | None, typer.Option(metavar="ID", help="The user to recommend to.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Recommend to every user.")] = False,
    n: NOption = 10,
    reasons: Annotated[int, typer.Option(min=0, metavar="N", help="Rated items to name for each row.")] = 3,
    measure: MeasureOption = None,
    k: KOption = None,
    columns: ColumnsOption = None,
    scale: ScaleOption = None,
    assignments: SetOption = None,
) -> None:
    """List a user's best unrated items, and the rated items behind each."""
    from ipss_bench.cli.output import print_tables

    _exactly_one(user=user, all=everyone)
    model = _fit(source, columns, scale, assignments, measure=measure, k=k)
    print_tables([model.recommend_all(n, reasons) if everyone else model.recommend(user, n, reasons)])


@commands.command()
def similar(
    source: SourceArgument,
    item: Annotated[str | None, typer.Option(metavar="ID", help="The item whose neighbours to list.")] = None,
    every_item: Annotated[bool, typer.Option("--all", help="List every item's neighbours.")] = False,
    matrix: Annotated[bool, typer.Option("--matrix", help="Print the item-by-item matrix.")] = False,
    n: Annotated[
        int | None, typer.Option("-n", "--n", min=1, metavar="N", help="Neighbours to list. Default: k.")
    ] = None,
    measure: MeasureOption = None,
    k: KOption = None,
    columns: ColumnsOption = None,
    scale: ScaleOption = None,
    assignments: SetOption = None,
) -> None:
    """List an item's nearest neighbours, or export them all."""
    from ipss_bench.cli.output import print_tables

    _exactly_one(item=item, all=every_item, matrix=matrix)
    model, n = _fit(source, columns, scale, assignments, measure=measure, k=k), n or k or 10
    if item is None:
        print_tables(model.similarity_matrix() if matrix else model.similar_all(n))
    else:
        print_tables([model.similar(item, n)])


@commands.command()
def predict(
    source: SourceArgument,
    pairs: Annotated[Path | None, typer.Option(metavar="FILE", help="A table of users and items.")] = None,
    every_pair: Annotated[bool, typer.Option("--all", help="Predict every pair, a row for each.")] = False,
    matrix: Annotated[bool, typer.Option("--matrix", help="Print the user-by-item matrix.")] = False,
    pairs_assignments: Annotated[
        list[str] | None,
        typer.Option("--set-pairs", metavar="KEY=VALUE", help="A reading key for the pairs file."),
    ] = None,
    measure: MeasureOption = None,
    k: KOption = None,
    columns: ColumnsOption = None,
    scale: ScaleOption = None,
    assignments: SetOption = None,
) -> None:
    """Predict ratings. A row with no neighbour or an unknown id is marked as a fallback."""
    from ipss_bench.cli.output import print_tables
    from ipss_bench.data.loading import read_pairs
    from ipss_bench.util.overrides import parse_overrides

    _exactly_one(pairs=pairs, all=every_pair, matrix=matrix)
    try:
        asked = read_pairs(pairs, **parse_overrides(pairs_assignments)) if pairs else None
    except InputError as error:
        raise InputError(f"{error} Keys for the pairs file go after --set-pairs.") from None
    model = _fit(source, columns, scale, assignments, measure=measure, k=k, precompute=asked is None)
    print_tables([model.predictions(*asked)] if asked else model.predict_all(wide=matrix))
