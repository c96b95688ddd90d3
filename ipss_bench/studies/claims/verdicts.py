"""One rule for each kind of claim. docs/statistics.md gives the reasons."""

from collections.abc import Iterable, Mapping

import pandas as pd

from ipss_bench.evaluation.significance import Estimates
from ipss_bench.studies.claims.claims import CLAIMS, ERRORS, LISTS, Claim
from ipss_bench.studies.claims.curves import Curves, Finding

VERDICTS = REPRODUCED, DIRECTION_ONLY, INCONCLUSIVE, CONTRADICTED = (
    "reproduced",
    "direction only",
    "inconclusive",
    "contradicted",
)
DEPENDS = "depends on the protocol"
COLUMNS = ["claim", "paper", "measured", "verdict", "id", "kind", "ci_low", "ci_high"]

GAP_SHARE, GAP_POINTS = 0.25, 1.0  # a gap may be off by the larger of these
LEVEL_SHARE = 0.05


def judge(claim: Claim, curves: Curves) -> tuple[Finding, str]:
    if claim.subject:
        found = curves.level(claim.subject)
        return found, _level_verdict(found, claim.paper)
    if claim.kind == "gap":
        found = curves.gap(*claim.leads[0])
        is_near = abs(found.value - claim.paper) <= max(GAP_SHARE * abs(claim.paper), GAP_POINTS)
        return found, _directed_verdict(found, claim.paper > 0, is_near)
    found = curves.least_lead(claim.leads)
    is_steady = not claim.steps or curves.least_lead(claim.steps).high >= 0
    return found, _directed_verdict(found, True, is_steady)


def _level_verdict(found: Finding, paper: float) -> str:
    low, high = paper * (1 - LEVEL_SHARE), paper * (1 + LEVEL_SHARE)
    if low <= found.value <= high:
        return REPRODUCED
    return CONTRADICTED if found.high < low or found.low > high else INCONCLUSIVE


def _directed_verdict(found: Finding, said_positive: bool, agrees_fully: bool) -> str:
    if not (found.low > 0 or found.high < 0):
        return INCONCLUSIVE
    if (found.value > 0) != said_positive:
        return CONTRADICTED
    return REPRODUCED if agrees_fully else DIRECTION_ONLY


def cold_start_verdict(wins: int, losses: int, rivals: int) -> str:
    """From the numbers of rivals that are significantly worse and significantly better."""
    if wins == rivals:
        return REPRODUCED
    return DIRECTION_ONLY if 2 * wins > rivals else CONTRADICTED if 2 * losses > rivals else INCONCLUSIVE


def across_protocols(verdicts: Iterable[str]) -> str:
    """What can be said of a claim whichever protocol the paper used."""
    found = set(verdicts)
    return (
        found.pop()
        if len(found) == 1
        else DIRECTION_ONLY
        if found == {REPRODUCED, DIRECTION_ONLY}
        else DEPENDS
    )


def claims_table(dataset: str, estimates: Mapping[str, Estimates]) -> pd.DataFrame:
    curves = {metric: Curves.of(metric, estimates) for metric in (*ERRORS, *LISTS)}
    rows = []
    for claim in CLAIMS[dataset]:
        found, verdict = judge(claim, curves[claim.metric])
        rows.append((claim.text, claim.paper, found.value, verdict, claim.id, claim.kind, *found[1:]))
    return pd.DataFrame(rows, columns=COLUMNS)
