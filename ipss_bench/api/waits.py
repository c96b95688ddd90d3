"""Says before a recommender's long work how long it will take, and what would shorten it."""

from ipss_bench.api.naming import OUTPUTS
from ipss_bench.api.recommender_entry import RecommenderEntry
from ipss_bench.data.ratings import Ratings
from ipss_bench.models.base import Context, Output
from ipss_bench.models.fitted import Fitted
from ipss_bench.util.long_waits import Wait

# Seconds of one core, whatever the model.
_PAIR_SECONDS = 1e-7  # to predict one pair and put it in a table
_NEIGHBOUR_SECONDS = 1e-7  # to put one neighbour in a table
_FEWER_ITEMS = "keep fewer items with the reading key min_item_ratings"
_FEWER_USERS = "ask for fewer lists with `users` (--user)"
_FEW_USERS = 100  # whose lists are not worth the time that an estimate takes


def announce_fit(
    entry: RecommenderEntry,
    ratings: Ratings,
    outputs: list[Output],
    context: Context,
    user_count: int = 0,
) -> bool:
    """Announce a long search or fit for these outputs, with the lists of so many users after it.

    Return whether those lists have been announced, and so need no note of their own.
    """
    if user_count <= _FEW_USERS:
        user_count = 0
    if entry.named is None:
        subject = "Choosing and fitting a model"
        remedy = "name a model with `model` (--model)"
        if len(outputs) == len(OUTPUTS):
            remedy += ", or fit for lists or ratings alone with `task` (--task)"
    elif entry.named.kind == "measure" and not context.precompute and user_count == 0:
        return False  # its similarities wait for a question
    else:
        subject = f"Fitting {entry.named.name}"
        remedy = _FEWER_ITEMS
    if user_count:
        subject += f", and making lists for {user_count:,} users,"
        remedy = f"{_FEWER_USERS}, or {remedy}"
    seconds = entry.seconds_for(outputs, ratings, lists=user_count)
    wait = Wait(subject=subject, seconds=seconds, remedy=remedy)
    wait.announce(context.threads.jobs)
    return wait.is_announced and user_count > 0


def announce_lists(fitted: Fitted, user_count: int) -> None:
    """Announce the lists of this many users, if they take long."""
    if user_count <= _FEW_USERS:
        return
    Wait(
        subject=f"Making lists for {user_count:,} users",
        seconds=_scoring_seconds(fitted, user_count),
        remedy=_FEWER_USERS,
    ).announce(fitted.threads.jobs)


def announce_all_predictions(fitted: Fitted) -> None:
    """Announce a prediction for every pair, if that takes long. Most of it is on one thread."""
    train = fitted.train
    pairs = train.user_count * train.item_count
    scoring_seconds = _scoring_seconds(fitted, train.user_count) / fitted.threads.jobs
    Wait(
        subject=f"Predicting all {pairs:,} pairs",
        seconds=pairs * _PAIR_SECONDS + scoring_seconds,
        remedy="ask only for the pairs that you need with `predict` (--pairs)",
    ).announce(jobs=1)


def announce_all_neighbours(fitted: Fitted, row_count: int, n: int) -> None:
    """Announce `n` neighbours for each of all the items or users, if they take long."""
    if fitted.model.kind == "measure":
        seconds = fitted.model.seconds(fitted.train.ratings)
    else:
        seconds = _scoring_seconds(fitted, row_count)  # an item's row costs about a user's scores
    side = fitted.model.side
    Wait(
        subject=f"Finding the neighbours of all {row_count:,} {side}s",
        seconds=seconds + row_count * n * _NEIGHBOUR_SECONDS,
        remedy=f"ask only for the {side}s that you need with `similar` (--{side})",
    ).announce(fitted.threads.jobs)


def _scoring_seconds(fitted: Fitted, user_count: int) -> float:
    """Return one core's seconds for this many users' scores, without the fit."""
    return fitted.model.list_seconds(fitted.train.ratings, user_count)
