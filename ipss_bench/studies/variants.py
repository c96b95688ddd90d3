"""A plan with some of its protocol changed, in the words of `--set`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ipss_bench.config.entries import with_settings
from ipss_bench.config.plan import Plan
from ipss_bench.config.settings import Config
from ipss_bench.errors import InputError
from ipss_bench.util.validation import validated

Changes = Mapping[str, Any]  # by dotted key
_GROUPS = ("predictor", "ranking")
_SIZES = ("ranking.k", "ranking.n", "ranking.metrics")


def varied(plan: Plan, changes: Changes) -> Plan:
    """The measures stay the same objects, so that variants can share a pass over their similarities."""
    config, entries = plan.config, plan.entries
    for dotted, value in changes.items():
        key, _, leaf = dotted.partition(".")
        if key == "measures" and leaf:
            entries = with_settings(entries, {leaf: value})
            continue
        if key in _GROUPS and leaf and dotted not in _SIZES:
            if (group := getattr(config, key)) is None:
                continue
            value = group.model_dump(exclude_unset=True) | {leaf: value}
        elif dotted not in ("dataset.name", "errors"):
            raise InputError(
                f"'{dotted}' cannot vary. Use errors, or keys such as predictor.round and ranking.score."
            )
        elif leaf:
            value = config.dataset.reading_options() | {leaf: value}
        checked = validated(Config, {"dataset": config.dataset, key: value})
        config = config.model_copy(update={key: getattr(checked, key)})
    return replace(plan, config=config, entries=entries)


def changes_from(plan: Plan, changes: Changes) -> dict[str, Any]:
    """Those that change anything."""
    return {
        key: value for key, value in changes.items() if _state(varied(plan, {key: value})) != _state(plan)
    }


def _state(plan: Plan) -> tuple[Any, ...]:
    return plan.source_name, [plan.trial(entry) for entry in plan.entries]
