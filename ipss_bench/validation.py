"""Checks settings against their model, and words a failure for the person who wrote them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ipss_bench.errors import InputError, nearest

Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], settings: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        # A misspelt key also shows as a missing one; the misspelling is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise InputError(_explain(model, first)) from None


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """The `KEY=VALUE` texts of `--set`, each value read as YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {assignment}: write KEY=VALUE, such as k=[10,20].")
        try:
            overrides[key.strip()] = yaml.safe_load(text)
        except yaml.YAMLError:
            overrides[key.strip()] = text  # a bare mark, such as the separator `|`
    return overrides


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _explain(model: type[BaseModel], problem: ErrorDetails) -> str:
    path, siblings = [], list(model.model_fields)
    fields = model.model_fields
    # The location also holds list positions and the names of union members, which users never wrote.
    for step in problem["loc"]:
        siblings = list(fields)
        if isinstance(step, str) and step in fields:
            path.append(step)
            inner = next(_models_in(fields[step].annotation), None)
            fields = inner.model_fields if inner else {}
    key, kind, value = ".".join(path), problem["type"], problem["input"]
    if kind in ("extra_forbidden", "invalid_key"):
        unknown = problem["loc"][-1]
        return f"unknown key '{'.'.join([*path, str(unknown)])}'. {nearest(unknown, siblings)}"
    if kind == "missing":
        return f"the key '{key}' is required."
    if kind == "literal_error":
        expected = problem["ctx"]["expected"]
        hint = nearest(value, re.findall(r"'([^']*)'", expected))
        return f"{key}: {value!r} is not one of {expected}. {hint}"
    if kind == "value_error":
        reason = str(problem["ctx"]["error"])
        return f"{key}: {reason}" if key else reason
    return f"{key}: {problem['msg'].replace('Input', 'the value')}, not {value!r:.80}."
