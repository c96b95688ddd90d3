"""The measurements as Markdown."""

import platform
from collections.abc import Iterable, Sequence
from importlib.metadata import distributions
from math import isnan
from typing import TypeVar

import psutil

from benchmarks.markdown import table
from benchmarks.speed.log import Log, Measurement
from benchmarks.speed.sections import SECTIONS
from benchmarks.speed.targets import targets
from ipss_bench.util.resources import GIB, available_cores

Value = TypeVar("Value")

_PACKAGES = (
    "implicit",
    "irspack",
    "lenskit",
    "scikit-surprise",
    "similaripy",
    "numba",
    "numpy",
    "pandas",
)
_SECTIONS_WITHOUT_PEERS = {"studies", "commands", "features"}


def page(log: Log) -> str:
    """Return speed.md, which has the targets, the data sets and a table for each section."""
    parts = {"Targets": target_table(log), "Data sets": _size_table(log)}
    for name, section in SECTIONS.items():
        rows = log.within(name)
        if not rows:
            continue
        body = _by_dataset(rows) if name in _SECTIONS_WITHOUT_PEERS else _by_contestant(rows)
        when = " and of ".join(_distinct(f"{row.run_started} ({row.instructions})" for row in rows))
        parts[f"Section `{name}`"] = f"{section.__doc__} Measured in the run of {when}.\n\n{body}"
    return _heading() + "".join(f"\n## {title}\n\n{body}" for title, body in parts.items())


def target_table(log: Log) -> str:
    """Return a table of each target, what was measured and the verdict."""
    rows = []
    for target in targets(log):
        sign = "≤" if target.is_upper_bound else "≥"
        bound = f"{sign} {_number(target.bound, target.unit)}"
        rows.append([target.what, bound, _number(target.measured, target.unit), target.verdict])
    return table(["", "target", "measured", "verdict"], rows)


def _heading() -> str:
    """Return the page's title, with this machine and the versions that are installed on it."""
    memory = psutil.virtual_memory().total / GIB
    machine = f"{available_cores()} {platform.machine()} cores, {memory:.0f} GiB"
    versions: list[str] = []
    for name in _PACKAGES:
        versions.extend(f"{name} {found.version}" for found in distributions(name=name))
    return (
        "# Speed and memory\n\n"
        f"From `python -m benchmarks.speed` on {machine}, with {', '.join(versions)}.\n"
        "A time marked ≈ was measured on a sample of users, spread evenly by activity, "
        "and scaled.\n"
    )


def _size_table(log: Log) -> str:
    """Return a table of each data set's origin and size."""
    rows = []
    for dataset, origin, *counts in log.sizes.values():
        rows.append([dataset, origin, *(f"{count:,}" for count in counts)])
    header = ["data set", "origin", "users", "items", "ratings", "co-ratings", "candidates"]
    return table(header, rows)


def _by_contestant(rows: Sequence[Measurement]) -> str:
    """Return a table with a row for each data set and contestant, and a column for each task."""
    tasks = _distinct(row.task for row in rows)
    groups: dict[tuple[str, str], dict[str, Measurement]] = {}
    for row in rows:
        groups.setdefault((row.dataset, row.contestant), {})[row.task] = row
    lines = []
    for (dataset, contestant), by_task in groups.items():
        times = [_time(by_task[task]) if task in by_task else "" for task in tasks]
        peak = max(row.peak_mib for row in by_task.values())
        lines.append([dataset, contestant, *times, _number(peak, " MiB")])
    return table(["data set", "contestant", *tasks, "peak memory"], lines)


def _by_dataset(rows: Sequence[Measurement]) -> str:
    """Return a table with a row for each task, and a column for each data set."""
    datasets = _distinct(row.dataset for row in rows)
    cells = {
        (row.task, row.dataset): f"{_time(row)}, {_number(row.peak_mib, ' MiB')}" for row in rows
    }
    lines = []
    for task in _distinct(row.task for row in rows):
        lines.append([task, *(cells.get((task, dataset), "") for dataset in datasets)])
    return table(["", *datasets], lines)


def _distinct(values: Iterable[Value]) -> list[Value]:
    """Return the values in their order, without repeats."""
    return list(dict.fromkeys(values))


def _time(row: Measurement) -> str:
    """Return a measurement's time as a table's cell, or how the task failed."""
    if isnan(row.seconds):
        return row.note.replace("|", "/")
    if row.seconds >= 0.1:
        amount = _number(row.seconds, " s")
    else:
        amount = _number(row.seconds * 1000, " ms")
    return f"≈ {amount}" if row.scaled else amount


def _number(value: float, unit: str) -> str:
    """Return a number to three digits, or to the unit if it has more. NaN gives an empty cell."""
    if isnan(value):
        return ""
    if abs(value) >= 100:
        return f"{value:,.0f}{unit}"
    return f"{value:.3g}{unit}"
