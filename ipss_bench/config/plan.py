"""A config made ready to run: checked, with its measures and models found."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from ipss_bench.config import plan_checks
from ipss_bench.config.click_defaults import click_defaults
from ipss_bench.config.config_keys import ENTRY_KEYS, Config, Ranking
from ipss_bench.config.entries import Entry, make_entries, override_entries
from ipss_bench.config.held_out_defaults import held_out_defaults
from ipss_bench.config.origin import ConfigInput, Origin
from ipss_bench.config.overrides import Overrides
from ipss_bench.config.short_forms import is_file_name
from ipss_bench.config.sizes import every_n, headline_sizes
from ipss_bench.data.loading import load_files
from ipss_bench.errors import InputError, about, nearest
from ipss_bench.evaluation.protocol import ListProtocol, is_user_metric
from ipss_bench.evaluation.splits.folds import Folds
from ipss_bench.evaluation.splits.split import Split
from ipss_bench.evaluation.splits.without_refit import FoldsWithoutRefit
from ipss_bench.evaluation.trials import Trial
from ipss_bench.evaluation.tuner import Tuner, validation_split
from ipss_bench.metrics import METRICS, Metric
from ipss_bench.models.base import Model, Readout, Space
from ipss_bench.models.bias import Bias
from ipss_bench.models.popularity import Popularity
from ipss_bench.models.resolve import FROM_FILE, resolve
from ipss_bench.models.run_settings import RunSettings
from ipss_bench.results.reported import Setting, reported_setting
from ipss_bench.similarity.measures import DEFAULT_REFERENCE, MEASURES


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What one run will do: which data it divides, and which trials it makes on each fold."""

    origin: Origin
    config: Config  # with the overrides, and with the defaults that suit the feedback
    entries: list[Entry]
    against: str  # the label that significance tests compare the others with
    feedback: str  # explicit, unless the config or its loaded ratings say implicit
    user_metrics: tuple[Metric, ...] = ()
    is_split_by_time: bool = False  # known once the ratings are loaded and divided
    # Once the plan is loaded: the files of `from_file`, and by label what they lack on each fold.
    outside_files: tuple[Path, ...] = ()
    missing_answers: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    only_reported: bool = False  # whether trials give only the numbers that summaries show

    # Other plans

    def with_overrides(self, overrides: Overrides) -> Self:
        """Return the plan with further overrides, which may not replace a whole list of entries.

        The entries keep their labels and their code, so the two plans' trials can share work.
        """
        origin = self.origin.with_overrides(overrides)
        entries = override_entries(self.entries, overrides, self.config.tune is not None)
        config = _with_score_for_time(_config_for(origin, self.feedback), entries)
        return replace(self, origin=origin, config=config, entries=entries)

    def as_reported(self) -> Self:
        """Return the plan with each method at only the k, N and score that summaries show."""
        return replace(self, only_reported=True)

    # The data

    @property
    def dataset_name(self) -> str:
        """Return the built-in name or the path of the ratings, as the config has it."""
        return self.config.dataset.name or _described(self.config.dataset.path)

    @property
    def short_dataset_name(self) -> str:
        """Return the built-in name, or else the name of the ratings' file without its suffix.

        The training file of a published split goes by its folder if it is called only `train`.
        """
        dataset = self.config.dataset
        if dataset.name:
            return dataset.name
        path = Path(self.dataset_name.removesuffix(".gz"))
        has_plain_name = path.stem.lower() in ("train", "training")
        if dataset.files() and has_plain_name and path.parent.name not in ("", ".."):
            return path.parent.name
        return path.stem

    @property
    def split(self) -> Split:
        """Return the run's split, with the paths of its files resolved."""
        split = self.config.cold_start or self.config.split
        files = {key: self.origin.located(getattr(split, key)) for key in split.file_keys}
        return split.model_copy(update=files)

    def input_files(self) -> list[Path]:
        """Return the files that the ratings, and any outside results, are read from."""
        split = self.split
        inputs = [self.origin.located(self.config.dataset.path), *self._dataset_files().values()]
        inputs += [getattr(split, key) for key in split.file_keys]
        inputs += self.outside_files
        return [Path(each).expanduser() for each in inputs if is_file_name(each)]

    def folds(self) -> Folds:
        """Load the ratings, fetching them if need be, and divide them."""
        dataset = self.config.dataset
        where = dataset.name or self.origin.located(dataset.path)
        if dataset.files():
            ratings = load_files(where, self._dataset_files(), **dataset.reading_options())
        else:
            ratings = self.split.load(where, dataset.reading_options())
        folds = self.split.divide(ratings)
        tune = self.config.tune
        if tune and not tune.refit:
            return FoldsWithoutRefit.of(folds, validation_split(self.split, folds, tune))
        return folds

    def _dataset_files(self) -> dict[str, Any]:
        """Return the data set's test, validation and input files, with their paths resolved."""
        files = self.config.dataset.files()
        return {key: self.origin.located(file) for key, file in files.items()}

    def loaded(self) -> tuple["Plan", Folds]:
        """Return the plan with the defaults that suit its data, and that data's folds."""
        folds = self.folds()
        plan = self
        if folds.ratings.feedback != self.feedback:
            plan = plan_from(self.origin, folds.ratings.feedback)
        plan = replace(plan, is_split_by_time=folds.time_order != "none")
        with about(self.origin.file):
            if any(entry.model.name == FROM_FILE for entry in plan.entries):
                from ipss_bench.config.outside_files import with_files_read  # seldom needed

                plan = with_files_read(plan, folds)
            plan_checks.check_against_data(plan, folds)
        return plan, folds

    # The trials

    @property
    def labels(self) -> list[str]:
        """Return the entries' labels, without the baselines'."""
        return [entry.label for entry in self.entries]

    @cached_property
    def headline(self) -> dict[str, Any]:
        """Return the k and N that summaries aim at."""
        return headline_sizes(self.config, self.entries, self.feedback)

    @property
    def counted_errors(self) -> Literal["all", "covered"] | None:
        """Return which test ratings count in MAE and RMSE, or None if the run has no errors."""
        tunes_lists = self.config.tune is not None and self.config.tune.ranks
        if not self.can_judge_ratings or tunes_lists:
            return None
        return self.config.errors

    @property
    def can_judge_ratings(self) -> bool:
        """Return whether there are ratings to predict, of users whom the models are fitted on."""
        return self.feedback == "explicit" and not self.config.holds_out_users

    @cached_property
    def list_protocol(self) -> ListProtocol | None:
        """Return how lists are judged, or None if the run has no lists."""
        ranking = self.config.ranking
        tune = self.config.tune
        tunes_errors = tune is not None and not tune.ranks
        if ranking is None or tunes_errors:
            return None
        lengths = [self.headline["n"]] if self.only_reported else every_n(self.config)
        built_in = [metric for metric in ranking.metrics if not is_user_metric(metric)]
        if tune and tune.aim in METRICS:
            built_in.append(tune.aim)
        return ranking.protocol(n=lengths, metrics=[*built_in, *self.user_metrics])

    @property
    def metrics(self) -> dict[str, Metric]:
        """Return every built-in metric and the config's own, by name."""
        return METRICS | {metric.name: metric for metric in self.user_metrics}

    @cached_property
    def trials(self) -> dict[str, Trial]:
        """Return each entry's trial by its label."""
        return {entry.label: self.trial(entry) for entry in self.entries}

    def trial(self, entry: Entry) -> Trial:
        """Return an entry's model as the config sets it, with how it is judged."""
        model = entry.configured(self.config)
        if self.only_reported:
            model = self._at_reported_readouts(model)
        return Trial(model=model, errors=self.counted_errors, lists=self.list_protocol)

    @cached_property
    def baselines(self) -> dict[str, Trial]:
        """Return the trials of the baselines that suit the run, less any that is an entry of it."""
        trials = {}
        if self.can_judge_ratings:
            bias = resolve(Bias).in_run(RunSettings(predictor=self.config.predictor))
            trials[Bias.name] = Trial(model=bias, errors="all")
        if self.list_protocol:
            trials[Popularity.name] = Trial(model=resolve(Popularity), lists=self.list_protocol)
        if self.list_protocol and self.is_split_by_time:
            trials["trending"] = Trial(model=resolve("trending"), lists=self.list_protocol)
        return {label: trial for label, trial in trials.items() if label not in self.labels}

    def _at_reported_readouts(self, model: Model) -> Model:
        """Return the model with only the k and score that summaries show of each output."""
        for output in ("ratings", "lists"):
            readouts = model.readouts(output, self.feedback)
            if readouts:
                offered = [Setting(k=readout.k, score=readout.score) for readout in readouts]
                shown = reported_setting(offered, self.headline)
                model = model.with_readouts(output, [Readout(k=shown.k, score=shown.score)])
        return model

    # Tuning

    def tuner(self, entry: Entry) -> Tuner:
        """Return the search for an entry's settings.

        A setting that the config states is not searched, but for a choice among the values listed.
        """
        assert self.config.tune
        stated = dict(self._stated_run_keys)
        for key, value in entry.own.predictor_keys().items():
            stated[key] = (value,)
        if entry.own.k:
            stated["k"] = entry.own.k
        followed = entry.model.run_keys()
        fixed = {key: values for key, values in stated.items() if key in followed}
        return Tuner(
            tune=self.config.tune,
            base=self.trial(entry),
            fixed=fixed | entry.given,
            feedback=self.feedback,
            by_time=self.is_split_by_time,
        )

    @cached_property
    def _stated_run_keys(self) -> Space:
        """Return the predictor's keys, k and score that the user has stated for all entries."""
        config = self.config
        stated = self.origin.config().stated_keys()  # the defaults for clicks do not count
        values: Space = {
            key: (value,) for key, value in config.predictor if f"predictor.{key}" in stated
        }
        if self.list_protocol is None:
            if "k" in stated:
                values["k"] = config.k
            return values
        ranking = config.ranking or Ranking()
        k_is_for_lists = not self.can_judge_ratings and "k" in stated
        if "ranking.k" in stated or k_is_for_lists:
            values["k"] = ranking.k
        if "ranking.score" in stated:
            values["score"] = ranking.score
        return values

    # The record

    def resolved(self) -> dict[str, Any]:
        """Return the config with every default filled in, as plain data."""
        config = self.config
        dataset_key = "name" if config.dataset.name else "path"
        split = dict(config.split)
        for key in config.split.file_keys:
            split[key] = _described(split[key])
        files = {key: _described(file) for key, file in config.dataset.files().items()}
        resolved: dict[str, Any] = {
            "dataset": {dataset_key: self.dataset_name} | files | config.dataset.reading_options(),
            "split": split,
        }
        for key in ENTRY_KEYS:
            resolved[key] = [entry.resolved() for entry in self.entries if entry.key == key]
        resolved["against"] = self.against
        resolved |= config.model_dump(mode="json", exclude={*resolved, "vary", "claims"})
        resolved["claims"] = None if config.claims is None else _described(config.claims)
        return resolved


