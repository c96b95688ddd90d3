"""`--set KEY=VALUE`: reading it, and applying a dotted key such as `predictor.round` to nested settings."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import yaml

from ipss_bench.errors import InputError
from ipss_bench.util.plain_yaml import AliasError, parse_yaml


def parse_overrides(assignments: Iterable[str] | None) -> dict[str, Any]:
    """Each value is read as YAML. What is no YAML value, such as the separator `|`, stays as typed."""
    overrides = {}
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals or not (key := key.strip()):
            raise InputError(f"--set {assignment}: write KEY=VALUE, such as k=[10,20].")
        try:
            overrides[key] = text if re.fullmatch(r"[^\w~]|::", text) else parse_yaml(text)
        except AliasError as error:
            raise InputError(f"--set: {error.problem}. Write the values out.") from None
        except (yaml.YAMLError, ValueError):
            overrides[key] = text
    return overrides


def apply_overrides(
    settings: Mapping[str, Any],
    overrides: Mapping[str, Any],
    long_forms: Mapping[str, Callable[[Any], Any]] | None = None,
) -> dict[str, Any]:
    """A changed copy. `long_forms` spell out the groups that may be written as one word."""
    result = dict(settings)
    for dotted, value in overrides.items():
        *parents, leaf = dotted.split(".")
        group = result
        for key in parents:
            inner = (long_forms or {}).get(key, lambda same: same)(group.get(key)) or {}
            if not isinstance(inner, Mapping):
                raise InputError(
                    f"--set {dotted}: '{key}' has no keys of its own. Set it whole, as {key}=VALUE."
                )
            group[key] = dict(inner)
            group = group[key]
        group[leaf] = value
    return result
