"""Reruns an experiment over the choices that papers leave unsaid, one at a time."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from ipss_bench.config.plan import Plan, make_plan
from ipss_bench.data.splits import Split
from ipss_bench.errors import InputError
from ipss_bench.evaluation.settings import Key
from ipss_bench.execution.executor import Executor
from ipss_bench.report.means import AS_CONFIGURED, ERRORS, TOP_N, loss, sanity_measure
from ipss_bench.report.painter import Draw, draw_here
from ipss_bench.report.standings import DIGITS
from ipss_bench.results.folder import Results
from ipss_bench.studies.audit.choices import bears_on, measure_choices, protocol_choices, typed, varied
from ipss_bench.studies.audit.claims import ClaimReadings
from ipss_bench.studies.audit.grid import Answers, Grid, Question, question
from ipss_bench.studies.claims.protocols import paper_experiment
from ipss_bench.studies.comparison import Findings, compare
from ipss_bench.studies.runner import run_study

_UNAUDITABLE = {
    "tune": "Write the settings that tuning chose into a config, and audit that.",
    "cold_start": "Try other choices on it with `run` and --set.",
}


class _Row(NamedTuple):
    choice: str
    value: str | None
    measure: str
    metric: str
    question: Question
    key: Key


def run_audit(
    config: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    executor: Executor | None = None,
    force: bool = False,
    draw: Draw = draw_here,
) -> Results:
    """Like `run`, with the audit's tables added."""
    plan = make_plan(config, overrides)
    for key, remedy in _UNAUDITABLE.items():
        if getattr(plan.config, key):
            raise InputError(f"audit cannot vary a config that has `{key}`. {remedy}")
    return run_study(plan, _audit, out, executor or Executor(), force, draw, command="audit")


def _audit(plan: Plan, split: Split, executor: Executor) -> Findings:
    paper = paper_experiment(plan)
    claims = ClaimReadings(plan, split, paper["dataset"]) if paper else None
    reported = plan.as_reported()
    # The paper's claims need whole curves, which hold the reported too.
    rows = list(_rows(plan if paper else reported, split, reported))
    questions = [row.question for row in rows] + (claims.questions() if claims else [])
    splits = {
        name: split if name == plan.source_name else varied(plan, {"dataset.name": name}).split()
        for name in dict.fromkeys(asked.dataset for asked in questions)
    }
    grid = Grid(questions, splits)
    grid.check_memory(executor, plan.config.memory_gib)

    tables, info, statistics = compare(plan, split, executor)
    answers = grid.answers(executor)
    tables["audit"] = _table(rows, answers)
    if claims:
        tables["audit-claims"], info["verdict"] = claims.findings(answers)
    return Findings(tables, info, statistics)


def _rows(plan: Plan, split: Split, reported: Plan) -> Iterator[_Row]:
    choices = [(AS_CONFIGURED, None), *protocol_choices(plan, split)]
    choices += [(key, value) for key, values in measure_choices(plan).items() for value in values]
    sizes: dict[str, tuple[int, int | None]] = dict.fromkeys(ERRORS, (reported.config.k[0], None))
    if ranking := reported.config.ranking:
        sizes |= dict.fromkeys(TOP_N, (ranking.k[0], ranking.n[0]))
    for choice, value in choices:
        variant, text = (
            (plan, None) if choice == AS_CONFIGURED else (varied(plan, {choice: value}), typed(value))
        )
        for metric, (k, n) in sizes.items():
            for entry in [*variant.entries, None] if bears_on(choice, metric) else []:
                asked = question(variant, entry, metric)
                label = entry.label if entry else str(sanity_measure(metric))
                yield _Row(
                    choice, text, label, metric, asked, Key(metric, k if entry else None, n, asked.score)
                )


def _table(rows: list[_Row], answers: Answers) -> pd.DataFrame:
    names = ["choice", "value", "measure", "metric"]
    table = pd.DataFrame([row[:4] for row in rows], columns=names)
    table["result"] = [answers[row.question][row.key] for row in rows]
    # Ranks rest on the digits that tables show, so that measures equal in all but noise share one.
    losses = pd.Series(
        [
            loss(row.metric, result) if row.key.k else None
            for row, result in zip(rows, table["result"], strict=True)
        ],
        dtype=float,
    ).round(DIGITS)
    groups = [table["choice"], table["value"].fillna(""), table["metric"]]
    return table.assign(rank=losses.groupby(groups).rank(method="min").astype("Int64"))
