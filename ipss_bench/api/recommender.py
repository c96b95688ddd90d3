"""`Recommender`, `ItemKNN` and `UserKNN`: models that are asked by id, and answer in DataFrames."""

import pickle
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ipss_bench.api import saving, waits
from ipss_bench.api.allowed_items import allowed_items
from ipss_bench.api.corater_counts import corater_counts
from ipss_bench.api.default import check_settings
from ipss_bench.api.explain_answer import explain_answer
from ipss_bench.api.explain_similarity import explain_similarity
from ipss_bench.api.explanation import Explanation
from ipss_bench.api.id_map import IdMap, table
from ipss_bench.api.known_ratings import AskedUsers, KnownRatings
from ipss_bench.api.naming import OUTPUTS, as_arguments, in_words, suited
from ipss_bench.api.pair_table import pair_table, table_rows
from ipss_bench.api.recommendations import recommendations
from ipss_bench.api.recommender_entry import RecommenderEntry
from ipss_bench.data.loading import RatingsInput, load
from ipss_bench.data.training import Training
from ipss_bench.errors import InputError, printable_lines
from ipss_bench.models.base import Context, Model, Output, Settings
from ipss_bench.models.batches import batches
from ipss_bench.models.fitted import Fitted, Similar
from ipss_bench.models.pair_scores import pair_scores
from ipss_bench.models.resolve import resolve
from ipss_bench.similarity.pickling import portable
from ipss_bench.util.display import facts_table, framed
from ipss_bench.util.log import note, notes_once
from ipss_bench.util.progress import Step
from ipss_bench.util.threads import Threads


