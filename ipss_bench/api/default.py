"""Chooses a model when none is named: the candidate that does best on a validation part."""

from contextlib import suppress

import numpy as np

from ipss_bench.api.default_search import (
    MOST_TRIALS,
    SEARCH_SECONDS,
    most_bytes,
    search_on_holdout,
    tuner_of,
    with_changes,
)
from ipss_bench.api.naming import OUTPUTS, as_options, suited
from ipss_bench.api.search_by_time import search_by_time
from ipss_bench.api.serving_budget import with_quick_k, with_quick_neighbours
from ipss_bench.api.validation_folds import fitted_share, validation_of
from ipss_bench.data.ratings import Ratings
from ipss_bench.errors import InputError
from ipss_bench.models.base import Model, Output, Settings
from ipss_bench.models.resolve import resolve
from ipss_bench.models.run_settings import FOR_CLICKS
from ipss_bench.similarity.measures import ORDER_AWARE_DEFAULT, SHORTLISTS
from ipss_bench.util.log import note
from ipss_bench.util.threads import Threads

# The likely best comes first.
_LEARNED_MODELS = {"lists": ("ease_plus", "dlae", "graph_filter"), "ratings": ("kriging", "als")}
_LARGE_CATALOGUE = 10_000  # items
_SHORT_HISTORY = 10  # ratings of the average user

# The budget for the final fit, with a list for every user.
_FIT_SECONDS = 60
# On so many items, one trial of ease_plus leaves most of the search's time to the other candidates.
_MOST_RATED = 6000
_LEAST_SHARE_OF_MOST_RATED = 0.9

# A window leaves an item few neighbours, so nearly all are kept and these need no search.
_ORDER_AWARE_SETTINGS = {"neighbours": "global", "k": 320, "score": "weighted_sum", "exponent": 1}


def check_settings(fixed: Settings, measures_only: bool) -> None:
    """Raise InputError unless some candidate takes all these settings."""
    if not fixed or any(_takers(output, fixed, measures_only) for output in OUTPUTS):
        return
    everyone = _shortlist("lists", measures_only) + _shortlist("ratings", measures_only)
    # The candidate that knows most of the names gives the most helpful message.
    closest = max(reversed(everyone), key=lambda model: len(fixed.keys() & model.settings().keys()))
    closest.with_settings(fixed)


def choose(
    ratings: Ratings, output: Output, fixed: Settings, measures_only: bool, threads: Threads
) -> Model:
    """Return the best candidate for this output that takes the fixed settings, and say which."""
    candidates = _candidates(ratings, output, fixed, measures_only)
    likes_only = output == "lists" and ratings.feedback == "explicit" and fixed.get("aim") != "any"
    validation = validation_of(ratings, likes_only, _is_by_time(ratings, output))
    if validation is None:
        winner = None
    elif validation.by_time:
        candidates += _order_aware_candidates(ratings, fixed)
        winner = search_by_time(candidates, validation, threads)
    else:
        winner = search_on_holdout(candidates, validation.folds[0], output, threads)

    chosen = _untuned(candidates[0], output) if winner is None else winner.model
    if validation is None:
        why = "untuned, since there are too few ratings to validate on"
    elif winner is None:
        why = "the first candidate, since comparing others would take too long"
    else:
        metric = "nDCG@10" if output == "lists" else "RMSE"
        part = "the latest" if validation.by_time else "validation"
        rows = "likes" if likes_only else "ratings"
        why = f"chosen by {metric} on {part} {rows} ({abs(winner.loss):.4f})"
    if output == "lists" and "k" not in fixed:
        quick = with_quick_k(chosen, ratings, threads)
        if quick != chosen:
            why += f", with k lowered from {chosen.settings()['k']} to keep its lists quick"
        chosen = quick
    note(
        f"For {output}, using {chosen.name}, {why}. "
        f"To skip the search next time: {as_options(chosen)}"
    )
    return chosen


def most_memory(ratings: Ratings, output: Output, fixed: Settings, measures_only: bool) -> float:
    """Return the bytes that the largest candidate's fit needs."""
    return max(
        model.memory(ratings) for model in _candidates(ratings, output, fixed, measures_only)
    )


def usual_seconds(
    ratings: Ratings, output: Output, fixed: Settings, measures_only: bool, lists: int
) -> float:
    """Return one core's seconds for the search, and for the likely winner's fit and lists."""
    candidates = _candidates(ratings, output, fixed, measures_only)
    likely_winner = candidates[0]
    fit_seconds = likely_winner.seconds(ratings)
    seconds = fit_seconds
    if lists:
        seconds += likely_winner.list_seconds(ratings, lists)
    is_too_slow_to_try = fitted_share(ratings) * fit_seconds > SEARCH_SECONDS
    if is_too_slow_to_try and not _is_by_time(ratings, output):
        return seconds
    all_trials = sum(MOST_TRIALS[model.kind] * model.seconds(ratings) for model in candidates)
    return seconds + min(SEARCH_SECONDS, all_trials)