def make_plan(
    config: ConfigInput, overrides: Overrides | None = None, feedback: str = "explicit"
) -> Plan:
    """Return the plan of a config, or raise InputError. No ratings are read."""
    return plan_from(Origin.of(config, overrides), feedback)


def plan_from(origin: Origin, feedback: str = "explicit") -> Plan:
    """Return the plan for data with this feedback, unless the config says that it is implicit."""
    with about(origin.file):
        if origin.config().dataset.feedback == "implicit":
            feedback = "implicit"
        config = _config_for(origin, feedback)
        entries = make_entries(config, origin.folder, origin.overrides)
        config = _with_score_for_time(config, entries)
        plan = Plan(
            origin=origin,
            config=config,
            entries=entries,
            against=_against(config.against, entries),
            feedback=feedback,
            user_metrics=_user_metrics(config, origin.folder),
        )
        if config.holds_out_users:
            plan_checks.check_new_users(plan, [feedback, "implicit"])  # unread data may be clicks
        if config.tune:
            plan_checks.check_tuning([plan.tuner(entry) for entry in entries], config.tune)
    return plan


def _config_for(origin: Origin, feedback: str) -> Config:
    """Return the checked keys, with the defaults that suit this feedback and its split."""
    config = origin.config()
    if feedback == "implicit":
        return origin.with_overrides(click_defaults(config)).config()
    if config.holds_out_users:
        return origin.with_overrides(held_out_defaults(config)).config()
    return config


