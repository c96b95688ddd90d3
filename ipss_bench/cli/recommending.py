"""The commands that use a recommender: fit, recommend, similar and predict."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ipss_bench.cli.model_options import (
    KOption,
    MeasureOption,
    ModelOption,
    ModelOptions,
    SetOption,
)
from ipss_bench.cli.shared_options import (
    ColumnsOption,
    Command,
    ScaleOption,
    SetRatingsOption,
    SourceArgument,
    assigned,
    check_set_ratings,
    new_user_keys,
    reading_keys,
)
from ipss_bench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

commands = typer.Typer()

DataArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A ratings file, a built-in data set, or a model saved by `fit`."
    ),
]
NOption = Annotated[
    int, typer.Option("-n", "--n", min=1, metavar="N", help="The length of each list.")
]


@commands.command(cls=Command)
def fit(
    source: SourceArgument,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Where to save it, such as films.ipss.")
    ],
    task: Annotated[
        str | None, typer.Option(metavar="lists|ratings", help="Fit for this alone. Default: both.")
    ] = None,
    measure: MeasureOption = None,
    model: ModelOption = None,
    k: KOption = None,
    columns: ColumnsOption = None,
    scale: ScaleOption = None,
    assignments: SetOption = None,
) -> None:
    """Fit a recommender and save it, for recommend, similar and predict to use."""
    from ipss_bench.api.model_file import check_destination
    from ipss_bench.util.log import note

    check_destination(out.expanduser())
    options = ModelOptions(
        measure=measure, model=model, k=k, columns=columns, scale=scale, assignments=assignments
    )
    options.recommender(source, task=task).save(out)
    note(f"Saved {out}.")


@commands.command(cls=Command)
def recommend(
    source: DataArgument,
    users: Annotated[
        list[str] | None,
        typer.Option("--user", metavar="ID", help="The user to recommend to. May be repeated."),
    ] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Recommend to every user.")] = False,
    ratings: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            exists=True,
            dir_okay=False,
            help="A new user's items (ids or titles) and ratings, or those of many users.",
        ),
    ] = None,
    ratings_assignments: SetRatingsOption = None,
    items: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", exists=True, dir_okay=False, help="List only these ids or titles."
        ),
    ] = None,
    exclude: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", exists=True, dir_okay=False, help="Never list these ids or titles."
        ),
    ] = None,
    n: NOption = 10,
    reasons: Annotated[
        int, typer.Option(min=0, metavar="N", help="Rated items to name for each row.")
    ] = 3,
    measure: MeasureOption = None,
    model: ModelOption = None,
    k: KOption = None,
    columns: ColumnsOption = None,
    scale: ScaleOption = None,
    assignments: SetOption = None,
) -> None:
    """List a user's best unrated items, and the rated items behind each."""
    from ipss_bench.api.known_ratings import NewRatingsError
    from ipss_bench.cli.output import print_tables

    _require_one_of(user=users, all=everyone, ratings=ratings)
    check_set_ratings(ratings_assignments, ratings)
    options = ModelOptions(
        measure=measure, model=model, k=k, columns=columns, scale=scale, assignments=assignments
    )
    recommender = options.recommender(
        source, before_all_lists=everyone, task="lists", precompute=everyone
    )
    keys = new_user_keys(ratings_assignments)
    if users and len(users) == 1:
        table = recommender.recommend(users[0], n, reasons, items=items, exclude=exclude)
    else:
        try:
            table = recommender.recommend_all(
                n, reasons, users=users, ratings=ratings, items=items, exclude=exclude, **keys
            )
        except NewRatingsError as error:
            raise InputError(f"{error} Keys for this file go after --set-ratings.") from None
    if table.attrs.get("new_users") == 1:
        table = table.drop(columns=["user", "rank"], errors="ignore")
    print_tables([table])


