"""A config made ready to run: checked, with its measures found and its paths resolved."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ipss_bench.config.entries import Entry, make_entries
from ipss_bench.config.file import overridden, read_config
from ipss_bench.config.settings import Config, Ranking, is_file_name
from ipss_bench.data import splits
from ipss_bench.data.loading import load, load_given
from ipss_bench.errors import InputError, nearest
from ipss_bench.evaluation.settings import ListProtocol, Tune
from ipss_bench.evaluation.trials import Trial
from ipss_bench.evaluation.tuner import Tuner
from ipss_bench.models.bias import Bias
from ipss_bench.models.popularity import Popularity
from ipss_bench.models.spec import ModelSpec
from ipss_bench.similarity.measures import DEFAULT_REFERENCE, MEASURES
from ipss_bench.util.validation import validated

REPORTED_SIZE = 10


@dataclass(frozen=True)
class Plan:
    config: Config
    entries: list[Entry]
    against: str
    file: Path | None
    overrides: Mapping[str, Any]
    source: Any  # the file or mapping that the plan was made from

    @property
    def name(self) -> str:
        return self.file.stem if self.file else "results"

    @property
    def reported(self) -> dict[str, int]:
        """The k and N that summaries show."""
        config = self.config
        ns = (config.tune.n,) if config.tune else (config.ranking or Ranking()).n
        return {
            key: min(sizes, key=lambda size: abs(size - REPORTED_SIZE))
            for key, sizes in (("k", config.k), ("n", ns))
        }

    def as_reported(self) -> "Plan":
        """The plan with only the k and N that summaries show."""
        k, ranking = self.reported["k"], self.config.ranking
        if ranking:
            nearest_k = min(ranking.k, key=lambda size: abs(size - k))
            ranking = ranking.model_copy(update={"k": (nearest_k,), "n": (self.reported["n"],)})
        return replace(self, config=self.config.model_copy(update={"k": (k,), "ranking": ranking}))

    def trial(self, entry: Entry) -> Trial:
        return Trial(entry.spec(self.config), *self._judged())

    def baselines(self) -> dict[str, Trial]:
        """Every run has these two. A tuned run leaves out lists unless it aims at them."""
        lists = self._judged()[1]
        trials = {Bias.name: Trial(ModelSpec(Bias, step=self.config.predictor.round), "all")}
        return trials | {Popularity.name: Trial(ModelSpec(Popularity), None, lists)} if lists else trials

    def _judged(self) -> tuple[Any, ListProtocol | None]:
        config, tune = self.config, self.config.tune
        if tune and tune.ranks and config.ranking:
            return None, config.ranking.protocol(n=tune.n, metrics=[*config.ranking.metrics, tune.aim])
        return config.errors, config.ranking.protocol() if config.ranking and not tune else None

    def tuner(self, entry: Entry) -> Tuner:
        """What the config sets is left alone; where it lists several values, tuning chooses among them."""
        config, ranking = self.config, self.config.ranking or Ranking()
        assert config.tune
        fixed: dict[str, Any] = {
            key: (value,) for key, value in config.predictor if key in config.predictor.model_fields_set
        }
        if config.tune.ranks:
            fixed |= {key: getattr(ranking, key) for key in ("k", "score") if key in ranking.model_fields_set}
        elif "k" in config.model_fields_set:
            fixed["k"] = config.k
        return Tuner(config.tune, self.trial(entry), fixed | entry.given, config.split.method)

    def split(self) -> splits.Split:
        """Loads the ratings, fetching them if need be, and splits them."""
        dataset, split = self.config.dataset, self.config.split
        source, options = dataset.name or self.located(dataset.path), dataset.reading_options()
        if split.method == "given":
            return splits.supplied(*load_given(source, self.located(split.test), **options))
        ratings = load(source, **options)
        if split.method == "holdout":
            return splits.holdout(ratings, split.fraction, split.seed)
        if split.method == "temporal":
            return splits.temporal(ratings, split.fraction)
        if split.method == "published" or (split.method == "auto" and ratings.published_fold is not None):
            return splits.published(ratings)
        return splits.kfold(ratings, split.folds, split.seed)

    def resolved(self) -> dict[str, Any]:
        """The config with every default filled in, as plain data."""
        dataset, split = self.config.dataset, self.config.split.used_keys()
        return {
            "dataset": {("name" if dataset.name else "path"): self.source_name} | dataset.reading_options(),
            "split": {key: _named(value) if key == "test" else value for key, value in split.items()},
            "measures": [entry.described() for entry in self.entries],
            "against": self.against,
            **self.config.model_dump(
                mode="json", exclude={"dataset", "split", "measures", "against", "claims"}
            ),
            "claims": self.config.claims and _named(self.config.claims),
        }

    @property
    def source_name(self) -> str:
        return self.config.dataset.name or _named(self.config.dataset.path)

    def located(self, source: Any) -> Any:
        if not is_file_name(source) or not self.file:
            return source
        # A shell completes a path from where its user stands, not from the config.
        typed = [
            inner
            for value in self.overrides.values()
            for inner in (value.values() if isinstance(value, dict) else [value])
        ]
        if any(value is source for value in typed) and Path(source).exists():
            return source
        return self.file.parent / Path(source).expanduser()


def _named(source: Any) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"a {type(source).__name__}"


def make_plan(
    source: str | os.PathLike[str] | Mapping[str, Any], overrides: Mapping[str, Any] | None = None
) -> Plan:
    file = None if isinstance(source, Mapping) else Path(source)
    settings = source if isinstance(source, Mapping) else read_config(Path(source))
    keys = dict(overrides or {})
    parameters = {key.partition(".")[2]: keys.pop(key) for key in [*keys] if key.startswith("measures.")}
    try:
        config = validated(Config, overridden(settings, keys))
        entries = make_entries(config, file.parent if file else Path(), parameters)
        plan = Plan(config, entries, _against(config.against, entries), file, overrides or {}, source)
        if config.tune:
            _check_tuning([plan.tuner(entry) for entry in entries], config.tune)
    except InputError as error:
        raise InputError(f"{file}: {error}" if file else str(error)) from None
    return plan


def _check_tuning(tuners: list[Tuner], tune: Tune) -> None:
    known = {name: None for tuner in tuners for name in tuner.base.spec.settings()}
    for name in tune.space.keys() - known:
        raise InputError(f"tune.space: unknown setting '{name}'. {nearest(name, known)}")
    for tuner in tuners:
        tuner.check()


def _against(chosen: str | None, entries: list[Entry]) -> str:
    labels = [entry.label for entry in entries]
    if chosen is not None and chosen not in labels:
        raise InputError(f"against: no measure is labelled '{chosen}'. {nearest(chosen, labels)}")
    usual = [entry for entry in entries if entry.model.measure is MEASURES[DEFAULT_REFERENCE]]
    return chosen or min(usual or entries[:1], key=lambda entry: entry.label != entry.reference).label