def _with_score_for_time(config: Config, entries: list[Entry]) -> Config:
    """Return the config with `weighted_sum` as its first score, if a measure is to use time.

    Summaries show the first score, and `recency` and `trend` do nothing to the usual `prediction`.
    """
    if config.ranking is None or config.tune or "ranking.score" in config.stated_keys():
        return config
    measures = [entry for entry in entries if entry.model.kind == "measure"]
    if not any(entry.given.keys() & entry.model.time_settings() for entry in measures):
        return config
    ranking = config.ranking.model_copy(update={"score": ("weighted_sum", "prediction")})
    return config.model_copy(update={"ranking": ranking})


def _user_metrics(config: Config, folder: Path) -> tuple[Metric, ...]:
    """Return the metrics that the config takes from users' files and functions."""
    listed = config.ranking.metrics if config.ranking else ()
    references = [each for each in listed if is_user_metric(each)]
    if not references:
        return ()
    from ipss_bench.config.metric_loading import load_metric  # seldom needed

    with about("ranking.metrics"):
        return tuple(load_metric(reference, folder) for reference in references)


def _against(stated: str | None, entries: list[Entry]) -> str:
    """Return the label to test the others against: the stated one, IPSS's, or else the first."""
    labels = [entry.label for entry in entries]
    if stated is not None:
        if stated not in labels:
            raise InputError(
                f"against: no measure or model is labelled '{stated}'. {nearest(stated, labels)}"
            )
        return stated
    usual = [entry for entry in entries if entry.model.code is MEASURES[DEFAULT_REFERENCE]]
    if not usual:
        return labels[0]
    for entry in usual:
        if entry.label == entry.reference:  # the plain form, beside others that state settings
            return entry.label
    return usual[0].label


def _described(value: Any) -> str:
    """Return a path as text, and for a table from Python, what kind of thing it is."""
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    return f"a {type(value).__name__}"