@commands.command(cls=Command)
def similar(
    source: DataArgument,
    items: Annotated[
        list[str] | None,
        typer.Option(
            "--item", metavar="ID", help="The id or title whose neighbours to list. Repeatable."
        ),
    ] = None,
    users: Annotated[
        list[str] | None,
        typer.Option("--user", metavar="ID", help="The same for a user, from a user-based kNN."),
    ] = None,
    every_item: Annotated[
        bool, typer.Option("--all", help="List every item's neighbours.")
    ] = False,
    matrix: Annotated[
        bool, typer.Option("--matrix", help="Print the item-by-item matrix.")
    ] = False,
    n: Annotated[
        int | None,
        typer.Option(
            "-n", "--n", min=1, metavar="N", help="Neighbours to list. Default: k, or 10."
        ),
    ] = None,
    measure: MeasureOption = None,
    model: ModelOption = None,
    k: KOption = None,
    columns: ColumnsOption = None,
    scale: ScaleOption = None,
    assignments: SetOption = None,
) -> None:
    """List an item's or a user's nearest neighbours, or export them all."""
    from ipss_bench.cli.output import print_tables

    _require_one_of(item=items, user=users, all=every_item, matrix=matrix)
    options = ModelOptions(
        measure=measure, model=model, k=k, columns=columns, scale=scale, assignments=assignments
    )
    if users:
        recommender = options.recommender(source, task="lists", precompute=False, user_based=True)
    else:
        recommender = options.recommender(source, task="lists", precompute=False)
    if n is None:
        n = _default_neighbours(k)
    if matrix:
        print_tables(recommender.similarity_matrix())
        return
    if every_item:
        print_tables(recommender.similar_all(n))
        return
    side = "user" if recommender.user_based else "item"
    ids = users if recommender.user_based else items
    if not ids:
        raise InputError(f"this recommender's similarities are between {side}s. Give --{side}.")
    neighbours = {each: recommender.similar(each, n) for each in dict.fromkeys(ids)}
    table = neighbours[ids[0]] if len(ids) == 1 else _stacked_neighbours(neighbours, side)
    print_tables([table])


@commands.command(cls=Command)
def predict(
    source: DataArgument,
    pairs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of users and items.")
    ] = None,
    every_pair: Annotated[
        bool, typer.Option("--all", help="Predict every pair, a row for each.")
    ] = False,
    matrix: Annotated[
        bool, typer.Option("--matrix", help="Print the user-by-item matrix.")
    ] = False,
    pairs_assignments: Annotated[
        list[str] | None,
        typer.Option("--set-pairs", metavar="KEY=VALUE", help="A reading key for the pairs file."),
    ] = None,
    measure: MeasureOption = None,
    model: ModelOption = None,
    k: KOption = None,
    columns: ColumnsOption = None,
    scale: ScaleOption = None,
    assignments: SetOption = None,
) -> None:
    """Predict ratings. A row with no neighbour or an unknown id is marked as a fallback."""
    from ipss_bench.cli.output import print_tables
    from ipss_bench.data.loading import read_pairs

    _require_one_of(pairs=pairs, all=every_pair, matrix=matrix)
    options = ModelOptions(
        measure=measure, model=model, k=k, columns=columns, scale=scale, assignments=assignments
    )
    if pairs is None:
        if pairs_assignments:
            raise InputError("--set-pairs needs --pairs. Keys for the ratings go after --set.")
        print_tables(options.recommender(source, task="ratings").predict_all(wide=matrix))
        return
    try:
        users, items = read_pairs(pairs, **reading_keys(assigned(pairs_assignments)))
    except InputError as error:
        raise InputError(f"{error} Keys for the pairs file go after --set-pairs.") from None
    recommender = options.recommender(source, task="ratings", precompute=False)
    print_tables([recommender.predictions(users, items)])


def _require_one_of(**options: object) -> None:
    """Raise an InputError unless exactly one of these options was given."""
    given = [value for value in options.values() if value]
    if len(given) != 1:
        names = ", ".join(f"--{name}" for name in options)
        raise InputError(f"give exactly one of {names}.")


def _default_neighbours(k: str | None) -> int | None:
    """Return how many neighbours `similar` lists without -n: k, or else 10. None means all."""
    if k == "all":
        return None
    if k and k.isdecimal():
        return int(k)
    return 10


def _stacked_neighbours(neighbours: dict[str, "pd.DataFrame"], side: str) -> "pd.DataFrame":
    """Return several items' or users' neighbours as one table, each row led by whose it is."""
    import pandas as pd

    table = pd.concat(neighbours, names=[side]).rename(columns={side: "neighbour"})
    return table.reset_index(side).reset_index(drop=True)
