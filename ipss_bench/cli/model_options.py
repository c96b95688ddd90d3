"""The options that name a model and its settings, and the recommender that they stand for."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ipss_bench.cli.shared_options import assigned, reading_keys, set_once
from ipss_bench.errors import InputError

if TYPE_CHECKING:
    from ipss_bench.api.recommender import Recommender

MeasureOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="kNN with this built-in measure, or file.py:name."),
]
ModelOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="A built-in model or file.py:Class. Default: the best on validation."
    ),
]
KOption = Annotated[
    str | None,
    typer.Option(
        "--k",
        "-k",
        metavar="K",
        help="Neighbours, or all. A named measure uses 10, or 100 on clicks.",
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="A reading key as for describe, a setting of the measure or model, score, or a "
        "predictor key. Write dataset.KEY or model.KEY where a name could be either.",
    ),
]

_MODEL_PREFIXES = ("model", "measure", "predictor")
# `Recommender` takes these keywords itself, so it cannot pass them on to a model.
_RESERVED = ("model", "measure", "task", "precompute", "jobs")


def is_saved_model(source: str) -> bool:
    """Return whether a command's DATA names a saved model, and not ratings."""
    from ipss_bench.api.model_file import SUFFIX, is_model_file

    return source.endswith(SUFFIX) or is_model_file(Path(source).expanduser())


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """The options that fit, recommend, similar and predict have in common, as they were typed."""

    measure: str | None
    model: str | None
    k: str | None
    columns: str | None
    scale: str | None
    assignments: list[str] | None

    def recommender(
        self, source: str, before_all_lists: bool = False, **defaults: Any
    ) -> "Recommender":
        """Load the saved model that `source` names, or fit one on the ratings that it names.

        `defaults` are the keywords for `Recommender` that suit the command, such as its task.
        """
        from ipss_bench.api.recommender import Recommender
        from ipss_bench.data.loading import load

        if is_saved_model(source):
            return self._saved_recommender(source)
        reading, settings = self._divided_keys()
        recommender = Recommender(**(defaults | settings))
        return recommender.fit(load(source, **reading), before_all_lists=before_all_lists)

    def _saved_recommender(self, path: str) -> "Recommender":
        """Load a saved model, refusing the options that could only have changed its fit."""
        from ipss_bench.api.recommender import Recommender

        settings = assigned(self.assignments)
        jobs = settings.pop("jobs", None)
        if settings or self.k or self.columns or self.scale:
            raise InputError(
                f"{path} is already fitted. Give --k, --set, --columns and --scale to `fit`."
            )
        return Recommender.load(path, self.model, measure=self.measure, jobs=jobs)

    def _divided_keys(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the keywords for `load` and those for `Recommender`. --set holds both kinds."""
        reading: dict[str, Any] = {}
        settings = assigned([f"k={self.k}"]) if self.k else {}
        if self.model is not None:
            settings["model"] = self.model
        if self.measure is not None:
            settings["measure"] = self.measure
        for key, value in assigned(self.assignments).items():
            prefix, dot, name = key.partition(".")
            if dot and prefix in _MODEL_PREFIXES:
                self._refuse_reserved(name)
                set_once(settings, name, value)
            elif self._is_for_reading(key, value):
                reading[key] = value
            else:
                self._refuse_reserved(key)
                set_once(settings, key, value)
        return reading_keys(reading, columns=self.columns, scale=self.scale), settings

    def _is_for_reading(self, key: str, value: Any) -> bool:
        """Return whether a key says how to read the ratings, or raise if that cannot be told.

        A model may have a setting with the name of a reading key, as kriging has `weights`. The
        key is then the model's if its value makes no sense for reading.
        """
        from ipss_bench.data.options import ReadOptions
        from ipss_bench.util.validation import validated

        if key.partition(".")[0] not in ("dataset", *ReadOptions.model_fields):
            return False
        if key not in self._model_settings:
            return True
        try:
            validated(ReadOptions, {key: value})
        except InputError:
            return False
        if key == "feedback":  # a model such as als takes its own from the ratings
            return True
        raise InputError(
            f"--set {key}: this is both a key for reading the ratings and a setting of "
            f"{self.model or self.measure}. Write dataset.{key} or model.{key} in its place."
        )

    def _refuse_reserved(self, key: str) -> None:
        """Raise an InputError for a setting that `Recommender` would keep from the model."""
        if key in _RESERVED and key in self._model_settings:
            raise InputError(
                f"--set {key}: a recommender uses this name itself, so it cannot reach "
                f"{self.model or self.measure}. Give that setting another name in its code."
            )

    @cached_property
    def _model_settings(self) -> Collection[str]:
        """The names of the settings of the named model or measure, if there is one."""
        from ipss_bench.models.resolve import resolve

        name = self.model or self.measure
        return resolve(name).settings() if name else ()
