"""Gives each kind of claim its verdict. docs/claims.md has the rules and the reasons for them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import nan
from typing import Any

import pandas as pd

from ipss_bench.evaluation.significance import Estimates, estimates
from ipss_bench.experiments.claims.claim import Claim
from ipss_bench.experiments.claims.forms import Percent
from ipss_bench.experiments.claims.means import Means, Measured, earned_means
from ipss_bench.experiments.fold_tables import FoldResults
from ipss_bench.experiments.numbers import Number
from ipss_bench.results.schema import CONTRADICTED, DIRECTION_ONLY, INCONCLUSIVE, REPRODUCED
from ipss_bench.results.tables import make_table

# The defaults for a claim with no `tolerance`. The shares are of the paper's figure.
_LEVEL_REPRODUCED_SHARE = 0.01
_LEVEL_CONTRADICTED_SHARE = 0.05
_GAP_SHARE = 0.25
_LEAST_GAP_POINTS = 1.0
# For a ranking, the shares of the pairs that differ significantly which must be in our order.
_RANKING_REPRODUCED_SHARE = 0.9
_RANKING_CONTRADICTED_SHARE = 0.5


def judge(claim: Claim, means: Means) -> tuple[Measured, str]:
    """Return our figure for a claim, and its verdict. Cold start has a rule of its own."""
    if claim.kind == "level":
        measured = means.level(claim.subject)
        return measured, _level_verdict(measured, claim)
    if claim.kind == "gap":
        measured = means.gap(claim.leads[0])
        return measured, _gap_verdict(measured, claim.figure, claim.said.tolerance)
    if claim.kind == "ranking":
        return _judge_ranking(claim, means)
    measured = means.least_lead(claim.leads)
    verdict = _sign_verdict(measured, is_said_positive=True)
    if claim.kind == "trend" and verdict == REPRODUCED:
        some_step_goes_back = not means.least_lead(claim.steps).high >= 0
        if some_step_goes_back:
            return measured, DIRECTION_ONLY
    return measured, verdict


def _judge_ranking(claim: Claim, means: Means) -> tuple[Measured, str]:
    """Return the share of the differing pairs that the paper orders as we do, and the verdict."""
    agreeing, differing = _pair_counts(claim, means)
    share = agreeing / differing if differing else nan
    measured = Measured(value=share, low=nan, high=nan)
    if share >= _RANKING_REPRODUCED_SHARE:
        return measured, REPRODUCED
    if share < _RANKING_CONTRADICTED_SHARE:
        return measured, CONTRADICTED
    return measured, INCONCLUSIVE


def _pair_counts(claim: Claim, means: Means) -> tuple[int, int]:
    """Return how many of a claim's leads are significant in its direction, and in either."""
    verdicts = Counter(
        _sign_verdict(means.least_lead([lead]), is_said_positive=True) for lead in claim.leads
    )
    return verdicts[REPRODUCED], verdicts[REPRODUCED] + verdicts[CONTRADICTED]


def _detail(claim: Claim, means: Means) -> str:
    """Return what the figure of a ranking or an ordering stands for. Other kinds need no words."""
    if claim.kind == "ranking":
        agreeing, differing = _pair_counts(claim, means)
        if differing == 0:
            return "no pair differs"
        return f"{agreeing} of {differing} pairs agree"
    if claim.kind == "ordering":
        least = min(claim.leads, key=means.margin)
        return f"lead of {means.label_of(least.better)} over {means.label_of(least.worse)}"
    return ""


def _level_verdict(measured: Measured, claim: Claim) -> str:
    """Return the verdict on a level. Only an interval that is wholly far off contradicts it."""
    paper = claim.figure
    tolerance = claim.said.tolerance
    if tolerance is None:
        near = _LEVEL_REPRODUCED_SHARE * abs(paper)
        far = _LEVEL_CONTRADICTED_SHARE * abs(paper)
    elif isinstance(tolerance, Percent):
        near = far = tolerance / 100 * abs(paper)
    else:
        near = far = tolerance
    near = max(near, claim.rounding)
    far = max(far, claim.rounding)
    if abs(measured.value - paper) <= near:
        return REPRODUCED
    if measured.high < paper - far or measured.low > paper + far:
        return CONTRADICTED
    return INCONCLUSIVE


def _gap_verdict(measured: Measured, paper: float, tolerance: float | None) -> str:
    """Return the verdict on a gap, which needs the paper's sign and about its size."""
    if tolerance is None:
        tolerance = max(_GAP_SHARE * abs(paper), _LEAST_GAP_POINTS)
    verdict = _sign_verdict(measured, is_said_positive=paper > 0)
    if verdict == REPRODUCED and abs(measured.value - paper) > tolerance:
        return DIRECTION_ONLY
    return verdict


def _sign_verdict(measured: Measured, is_said_positive: bool) -> str:
    """Return the verdict on the sign alone, which is inconclusive if the interval spans zero."""
    is_significant = measured.low > 0 or measured.high < 0
    if not is_significant:
        return INCONCLUSIVE
    is_positive = measured.value > 0
    return REPRODUCED if is_positive == is_said_positive else CONTRADICTED


def cold_start_verdict(wins: int, losses: int, rivals: int) -> str:
    """Return a cold-start claim's verdict, from its significant wins and losses against rivals."""
    if wins == rivals:
        return REPRODUCED
    if wins > rivals / 2:
        return DIRECTION_ONLY
    if losses > rivals / 2:
        return CONTRADICTED
    return INCONCLUSIVE


def claim_row(claim: Claim, measured: float, verdict: str) -> dict[str, Any]:
    """Return a claim's row of claims.csv, without its interval."""
    return {
        "claim": claim.text,
        "paper": claim.figure,
        "id": claim.id,
        "kind": claim.kind,
        "metric": claim.said.metric,
        "measured": measured,
        "verdict": verdict,
    }


def claims_table(
    claims: Sequence[Claim], results: FoldResults, known: Mapping[str, Estimates]
) -> pd.DataFrame:
    """Return claims.csv. `known` holds, by label, the estimates that have been made already."""
    means_by_metric = _means_by_metric(claims, results, known)
    rows = []
    for claim in claims:
        means = means_by_metric[claim.said.metric]
        measured, verdict = judge(claim, means)
        interval = {"ci_low": nan, "ci_high": nan}
        if means.has_intervals:
            interval = {"ci_low": measured.low, "ci_high": measured.high}
        detail = {"detail": _detail(claim, means) or None}
        rows.append(claim_row(claim, measured.value, verdict) | interval | detail)
    return make_table("claims", rows)


def _means_by_metric(
    claims: Sequence[Claim], results: FoldResults, known: Mapping[str, Estimates]
) -> dict[str, Means]:
    """Return the means of all the numbers that the claims need, for each of their metrics."""
    needed: list[Number] = []
    for claim in claims:
        needed += claim.numbers
    labels = {number.label for number in needed}
    earned = {label: earned_means(results[label]) for label in labels}
    estimated = {label: known.get(label) or estimates(results[label]) for label in labels}

    means = {}
    for metric in {number.key.metric for number in needed}:
        numbers = [number for number in needed if number.key.metric == metric]
        values = {number: earned[number.label][number.key] for number in numbers}
        # A metric of all the lists together, such as Gini, has no value for each user.
        is_by_user = numbers[0].key in estimated[numbers[0].label].keys
        means[metric] = Means.with_intervals(values, estimated) if is_by_user else Means(values)
    return means
