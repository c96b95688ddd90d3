"""Reads a config's YAML, and applies `--set`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from ipss_bench.errors import InputError, nearest
from ipss_bench.experiment.config import dataset_keys, split_keys

MOST_BYTES = 1 << 20
_SHORT_FORMS = {"dataset": dataset_keys, "split": split_keys}


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuses a repeated key, of which YAML would silently keep the last."""
        keys = [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        for at, key in enumerate(keys):
            if any(earlier.value == key.value for earlier in keys[:at]):
                raise yaml.MarkedYAMLError(
                    problem=f"the key '{key.value}' is given twice", problem_mark=key.start_mark
                )
        return super().construct_mapping(node, deep)


def read_config(path: Path) -> dict[str, Any]:
    if not path.is_file():
        beside = [entry.name for entry in path.parent.glob("*.y*ml")]
        raise InputError(
            f"there is no config file {path}. {nearest(path.name, beside) or '`ipss-bench init` writes one.'}"
        )
    if path.stat().st_size > MOST_BYTES:
        raise InputError(
            f"{path} is over 1 MiB, so it is no config. Name ratings files inside one, as `dataset:`."
        )
    try:
        settings = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        advice = (
            "Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else "Correct the YAML there."
        )
        raise InputError(f"{path}{line}: {error.problem}. {advice}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold `key: value` lines, such as `dataset: ml-100k`.")
    return settings


def overridden(settings: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Each override's key is a dotted path, such as `predictor.round`."""
    result = dict(settings)
    for dotted, value in overrides.items():
        *parents, leaf = dotted.split(".")
        group = result
        for key in parents:
            inner = _SHORT_FORMS.get(key, lambda same: same)(group.get(key)) or {}
            if not isinstance(inner, Mapping):
                raise InputError(
                    f"--set {dotted}: '{key}' has no keys of its own. Set it whole, as {key}=VALUE."
                )
            group[key] = dict(inner)
            group = group[key]
        # A new source or method displaces the keys that belonged to the old one.
        if dotted in ("dataset.name", "dataset.path"):
            group.pop("path" if leaf == "name" else "name", None)
        if dotted == "split.method" and group.get("method") != value:
            for key in [key for key in group if f"split.{key}" not in overrides]:
                del group[key]
        group[leaf] = value
    return result
