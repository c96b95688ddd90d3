"""The part of run.json that is known before the work starts. docs/results.md describes its keys."""

import json
import platform
import shlex
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from ipss_bench import __version__
from ipss_bench.config.origin import Origin
from ipss_bench.config.plan import Plan
from ipss_bench.evaluation.splits.folds import Folds
from ipss_bench.execution.identity import identity, identity_of_folds
from ipss_bench.experiments.claims.claims_file import Claims
from ipss_bench.results.record import FORMAT_VERSION

_LIBRARIES = ("numba", "numpy", "pandas", "scipy")


def run_info(plan: Plan, folds: Folds, claims: Claims | None, command: str) -> dict[str, Any]:
    """Return the record of a run that is about to start."""
    config = plan.resolved()
    fold_counts = []
    for number, fold in enumerate(folds, 1):
        fold_counts.append({"fold": number} | fold.counts(plan.list_protocol))
    versions = {"ipss-bench": __version__, "python": platform.python_version()}
    versions |= {library: version(library) for library in _LIBRARIES}
    models = [entry.model for entry in plan.entries]
    models_and_metrics = [*models, *plan.user_metrics]
    # A config from Python may hold objects, which are recorded by their repr.
    plain_config = json.loads(json.dumps(config, default=repr, skipkeys=True))
    return {
        "format_version": FORMAT_VERSION,
        "name": plan.origin.name,
        "command": command_line(command, plan.origin),
        "config": plain_config,
        "labels": plan.labels,
        "against": plan.against,
        "headline": plan.headline,
        "user_metrics": {
            metric.name: {"title": metric.title, "higher_is_better": metric.higher_is_better}
            for metric in plan.user_metrics
        },
        "data": _data_info(plan, folds),
        "folds": fold_counts,
        "missing_answers": plan.missing_answers,
        "paper": claims.paper if claims else None,
        "identity": identity([identity_of_folds(folds), config, models_and_metrics]),
        "versions": versions,
    }


def command_line(command: str, origin: Origin) -> str:
    """Return the shell command that repeats a run, or "" if its config is not in a file."""
    if origin.file is None:
        return ""
    words = ["ipss-bench", command, origin.file.as_posix()]
    for key, value in origin.overrides.items():
        if not isinstance(value, str):
            value = json.dumps(value, default=lambda other: type(other).__name__)
        words += ["--set", f"{key}={value}"]
    return shlex.join(words)


def _data_info(plan: Plan, folds: Folds) -> dict[str, Any]:
    """Return the name, the sizes and the digest of the ratings."""
    ratings = folds.ratings
    if folds.time_order == "none":  # times that the split ignores do not make other data
        ratings = replace(ratings, time=None)
    built_in = plan.config.dataset.name
    return {
        "name": plan.short_dataset_name,
        "feedback": ratings.feedback,
        "digest": ratings.digest(),
        "users": len(ratings.user_ids),
        "items": len(ratings.item_ids),
        "ratings": len(ratings),
        "scale": [ratings.scale.low, ratings.scale.high],
        "synthetic": built_in == "synthetic",
    }
