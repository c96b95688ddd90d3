"""What a run found, in sentences made from its tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from ipss_bench.report import means
from ipss_bench.report.standings import Standing, headline_standings
from ipss_bench.report.tables import number

if TYPE_CHECKING:
    from ipss_bench.results.folder import Results

_VERDICTS = ("reproduced", "direction only", "inconclusive", "contradicted")
_LEADING = ("rmse", "ndcg")
_MOST_NAMED = 4


def conclusions(results: Results) -> list[str]:
    found = [results.info["verdict"]] if results.info.get("verdict") else []
    # A cold-start run's verdict already states its claims.
    if (claims := results.tables.get("claims")) is not None and "cold-start" not in results.tables:
        fold_result = ", ".join(f"{(claims['verdict'] == verdict).sum()} {verdict}" for verdict in _VERDICTS)
        found.append(f"Of the paper's {len(claims)} claims, under this protocol: {fold_result}.")
    aim = (results.info.get("config", {}).get("tune") or {}).get("aim")
    for title, standings in headline_standings(results).items():
        leading = [standing for standing in standings if standing.metric in ([aim] if aim else _LEADING)]
        found += (f"{title}: {_outcome(standing, results.info.get('against'))}" for standing in leading)
    if (audit := results.tables.get("audit")) is not None:
        found += _audit(audit)
    if (claims := results.tables.get("audit-claims")) is not None:
        always, never = (claims["holds"] == claims["readings"]).sum(), (claims["holds"] == 0).sum()
        found.append(
            f"Of the paper's {len(claims)} claims, {always} hold under every reading, {never} under none, "
            f"and {len(claims) - always - never} under some."
        )
    return found


def _listed(names: Sequence[str], noun: str = "measures", link: str = "and") -> str:
    if len(names) > _MOST_NAMED:
        return f"{len(names)} {noun}"
    return f" {link} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _outcome(standing: Standing, against: str | None) -> str:
    best, losers, is_alone = standing.best, standing.losers, len(standing.values) == 1
    if not best:
        return f"no measure has a value of {standing.name}."
    verb = "has" if is_alone else "has the best" if len(best) == 1 else "share the best"
    value = number(standing.values[best[0]])
    sentences = [f"{_listed(best)} {verb} {standing.name} {value if is_alone else f'({value})'}."]
    if standing.tests is not None:
        differences = standing.differences
        sides = {
            word: [label for label, is_better in differences.items() if is_better == wanted]
            for word, wanted in (("better", False), ("worse", True))
        }
        parts = [f"{word} than {_listed(labels)}" for word, labels in sides.items() if labels]
        sentences.append(
            f"{against} is significantly {', and '.join(parts)}."
            if parts
            else f"No measure differs significantly from {against}."
        )
    if losers:
        who = "Every measure" if len(losers) == len(standing.values) > 1 else _listed(losers)
        verb = "loses" if len(losers) in (1, len(standing.values)) else "lose"
        model = "the bias model" if standing.metric in means.ERRORS else "plain popularity"
        sentences.append(f"{who} {verb} to {model} ({number(standing.sanity)}).")
    return " ".join(sentences)


def _audit(audit: pd.DataFrame) -> Iterator[str]:
    # The other metrics of each family would repeat these sentences.
    for metric in sorted({"rmse", "precision"} & set(audit["metric"]), reverse=True):
        ranks = means.audit_grid(audit, metric, "rank").dropna(axis=1, how="all")
        first, others = ranks.iloc[0], ranks.iloc[1:]
        leaders = list(first.index[first == first.min()])
        if not leaders:
            continue
        moving = (others.notna() & others.ne(first)).any(axis=1).sum()
        unseating = list(others.index[others[leaders].min(axis=1) > 1])
        name = means.METRIC_NAMES[metric]
        fate = (
            f"but not under {_listed(unseating, 'of them', 'or')}" if unseating else "and under all of them"
        )
        yield (
            f"{name}: {moving} of {len(others)} variants move a rank. "
            f"As configured {_listed(leaders)} {'is' if len(leaders) == 1 else 'are'} first, {fate}."
        )