class Recommender:
    """Lists, predicted ratings and similar items, from any measure or model.

    Parameters
    ----------
    model : str, Measure, class or object, optional
        A built-in name, ``"file.py:name"``, a `Measure`, or a model's class or object. With none,
        lists and predictions each use what does best on a validation part of the ratings.
    k : int or "all", optional
        A measure's number of neighbours: by default 10, or 100 on implicit feedback.
    precompute : bool, default True
        If false, the search and the fit wait for the first question, and a measure keeps no
        neighbour lists.
    measure : str or Measure, optional
        Another name for `model`.
    task : {"lists", "ratings"}, optional
        What `fit` prepares for. The other waits until it is asked for. By default, both.
    jobs : int, optional
        How many threads to use. By default, one for each core.
    **settings
        Settings of the measure or model, such as ``l2=400`` or ``rule="baseline"``.

    Examples
    --------
    >>> model = ipss_bench.Recommender().fit("ml-100k")
    >>> model.recommend(1, n=5)
    >>> ipss_bench.Recommender("ease", l2=400).fit("ml-100k").similar(50)
    """

    _measures_only: bool = False
    _preset: ClassVar[Settings] = {}
    _lists_are_announced = False  # whether the fit's note of a long wait covers the next lists

    def __init__(
        self,
        /,
        model: Any = None,
        k: int | str | None = None,
        precompute: bool = True,
        *,
        measure: Any = None,
        task: Output | None = None,
        jobs: int | None = None,
        **settings: Any,
    ) -> None:
        _check_task(task)
        if jobs is not None:
            jobs = _whole(jobs, "jobs")
        self._task = task
        self._context = Context(Threads(jobs), precompute=precompute)
        self._fixed = self._preset | settings
        if k is not None:
            self._fixed["k"] = k
        self._named: Model | None = None
        self._known: KnownRatings | None = None
        self._fitted: dict[Output, Fitted] = {}
        reference = _one_of(model, measure)
        if reference is None:
            check_settings(self._fixed, self._measures_only)
        else:
            self._named = self._resolved(reference)

    def fit(self, ratings: RatingsInput, *, before_all_lists: bool = False) -> Self:
        """Fit the recommender to all these ratings.

        Parameters
        ----------
        ratings : str, Path, DataFrame, sparse matrix or Ratings
            Whatever `load` takes. To give reading keys, call `load` first.
        before_all_lists : bool, default False
            Whether `recommend_all` comes next. A long wait for both is then announced once.

        Returns
        -------
        Recommender
            This one, ready to answer.

        Examples
        --------
        >>> model = ipss_bench.ItemKNN("ipss").fit(ipss_bench.load("ratings.csv", scale=(1, 5)))
        """
        train = Training(load(ratings))
        entry = self._as_model()
        outputs = entry.outputs(train.feedback)
        if self._named is not None:
            with notes_once(set()):
                entry.check(train, self._named.name)
        fitted: dict[Output, Fitted] = {}
        lists_are_announced = False
        if self._context.precompute:
            user_count = train.user_count if before_all_lists else 0
            lists_are_announced = waits.announce_fit(
                entry, train.ratings, outputs, self._context, user_count
            )
            for output in outputs:
                fitted[output] = entry.fit_for(output, train, self._context, fitted)
        # Only now, so that a fit that fails leaves the earlier one whole.
        self._known = KnownRatings(train)
        self._fitted = fitted
        self._lists_are_announced = lists_are_announced
        return self

    @property
    def chosen(self) -> dict[Output, Settings]:
        """For "lists" and "ratings", the keywords that make the same recommender with no search.

        Examples
        --------
        >>> again = ipss_bench.Recommender(**model.chosen["lists"])
        """
        train = self._ratings.train
        if self._named is not None and not self._fitted:
            outputs = self._as_model().outputs(train.feedback)
            return {
                output: as_arguments(suited(self._named, output, train.feedback))
                for output in outputs
            }
        return {output: as_arguments(fitted.model) for output, fitted in self._fitted.items()}

    @property
    def user_based(self) -> bool:
        """Whether the recommender's similarities are between users."""
        if self._named is not None:
            return self._named.side == "user"
        return bool(self._fixed.get("user_based"))

    # Predictions

    def predict(self, users: Any, items: Any) -> np.ndarray:
        """Predict a rating for each pair of a user and an item.

        Parameters
        ----------
        users, items : id or sequence of ids
            Equally many of each, or a single one to be paired with all the others. A title serves
            for an item's id. A pair with an unknown id gets the fallback.

        Returns
        -------
        ndarray of float

        Examples
        --------
        >>> model.predict(1, [50, 181])
        """
        values, _ = self._predicted(users, items)
        return values

    def predictions(self, users: Any, items: Any) -> pd.DataFrame:
        """Predict as `predict` does, and say which predictions are fallbacks.

        Parameters
        ----------
        users, items : id or sequence of ids
            As for `predict`.

        Returns
        -------
        DataFrame
            The columns `user`, `item`, `prediction` and `fallback`.

        Examples
        --------
        >>> model.predictions(test["user"], test["item"])
        """
        values, is_fallback = self._predicted(users, items)

        def column(ids: Any) -> np.ndarray:
            return np.broadcast_to(np.asarray(ids, object).ravel(), values.shape).copy()

        columns = {"user": column(users), "item": column(items)}
        return table(columns | {"prediction": values, "fallback": is_fallback})

    def predict_all(self, wide: bool = False) -> Iterator[pd.DataFrame]:
        """Predict every user's rating of every item, some users at a time.

        Parameters
        ----------
        wide : bool, default False
            Give a row for each user and a column for each item, in place of a row for each pair.

        Yields
        ------
        DataFrame

        Examples
        --------
        >>> matrix = pandas.concat(model.predict_all(wide=True))
        """
        fitted = self._fitted_for("ratings")
        users = self._ratings.users
        items = self._ratings.items
        item_count = len(items.ids)
        waits.announce_all_predictions(fitted)
        step = Step("predictions", len(users.ids))
        for rows in batches(np.full(len(users.ids), 2 * item_count)):
            some = np.arange(rows.start, rows.stop, dtype=np.int32)
            user = np.repeat(some, item_count)
            item = np.tile(np.arange(item_count, dtype=np.int32), len(some))
            with step:  # not across a yield, since the caller may never come back
                values, is_fallback = fitted.final_predictions(user, item)
            step.advance(len(some))
            if wide:
                matrix = values.reshape(-1, item_count)
                yield pd.DataFrame(matrix, users.ids[rows].rename("user"), items.ids)
            else:
                ids = {"user": users.column(user), "item": items.column(item)}
                yield table(ids | {"prediction": values, "fallback": is_fallback})

    # Lists

    def recommend(
        self,
        user: Any = None,
        n: int = 10,
        reasons: int = 3,
        *,
        ratings: Any = None,
        items: Any = None,
        exclude: Any = None,
        **keys: Any,
    ) -> pd.DataFrame:
        """List the best items that one user has not rated.

        Parameters
        ----------
        user : id, optional
            A user of the fitted ratings.
        n : int, default 10
            The length of the list.
        reasons : int, default 3
            How many rated items to name as the reasons for each. A user-based kNN names users.
        ratings : mapping, Series, DataFrame, sparse row, file or list, optional
            In place of `user`, a new user's ratings, by item id or title.
        items : ids or titles, or a Path or DataFrame of them, optional
            List only these items.
        exclude : the same, optional
            Never list these items.
        **keys
            Reading keys for `ratings`, such as `encoding` or `missing`. With `scale`, the new
            user's ratings are mapped from that scale to the model's.

        Returns
        -------
        DataFrame
            The columns `item`, `score` and `because`, and titles where the data has them.

        Examples
        --------
        >>> model.recommend(1)
        >>> model.recommend(ratings={"Alien": 5, "Sense and Sensibility": 2})
        >>> model.recommend(1, items=in_stock, exclude=["Titanic"])
        """
        asked = AskedUsers(self._ratings.one_user(user, ratings, keys))
        return self._recommendations(asked, n, reasons, items, exclude)

    def recommend_all(
        self,
        n: int = 10,
        reasons: int = 3,
        *,
        users: Any = None,
        ratings: Any = None,
        items: Any = None,
        exclude: Any = None,
        **keys: Any,
    ) -> pd.DataFrame:
        """List the best unrated items of many users: by default, of every fitted user.

        Parameters
        ----------
        n : int, default 10
            The length of each list.
        reasons : int, default 3
            As for `recommend`. With 0 it is quicker, and has no `because`.
        users : sequence of ids, optional
            The fitted users to list for, in this order.
        ratings : DataFrame, file, sparse matrix or Ratings, optional
            In place of `users`, a table of new users' ratings. Each is scored from their own rows
            alone, even if a fitted user has the same id.
        items, exclude, **keys : optional
            As for `recommend`. They hold for every user.

        Returns
        -------
        DataFrame
            The columns `user` and `rank`, and then those of `recommend`. For `ratings` with no
            column of users, it has only the latter. `attrs["new_users"]` counts the users read.

        Examples
        --------
        >>> model.recommend_all(20, reasons=0).to_csv("lists.csv", index=False)
        >>> model.recommend_all(users=[7, 8], exclude=["Titanic"])
        >>> model.recommend_all(ratings="class.csv")
        """
        asked = self._ratings.many_users(users, ratings, keys)
        lists = self._recommendations(asked, n, reasons, items, exclude)
        if ratings is not None:
            lists.attrs["new_users"] = asked.candidates.histories.rows.user_count
        return lists

    def score(self, users: Any, items: Any) -> np.ndarray:
        """Give the score by which each pair's item would be ranked on its user's list.

        Parameters
        ----------
        users, items : id or sequence of ids
            Equally many of each, or a single one to be paired with all the others. A title serves
            for an item's id, and an item that the user has rated is scored too.

        Returns
        -------
        ndarray of float
            NaN where the model has no signal or an id is unknown.

        Examples
        --------
        >>> model.score(7, ["Titanic", "Toy Story"])
        """
        user, item = self._ratings.pairs(users, items, unknown_get="NaN")
        return pair_scores(self._fitted_for("lists"), user, item)

    # Similarities

    def similar(self, item: Any, n: int | None = 10) -> pd.DataFrame:
        """List an item's nearest neighbours, strongest first.

        Parameters
        ----------
        item : id or title
            An item, or for a user-based kNN a user, whose neighbours are then users.
        n : int or None, default 10
            How many to list. None lists them all.

        Returns
        -------
        DataFrame
            The columns `item` (or `user`), `similarity` and `co_raters`, which is the number of
            users who rated both, and titles where the data has them.

        Examples
        --------
        >>> model.similar(50, n=5)
        """
        ids = self._compared
        n = self._neighbour_count(n)
        row = np.array([ids.position(item)], np.int32)
        fitted = self._fitted_for("lists")
        found = fitted.similar(row, n)
        if not len(found.values):
            note(f"No neighbour for {ids.kind} '{item}'. {fitted.why_undefined()}".strip())
        counts = corater_counts(fitted.train, ids.kind, row[0], found.neighbours)
        columns = {"similarity": found.values.astype(float), "co_raters": counts}
        return table(ids.columns(found.neighbours) | columns)

    def similar_all(self, n: int | None = 10) -> Iterator[pd.DataFrame]:
        """List every item's nearest neighbours, some items at a time.

        Parameters
        ----------
        n : int or None, default 10
            How many to list for each. None lists them all.

        Yields
        ------
        DataFrame
            The columns `item` (or `user`), `neighbour` and `similarity`.

        Examples
        --------
        >>> neighbours = pandas.concat(model.similar_all(20))
        """
        ids = self._compared
        for _, found in self._all_similar(self._neighbour_count(n), signed=False):
            columns = {ids.kind: ids.column(found.rows), "neighbour": ids.column(found.neighbours)}
            yield table(columns | {"similarity": found.values.astype(float)})

    def similarity_matrix(self) -> Iterator[pd.DataFrame]:
        """Give the whole matrix of sim(row, column), some rows at a time.

        Yields
        ------
        DataFrame
            Negative similarities are included, and 0 stands for two that are not neighbours.

        Examples
        --------
        >>> matrix = pandas.concat(model.similarity_matrix())
        """
        ids = self._compared
        for rows, found in self._all_similar(len(ids.ids), signed=True):
            matrix = np.zeros((rows.stop - rows.start, len(ids.ids)))
            matrix[found.rows - rows.start, found.neighbours] = found.values
            yield pd.DataFrame(matrix, ids.ids[rows].rename(ids.kind), ids.ids, copy=False)

    def similarity(self, item: Any, other: Any) -> float:
        """Give one pair's similarity, whether or not they are among each other's k nearest.

        Parameters
        ----------
        item, other : id or title
            The item being predicted and its possible neighbour. A user-based kNN takes two users.

        Returns
        -------
        float
            NaN where it is undefined, as most measures are for a pair with no co-rater.

        Examples
        --------
        >>> model.similarity("Star Wars", "Return of the Jedi")
        """
        row = np.array([self._compared.position(item)])
        column = np.array([self._compared.position(other)])
        return self._fitted_for("lists").similarities(row, column).item()

    def similarity_table(self, items: Any = None) -> pd.DataFrame:
        """Give the similarities among some items as one square table.

        Parameters
        ----------
        items : sequence of ids or titles, optional
            The rows and columns, which for a user-based kNN are users. By default it has all.
            More than 5,000 are refused.

        Returns
        -------
        DataFrame
            sim(row, column), with NaN where it is undefined.

        Examples
        --------
        >>> model.similarity_table([50, 172, 181])
        """
        rows = table_rows(self._compared, items)
        return pair_table(self._fitted_for("lists"), self._compared, rows)

    # Explanations

    def explain_similarity(self, item: Any, other: Any) -> Explanation:
        """Take a measure's similarity apart into its co-raters and their terms.

        Parameters
        ----------
        item, other : id or title
            As for `similarity`.

        Returns
        -------
        DataFrame
            A row for each co-rater, with the columns `user`, `x` and `y` (their ratings of the two
            items), any factors that the measure names, and `term_1`, `term_2` and so on. It
            displays with the sums and the result, which are also in its `attrs`.

        Examples
        --------
        >>> ipss_bench.ItemKNN("ipss").fit("ml-100k").explain_similarity(50, 181)
        """
        i = self._compared.position(item)
        j = self._compared.position(other)
        return explain_similarity(self._fitted_for("lists"), self._ratings, i, j)

    def explain(
        self,
        user: Any = None,
        item: Any = None,
        task: Output | None = None,
        *,
        ratings: Any = None,
        **keys: Any,
    ) -> Explanation:
        """Take a score or a prediction apart into the share of each rating behind it.

        Parameters
        ----------
        user : id, optional
            A user of the fitted ratings.
        item : id or title
            The item that is scored.
        task : {"lists", "ratings"}, optional
            Whether to explain the score on a list or the predicted rating. The default is the
            recommender's own `task`, or else "lists".
        ratings, **keys : optional
            In place of `user`, a new user's ratings and their reading keys, as for `recommend`.

        Returns
        -------
        DataFrame
            A row for any base value, and one for each neighbour or rated item. The column
            `contribution` adds up to the score, or to the prediction before it is clipped. It
            displays with that answer, which is also in its `attrs`.

        Examples
        --------
        >>> model.explain(7, "Titanic", task="ratings")
        >>> model.explain(item="Aliens", ratings={"Alien": 5, "Sense and Sensibility": 2})
        """
        if (user is None) == (ratings is None) or item is None:
            raise InputError("give an item, and either a user or the ratings of a new user.")
        _check_task(task)
        output = task or self._task or "lists"
        known = self._ratings
        position = known.items.position(item)
        candidates = known.one_user(user, ratings, keys)
        fitted = self._fitted_for(output)
        return explain_answer(fitted, known, candidates.histories, position, output)

    # Saving

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted models to a file, with all the ratings that they were fitted on.

        Parameters
        ----------
        path : str or Path
            A new file, or an earlier saved model to replace. Any other file is refused.

        Examples
        --------
        >>> model.save("films.ipss")
        """
        train = self._ratings.train
        if not self._fitted:  # the work was waiting for the first question
            for output in self._as_model().outputs(train.feedback):
                self._fitted_for(output)
        state = saving.Saved(train, self._fitted, self._named, self._fixed, self._measures_only)
        saving.save(Path(path).expanduser(), state)

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        model: Any = None,
        *,
        measure: Any = None,
        jobs: int | None = None,
    ) -> Self:
        """Read a recommender that `save` wrote. No code that the file names is run.

        Parameters
        ----------
        path : str or Path
            The saved file.
        model, measure : optional
            If it was fitted with your own measure or model, give that again, by either name.
        jobs : int, optional
            How many threads to use. By default, one for each core.

        Returns
        -------
        Recommender

        Examples
        --------
        >>> model = ipss_bench.Recommender.load("films.ipss")
        """
        loaded = cls(jobs=jobs)
        saved = saving.load(Path(path).expanduser(), _one_of(model, measure), loaded._context)
        has_other_kind = any(fitted.model.kind != "measure" for fitted in saved.fitted.values())
        has_preset = all(saved.fixed.get(name) == value for name, value in cls._preset.items())
        is_too_general = cls._measures_only and has_other_kind
        if is_too_general or not has_preset:
            raise InputError(
                f"{path} holds no {cls.__name__}. Use Recommender.load, which loads any model."
            )
        loaded._named = saved.named
        loaded._fixed = saved.fixed
        loaded._measures_only = saved.measures_only
        loaded._known = KnownRatings(saved.train)
        loaded._fitted = saved.fitted
        return loaded

    def __getstate__(self) -> bytes:
        """Pickle users' measures and models by value, as another process may lack the files."""
        return portable(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    # Displays

    def __repr__(self) -> str:
        given = self._fixed if self._named is None else as_arguments(self._named)
        keywords = ", ".join(f"{name}={value!r}" for name, value in given.items())
        return f"{type(self).__name__}({keywords})"

    def __str__(self) -> str:
        lines = [f"{label:<11}{text}" for label, text in self._facts().items()]
        return printable_lines("\n".join([repr(self), *lines]))

    def _repr_html_(self) -> str:
        return framed(repr(self), facts_table(self._facts()))

    def _facts(self) -> dict[str, str]:
        """Return what the recommender was fitted on, and the model that serves each output."""
        if self._known is None:
            return {"fitted on": "nothing yet: call fit(ratings)"}
        train = self._known.train
        facts = {"fitted on": train.ratings.outline()}
        entry = self._as_model()
        for output in OUTPUTS:
            if output in self._fitted:
                facts[output] = in_words(self._fitted[output].model, output)
            elif entry.refusal(output, train.feedback) is None:
                facts[output] = "prepared when first asked for"
        return facts

    # Choosing and fitting

    def _as_model(self) -> RecommenderEntry:
        """Return the arguments as a model that has seen no ratings. `resolve` calls this too."""
        return RecommenderEntry(
            name=repr(self),
            named=self._named,
            fixed=self._fixed,
            measures_only=self._measures_only,
            task=self._task,
        )

    def _resolved(self, reference: Any) -> Model:
        """Return the named model with the fixed settings, if it suits this class."""
        if isinstance(reference, Recommender):
            raise InputError(f"{reference!r} is a recommender already. Call its own fit.")
        model = resolve(reference)
        if self._measures_only and model.kind != "measure":
            raise InputError(f"{model.name} is a model, not a measure. Use Recommender for it.")
        if "user_based" in self._fixed and "user_based" not in model.settings():
            raise InputError(
                f"{model.name} has no similarities between users. Name a measure instead."
            )
        return model.with_settings(self._fixed)

    def _fitted_for(self, output: Output, user_count: int = 0) -> Fitted:
        """Return the fitted model for this output, choosing and fitting it if need be.

        A long fit is announced together with the lists of the `user_count` users that follow it.
        """
        train = self._ratings.train
        if output not in self._fitted:
            entry = self._as_model()
            refusal = entry.refusal(output, train.feedback)
            if refusal is not None:
                raise refusal
            self._lists_are_announced = waits.announce_fit(
                entry, train.ratings, [output], self._context, user_count
            )
            self._fitted[output] = entry.fit_for(output, train, self._context, self._fitted)
        return self._fitted[output]

    # Asking

    @property
    def _ratings(self) -> KnownRatings:
        if self._known is None:
            name = type(self).__name__
            raise InputError(f"this {name} has no ratings yet. Call fit(ratings) first.")
        return self._known

    @property
    def _compared(self) -> IdMap:
        """Return the ids of what the similarities are between."""
        return self._ratings.ids_of("user" if self.user_based else "item")

    def _recommendations(
        self, asked: AskedUsers, n: int, reasons: int, items: Any, exclude: Any
    ) -> pd.DataFrame:
        """Check what is asked before any fit that was waiting, and return the table of lists."""
        n = _whole(n, "n")
        reasons = _whole(reasons, "reasons", least=0)
        allowed = allowed_items(self._ratings.items, items, exclude)
        user_count = len(asked.candidates.users)
        fitted = self._fitted_for("lists", user_count)
        if not self._lists_are_announced:
            waits.announce_lists(fitted, user_count)
        self._lists_are_announced = False
        with Step("recommending"):
            return recommendations(fitted, self._ratings, asked, allowed, n, reasons)

    def _neighbour_count(self, n: int | None) -> int:
        most = len(self._compared.ids)
        if n is None:
            return most
        return min(_whole(n, "n"), most)

    def _all_similar(self, n: int, signed: bool) -> Iterator[tuple[slice, Similar]]:
        """Yield every row's neighbours, some rows at a time."""
        fitted = self._fitted_for("lists")
        row_count = len(self._compared.ids)
        waits.announce_all_neighbours(fitted, row_count, n)
        step = Step("neighbours", row_count)
        for rows in batches(np.full(row_count, 2 * n)):
            with step:
                found = fitted.similar(np.arange(rows.start, rows.stop, dtype=np.int32), n, signed)
            step.advance(rows.stop - rows.start)
            if rows.start == 0 and not len(found.rows):
                _note_if_undefined(fitted)
            yield rows, found

    def _predicted(self, users: Any, items: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the predictions for pairs of ids, and which of them are fallbacks."""
        fitted = self._fitted_for("ratings")
        user, item = self._ratings.pairs(users, items, unknown_get="the fallback")
        self._ratings.note_fitted(user, item)
        with Step("predicting"):
            values, is_fallback = fitted.final_predictions(user, item)
        has_known_pair = ((user >= 0) & (item >= 0)).any()
        if has_known_pair and is_fallback.all():
            _note_if_undefined(fitted)
        return values, is_fallback


class ItemKNN(Recommender):
    """An item-based kNN. It has the methods of `Recommender`, and takes only measures.

    Parameters
    ----------
    model : str or Measure, optional
        The measure. A named one uses the weighted mean, and with none a search chooses.
    k : int or "all", optional
        The number of neighbours: by default 10, or 100 on implicit feedback.
    precompute, measure, task, jobs
        As for `Recommender`.
    **settings
        The measure's parameters, and the keys of a config's `predictor`.

    Examples
    --------
    >>> ipss_bench.ItemKNN("ipss", k=20, rule="baseline").fit("ml-100k").predict(1, 300)
    """

    _measures_only = True


class UserKNN(ItemKNN):
    """A user-based kNN: its similarities, and so its neighbours and its reasons, are users.

    Parameters
    ----------
    model, k, precompute, measure, task, jobs, **settings
        As for `ItemKNN`.

    Examples
    --------
    >>> ipss_bench.UserKNN("jmsd", k=40).fit("ml-100k").similar(1)
    """

    _preset = {"user_based": True}


def _check_task(task: Any) -> None:
    if task is not None and task not in OUTPUTS:
        raise InputError(f"task must be 'lists' or 'ratings', not {task!r}.")


def _one_of(model: Any, measure: Any) -> Any:
    """Return whichever of the two is given, or None."""
    if model is not None and measure is not None:
        raise InputError("give a measure or a model, not both.")
    return measure if model is None else model


def _whole(value: Any, name: str, least: int = 1) -> int:
    """Return an argument as an int, or raise InputError if it is none or is too small."""
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number from {least}, not {value!r}.")
    return int(value)


def _note_if_undefined(fitted: Fitted) -> None:
    sentence = fitted.why_undefined()
    if sentence:
        note(sentence)