def _is_by_time(ratings: Ratings, output: Output) -> bool:
    return output == "lists" and ratings.time is not None


def _shortlist(output: Output, measures_only: bool) -> list[Model]:
    names = list(SHORTLISTS[output])
    if not measures_only:
        names = [*_LEARNED_MODELS[output], *names]
    return [resolve(name) for name in names]


def _takers(output: Output, fixed: Settings, measures_only: bool) -> list[Model]:
    """Return the shortlisted models that take all the fixed settings, with those stated."""
    takers = []
    for model in _shortlist(output, measures_only):
        with suppress(InputError):
            takers.append(model.with_settings(fixed))
    return takers


def _candidates(
    ratings: Ratings, output: Output, fixed: Settings, measures_only: bool
) -> list[Model]:
    """Return the learned models within the budget, or else kNN, which needs little memory.

    A model that is within the budget only on the most rated items must compete with kNN.
    """
    if output == "ratings":
        fixed = {key: value for key, value in fixed.items() if key != "aim"}  # it is about lists
    models = _takers(output, fixed, measures_only) or _shortlist(output, measures_only)
    models = [suited(model, output, ratings.feedback) for model in models]
    if output == "lists" and "score" not in fixed:
        if ratings.feedback == "explicit":
            # Of the measures, only the first can tell a like from a dislike.
            models = [
                model for model in models if model.name not in SHORTLISTS[output][1:]
            ] or models
        models = [model.with_settings({"aim": "likes"} | model.stated) for model in models]
    learned = _with_one_regression([model for model in models if model.kind == "model"], ratings)
    measures = [model for model in models if model.kind == "measure"]
    affordable = [model for model in learned if _is_affordable(model, ratings, output)]
    if affordable:
        return affordable
    if output == "lists":
        measures = [with_quick_neighbours(model, ratings) for model in measures]
        affordable = _on_most_rated(learned, ratings)
    return [*affordable, *measures] or learned[-1:]


def _on_most_rated(learned: list[Model], ratings: Ratings) -> list[Model]:
    """Return the models that can afford the most rated items, if those have most of the ratings."""
    counts = np.sort(np.bincount(ratings.item))
    if counts[-_MOST_RATED:].sum() < _LEAST_SHARE_OF_MOST_RATED * len(ratings):
        return []
    cut_down = [
        model.with_settings({"most_rated": _MOST_RATED} | model.stated)
        for model in learned
        if "most_rated" in model.settings()
    ]
    return [model for model in cut_down if _is_affordable(model, ratings, "lists")]


def _with_one_regression(models: list[Model], ratings: Ratings) -> list[Model]:
    """Return the models less ease_plus or dlae, whichever suits these ratings less, if both are in.

    On a large catalogue with short histories, dlae is both better and far quicker. With times,
    neither is reliably the better.
    """
    if not {"ease_plus", "dlae"} <= {model.name for model in models}:
        return models
    is_large = len(ratings.item_ids) > _LARGE_CATALOGUE
    has_short_histories = len(ratings) < _SHORT_HISTORY * len(ratings.user_ids)
    suits_dlae = is_large and has_short_histories and ratings.time is None
    dropped = "ease_plus" if suits_dlae else "dlae"
    return [model for model in models if model.name != dropped]


def _order_aware_candidates(ratings: Ratings, fixed: Settings) -> list[Model]:
    """Return the measure that follows the ratings' order, unless a setting or its cost bars it."""
    settings: Settings = _ORDER_AWARE_SETTINGS | {"aim": "likes"} | fixed
    if ratings.feedback == "explicit" and settings["aim"] == "likes":
        settings["weighted"] = True  # so that no rule leads to an item that was disliked
    try:
        model = suited(resolve(ORDER_AWARE_DEFAULT, settings), "lists", ratings.feedback)
    except InputError:
        return []
    if model.side == "user" or not _is_affordable(model, ratings, "lists"):
        return []
    return [model]


def _is_affordable(model: Model, ratings: Ratings, output: Output) -> bool:
    lists = len(ratings.user_ids) if output == "lists" else 0
    is_quick = model.seconds(ratings, lists) <= _FIT_SECONDS
    return is_quick and model.memory(ratings) <= most_bytes()


def _untuned(model: Model, output: Output) -> Model:
    """Return the model at settings that are sound without a search."""
    if output == "lists" and model.kind == "measure":
        # These cost little on any catalogue.
        return with_changes(model, model.in_run(FOR_CLICKS).settings())
    return with_changes(model, tuner_of(model, output).start())
