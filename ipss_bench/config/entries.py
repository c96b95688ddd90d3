"""Turns a config's `measures` into labelled models."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple

from ipss_bench.config.settings import Config, Ranking
from ipss_bench.errors import InputError, nearest
from ipss_bench.models.base import Settings, Space
from ipss_bench.models.bias import Bias
from ipss_bench.models.knn.engine import Similarity
from ipss_bench.models.knn.spec import KnnSpec
from ipss_bench.models.popularity import Popularity
from ipss_bench.similarity.lookup import find_measure
from ipss_bench.util.list_fields import as_list

MOST_ENTRIES = 1000


class Entry(NamedTuple):
    label: str
    reference: str  # as the config names it
    model: Similarity
    given: Space  # the values that the config lists for each setting
    is_labelled: bool  # by the config

    def takes(self) -> list[str]:
        return [*self.model.settings(), *dict(self.model.adjustment)]

    def spec(self, config: Config) -> KnnSpec:
        ranking = config.ranking or Ranking()
        return KnnSpec(self.model, config.predictor, config.k, ranking.k, ranking.score)

    def described(self) -> Settings:
        lists = {name: list(values) for name, values in self.given.items() if len(values) > 1}
        return {"name": self.reference, "label": self.label, **self.model.settings(), **lists}


def make_entries(config: Config, folder: Path, settings: Mapping[str, Any]) -> list[Entry]:
    """A list of values gives an entry for each, unless tuning will choose among them.

    `settings` are those of `--set measures.NAME=VALUE`. They apply first, so that the labels describe them.
    """
    try:
        written = [_entry(measure, folder) for measure in config.measures]
    except InputError as error:
        raise InputError(f"measures: {error}") from None
    for entry, (name, value) in product(written, settings.items()):
        if entry.is_labelled and value not in entry.given.get(name, [value]):
            raise InputError(
                f"measures.{name}: the entry labelled '{entry.label}' states its own {name}, so its label "
                "might no longer describe it. Change the value in the config instead."
            )
    written = with_settings(written, settings)
    uses = Counter(entry.label for entry in written)
    entries: list[Entry] = []
    for entry in written:
        for each in _swept(entry, config.tune is None, uses[entry.label] > 1 and not entry.is_labelled):
            entries.append(each)
            if len(entries) > MOST_ENTRIES:
                raise InputError(f"measures: the lists multiply to over {MOST_ENTRIES} measures. Use `tune`.")
    baselines = Bias.name, Popularity.name
    for label, count in Counter([*baselines, *(entry.label for entry in entries)]).items():
        if count > 1:
            clash = "is kept for a baseline" if label in baselines else "is used twice"
            raise InputError(
                f"measures: the label '{label}' {clash}. Give another with {{name: ..., label: ...}}."
            )
    return entries


def with_settings(entries: Sequence[Entry], settings: Mapping[str, Any]) -> list[Entry]:
    """Gives each setting to every entry that takes it, as `--set measures.NAME=VALUE` does."""
    for name in settings.keys() - (known := {*chain(*(entry.takes() for entry in entries))}):
        raise InputError(f"measures.{name}: no measure takes it. {nearest(name, sorted(known))}")
    return [
        _given(entry, {name: value for name, value in settings.items() if name in entry.takes()})
        for entry in entries
    ]


def _swept(entry: Entry, sweep: bool, must_differ: bool) -> Iterator[Entry]:
    for values in product(*(values if sweep else values[:1] for values in entry.given.values())):
        settings = dict(zip(entry.given, values, strict=True))
        shown = [name for name in settings if must_differ or (sweep and len(entry.given[name]) > 1)]
        label = " ".join([entry.label, *(f"{name}={_text(settings[name])}" for name in shown)])
        given = {name: (value,) for name, value in settings.items()} if sweep else entry.given
        yield entry._replace(label=label, model=entry.model.changed(settings), given=given)


def _entry(written: Any, folder: Path) -> Entry:
    settings = dict(written) if isinstance(written, Mapping) else {"name": written}
    if "name" not in settings:
        raise InputError(f"{written} needs a name, as in {{name: wpcc, h: 25}} or my_measures.py:closeness.")
    reference, label = settings.pop("name"), settings.pop("label", None)
    if isinstance(reference, str) and "," in reference and ":" not in reference:
        raise InputError(f"write a list in brackets: [{reference}].")
    name, measure = find_measure(reference, folder)
    shown = name if label is None else _text(label).strip() or name
    model = Similarity(measure).changed({})
    try:
        return _given(
            Entry(shown, reference if isinstance(reference, str) else name, model, {}, label is not None),
            settings,
        )
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _given(entry: Entry, settings: Mapping[str, Any]) -> Entry:
    """Checks every value, and applies the first of each setting's."""
    model, given = entry.model, dict(entry.given)
    for name, values in settings.items():
        # NumPy's numbers do not go into JSON.
        given[name] = tuple(value.item() if hasattr(value, "item") else value for value in as_list(values))
        if not given[name]:
            raise InputError(f"the list for {name} is empty.")
        for value in reversed(given[name]):
            model = model.changed({name: value})
    return entry._replace(model=model, given=given)


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
