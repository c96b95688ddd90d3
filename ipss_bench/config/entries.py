"""Turns a config's `measures` into labelled similarities."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple

from ipss_bench.errors import InputError, nearest
from ipss_bench.evaluation.settings import as_list
from ipss_bench.models.knn.engine import Similarity
from ipss_bench.models.knn.settings import Adjustment
from ipss_bench.similarity.lookup import find_measure

MOST_MEASURES = 1000
_SANITY_LABELS = ("bias", "popularity")


class Entry(NamedTuple):
    label: str
    reference: str  # as the config names it
    similarity: Similarity
    given: Mapping[str, tuple[Any, ...]]  # the values that the config lists for each setting

    def described(self) -> dict[str, Any]:
        lists = {name: list(values) for name, values in self.given.items() if len(values) > 1}
        return {"name": self.reference, "label": self.label, **self.similarity.settings(), **lists}


def make_entries(measures: Sequence[Any], folder: Path, sweep: bool) -> list[Entry]:
    """With `sweep`, a list of values gives an entry for each. Otherwise tuning will choose among them."""
    try:
        written = [_entry(measure, folder) for measure in measures]
    except InputError as error:
        raise InputError(f"measures: {error}") from None
    uses = Counter(entry.label for entry, _ in written)
    entries: list[Entry] = []
    for entry, is_labelled in written:
        must_differ = uses[entry.label] > 1 and not is_labelled
        for values in product(*(values if sweep else values[:1] for values in entry.given.values())):
            settings = dict(zip(entry.given, values, strict=True))
            shown = [name for name in settings if must_differ or (sweep and len(entry.given[name]) > 1)]
            label = " ".join([entry.label, *(f"{name}={_text(settings[name])}" for name in shown)])
            given = {name: (value,) for name, value in settings.items()} if sweep else entry.given
            entries.append(Entry(label, entry.reference, entry.similarity.changed(settings), given))
            if len(entries) > MOST_MEASURES:
                raise InputError(
                    f"measures: the lists multiply to over {MOST_MEASURES} measures. Use `tune`."
                )
    for label, count in Counter([*_SANITY_LABELS, *(entry.label for entry in entries)]).items():
        if count > 1:
            clash = "is kept for a sanity row" if label in _SANITY_LABELS else "is used twice"
            raise InputError(
                f"measures: the label '{label}' {clash}. Give another with {{name: ..., label: ...}}."
            )
    return entries


def with_settings(entries: Sequence[Entry], settings: Mapping[str, Any]) -> list[Entry]:
    """Gives each setting to every measure that takes it, as `--set measures.iif=single` does."""
    changed = list(entries)
    for name, written in settings.items():
        takes = [[*entry.similarity.measure.params, *Adjustment.model_fields] for entry in entries]
        if not any(name in known for known in takes):
            raise InputError(f"measures.{name}: no measure takes it. {nearest(name, chain(*takes))}")
        for at, entry in enumerate(changed):
            if name in takes[at]:
                value = _plain(written)
                similarity = entry.similarity.changed({name: value})
                changed[at] = entry._replace(similarity=similarity, given={**entry.given, name: (value,)})
    return changed


def _entry(written: Any, folder: Path) -> tuple[Entry, bool]:
    settings = dict(written) if isinstance(written, Mapping) else {"name": written}
    if "name" not in settings:
        raise InputError(
            f"{written} needs a name, as in {{name: ipss, iif: activity}} or my_measures.py:closeness."
        )
    reference, label = settings.pop("name"), settings.pop("label", None)
    if isinstance(reference, str) and "," in reference and ":" not in reference:
        raise InputError(f"write a list in brackets: [{reference}].")
    name, measure = find_measure(reference, folder)
    similarity = Similarity(measure).changed({})
    given = {key: tuple(map(_plain, as_list(values))) for key, values in settings.items()}
    for key, values in given.items():
        if not values:
            raise InputError(f"{name}: the list for {key} is empty.")
        for value in values:
            try:
                similarity.changed({key: value})
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
    shown = name if label is None else _text(label).strip() or name
    return Entry(
        shown, reference if isinstance(reference, str) else name, similarity, given
    ), label is not None


def _plain(value: Any) -> Any:
    """NumPy's numbers do not go into JSON."""
    return value.item() if hasattr(value, "item") else value


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
