"""Runs a config as it stands, and again with each choice that papers leave unsaid changed."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ipss_bench.config.origin import ConfigInput
from ipss_bench.config.overrides import Overrides
from ipss_bench.config.plan import Plan, make_plan
from ipss_bench.errors import InputError
from ipss_bench.evaluation.splits.folds import Folds
from ipss_bench.execution.executor import Executor
from ipss_bench.experiments.audit.choices import Choices, bears_on, config_text, measure_choices
from ipss_bench.experiments.audit.claim_variants import ClaimVariants
from ipss_bench.experiments.audit.questions import Answers, Question, Questionnaire, question_for
from ipss_bench.experiments.claims.claims_file import Claims, check_claimed_datasets
from ipss_bench.experiments.comparison import Findings, compare
from ipss_bench.experiments.numbers import Number, numbers, reported_number
from ipss_bench.experiments.protocols import under_protocol
from ipss_bench.experiments.run_plan import run_plan
from ipss_bench.report.background import Draw, draw_here
from ipss_bench.results.folder import ResultSet
from ipss_bench.results.schema import AS_CONFIGURED, DIGITS

# The keys of a config that the audit cannot work with, and what to do instead.
_UNAUDITABLE = {
    "tune": "Write the settings that tuning chose into a config, and audit that.",
    "cold_start": "Try other choices on it with `run` and --set.",
}


class _AuditRow(NamedTuple):
    """A row of audit.csv that is still to be computed."""

    choice: str  # a dotted key, or the words for the config as it stands
    value: str | None
    number: Number
    question: Question


def run_audit(
    config: ConfigInput,
    out: str | os.PathLike[str] | None = None,
    overrides: Overrides | None = None,
    executor: Executor | None = None,
    force: bool = False,
    draw: Draw = draw_here,
) -> ResultSet:
    """Return a config's results with the audit's tables, and write them to `out` if it is given."""
    plan = make_plan(config, overrides)
    for key, remedy in _UNAUDITABLE.items():
        if getattr(plan.config, key):
            raise InputError(f"audit cannot vary a config that has `{key}`. {remedy}")
    check_claimed_datasets([plan])
    return run_plan(
        plan,
        folder=None if out is None else Path(out),
        executor=executor or Executor(),
        force=force,
        draw=draw,
        experiment=_audit,
        command="audit",
    )


def _audit(plan: Plan, folds: Folds, executor: Executor, claims: Claims | None) -> Findings:
    """Return the findings of the ordinary comparison, with the audit's added."""
    if claims is None:
        claim_variants = None
        rows = _rows(plan.as_reported(), Choices(plan, folds))
    else:
        choices = Choices(plan, folds, claims.file.datasets)
        claim_variants = ClaimVariants(plan, claims, choices)
        rows = _rows(plan, choices)  # claims need every k and N, so the rows share their questions
    questions = [row.question for row in rows]
    if claim_variants:
        questions += claim_variants.questions()
    questionnaire = Questionnaire(questions, plan, folds, executor)  # before any work is done
    if executor.wait is not None:
        seconds = executor.wait.seconds + questionnaire.seconds()
        executor.wait = replace(executor.wait, subject="This audit", seconds=seconds)

    findings = compare(plan, folds, executor, claims)
    answers = questionnaire.answer()
    findings.tables["audit"] = _audit_table(plan, rows, answers)
    if claim_variants:
        tables, sentence = claim_variants.judged(answers)
        findings.tables.update(tables)
        findings.info["verdict"] = sentence
    return findings


def _rows(plan: Plan, choices: Choices) -> list[_AuditRow]:
    """Return the rows for the config as it stands, and then for each single change."""
    changes = choices.of_protocol(plan)
    for key, values in measure_choices(plan).items():
        changes += [(key, value) for value in values]
    rows = _rows_of_variant(plan, AS_CONFIGURED, None)
    for key, value in changes:
        rows += _rows_of_variant(under_protocol(plan, {key: value}), key, config_text(value))
    return rows


def _rows_of_variant(variant: Plan, choice: str, value: str | None) -> list[_AuditRow]:
    """Return a row for each method's reported number, in each metric that the choice can move."""
    labels = [*variant.labels, *variant.baselines]
    rows = []
    for metric in variant.metrics:
        if metric == "coverage" or not bears_on(choice, metric):
            continue
        for label in labels:
            offered = numbers(variant, label, metric)
            if not offered:
                continue
            number = reported_number(variant, offered)
            question = question_for(variant, label, metric, number.key.score)
            assert question is not None
            rows.append(_AuditRow(choice=choice, value=value, number=number, question=question))
    return rows


def _audit_table(plan: Plan, rows: list[_AuditRow], answers: Answers) -> pd.DataFrame:
    """Return audit.csv, in which each variant ranks the methods, but not the baselines."""
    table = pd.DataFrame(
        {
            "choice": row.choice,
            "value": row.value,
            "measure": row.number.label,
            "metric": row.number.key.metric,
            "result": answers[row.question].earned_at(row.number.key),
        }
        for row in rows
    )
    metrics = plan.metrics
    signs = [metrics[metric].loss(1) for metric in table["metric"]]
    # Ranks rest on the digits that tables show, so that measures equal in all but noise share one.
    losses = (table["result"] * signs).round(DIGITS)
    is_baseline = ~table["measure"].isin(plan.labels)
    contests = [table["choice"], table["value"].fillna(""), table["metric"]]
    ranks = losses.mask(is_baseline).groupby(contests).rank(method="min")
    return table.assign(rank=ranks.astype("Int64"))
