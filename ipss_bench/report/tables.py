"""Every summary table, built once for the terminal, the page and LaTeX."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ipss_bench.report import means, panels
from ipss_bench.report.standings import DIGITS, LEVEL, Standing, audit_standing, headline_standings

if TYPE_CHECKING:
    from ipss_bench.results.folder import Results

BEST, BETTER, WORSE, LOSES = "*", "+", "-", "!"


@dataclass(frozen=True)
class Cell:
    text: str
    marks: str = ""


@dataclass(frozen=True)
class Table:
    """`align` has an l or an r for each column. `sanity` rows are set apart below the others."""

    title: str
    header: Sequence[str]
    align: str
    rows: Sequence[Sequence[Cell]]
    sanity: Sequence[Sequence[Cell]] = ()
    note: str = ""

    @property
    def marks(self) -> set[str]:
        return {mark for row in self.rows for cell in row for mark in cell.marks}


def key_to_marks(results: Results, tables: Iterable[Table]) -> dict[str, str]:
    """What each mark in these tables means."""
    than = f"than {results.info.get('against')} (Holm p < {LEVEL})"
    meanings = {
        BEST: "best",
        BETTER: f"better {than}",
        WORSE: f"worse {than}",
        LOSES: "loses to the sanity row",
    }
    used = {mark for table in tables for mark in table.marks}
    return {mark: meaning for mark, meaning in meanings.items() if mark in used}


def number(value: float | None, form: str = f"z.{DIGITS}f") -> str:
    return "" if value is None or pd.isna(value) else format(value, form)


def _plain(title: str, columns: dict[str, Iterable[object]], align: str, note: str = "") -> Table:
    rows = zip(*columns.values(), strict=True)
    cells = [[Cell("" if pd.isna(value) else str(value)) for value in row] for row in rows]
    return Table(title, list(columns), align, cells, note=note)


def _marked(standing: Standing) -> list[Cell]:
    best = [] if standing.metric == "coverage" else standing.best
    differences, losers = standing.differences, standing.losers
    return [
        Cell(
            number(value),
            BEST * (label in best)
            + {True: BETTER, False: WORSE, None: ""}[differences.get(label)]
            + LOSES * (label in losers),
        )
        for label, value in standing.values.items()
    ]


def _standings(title: str, standings: Sequence[Standing], note: str = "") -> Table:
    labels = [Cell(label) for label in standings[0].values.index]
    rows = list(zip(labels, *map(_marked, standings), strict=True))
    sanity = [
        [Cell(name), *(Cell(number(each.sanity) if each.sanity_name == name else "") for each in standings)]
        for name in dict.fromkeys(each.sanity_name for each in standings)
        if name
    ]
    header = ["Measure", *(standing.name for standing in standings)]
    return Table(title, header, "l" + "r" * len(standings), rows, sanity, note)


def _by_count(panel: panels.Panel, tests: pd.DataFrame | None = None) -> Table:
    """A panel's numbers, with a column for each count of training ratings."""
    standings = [
        Standing(
            panel.metric,
            str(count),
            values,
            None if panel.sanity is None else panel.sanity[count],
            None if tests is None else means.where(tests, metric=panel.metric, kept=count),
        )
        for count, values in panel.values.iterrows()
    ]
    return _standings(
        f"{means.METRIC_NAMES[panel.metric]} by {panel.x_name.lower()}: {panel.title}", standings
    )


def _settings(tuned: pd.DataFrame) -> Table:
    counts = {
        label: rows.value_counts(sort=False) for label, rows in tuned.groupby("measure", sort=False).settings
    }
    settings = (json.loads(count.idxmax()) for count in counts.values())
    columns: dict[str, Iterable[object]] = {
        "Measure": counts,
        "Folds": (f"{count.max()} of {count.sum()}" for count in counts.values()),
        "Settings": (", ".join(f"{key}={value}" for key, value in each.items()) for each in settings),
    }
    return _plain("Settings chosen most often", columns, "lrl", "tuned.csv has each fold's settings.")


def _audit(audit: pd.DataFrame, with_values: bool) -> Iterator[Table]:
    standings = [audit_standing(audit, metric) for metric in audit["metric"].unique()]
    if with_values:
        yield _standings("As configured", standings)
    labels = standings[0].values.index
    columns: dict[str, Iterable[object]] = {"Measure": labels}
    for standing in standings:
        ranks = means.audit_grid(audit, standing.metric, "rank")
        columns[standing.name] = [_rank_range(ranks[label]) for label in labels]
    yield _plain("Rank as configured (and its range over all choices)", columns, "l" * len(columns))


def _rank_range(ranks: pd.Series) -> str:
    moved = f" ({ranks.min():.0f} to {ranks.max():.0f})" if ranks.nunique() > 1 else ""
    return number(ranks.iloc[0], ".0f") + moved


def _cold_start(results: Results, metrics: Sequence[str]) -> list[Table]:
    if "cold-start" not in results.tables:
        return []
    sides, tests = (
        results.tables["cold-start"]["side"].unique(),
        results.tables.get("cold-start-significance"),
    )
    return [
        _by_count(panel, None if tests is None else means.where(tests, side=side))
        for row in panels.cold_start(results)
        for side, panel in zip(sides, row, strict=True)
        if panel.metric in metrics
    ]


def summary_tables(results: Results) -> list[Table]:
    """The tables that close a run."""
    tables = [_standings(title, standings) for title, standings in headline_standings(results).items()]
    if len(results.tuned):
        tables.append(_settings(results.tuned))
    if "audit" in results.tables:
        tables += _audit(results.tables["audit"], with_values=not tables)
    return tables + _cold_start(results, ("rmse", "recall"))


def _short(values: Iterable[float]) -> list[str]:
    return [number(round(value, DIGITS), "z.5g") for value in values]


def claim_tables(results: Results) -> list[Table]:
    tables = []
    if (claims := results.tables.get("claims")) is not None:
        columns = {
            "Claim": claims["claim"],
            "Paper": _short(claims["paper"]),
            "Measured": _short(claims["measured"]),
            "Verdict": claims["verdict"],
        }
        note = "Where the paper gives no figure, we show the smallest of the leads that the claim asserts."
        tables.append(_plain("The paper's claims", columns, "lrrl", note * claims["paper"].hasnans))
    if (claims := results.tables.get("audit-claims")) is not None:
        columns = {
            "Claim": claims["claim"],
            "Holds": claims["holds"].astype(str) + " of " + claims["readings"].astype(str),
            "Nearest reading": claims["nearest"],
            "Paper": _short(claims["paper"]),
            "Measured": _short(claims["measured"]),
        }
        note = "The nearest reading was found after the fact, so its agreement confirms nothing."
        tables.append(_plain("The paper's claims under each reading", columns, "lrlrr", note))
    return tables


def _intervals(title: str, standing: Standing, tests: pd.DataFrame) -> Table:
    signed = f"+z.{DIGITS}f"
    ends = zip(tests["ci_low"], tests["ci_high"], strict=True)
    columns = {
        "Measure": tests["measure"],
        "Difference": [number(value, signed) for value in tests["difference"]],
        "95% interval": [f"{low:{signed}} to {high:{signed}}" if pd.notna(low) else "" for low, high in ends],
        "Holm p": ["< 0.001" if p < 0.001 else number(p, ".3f") for p in tests["p_holm"]],
    }
    return _plain(f"{title}: {standing.name} minus that of {tests['against'].iloc[0]}", columns, "lrrr")


def detail_tables(results: Results) -> list[Table]:
    """What the report adds to the summary."""
    tables = _cold_start(results, ("mae", "coverage"))
    if len(results.tables.get("popularity", ())):
        tables += map(_by_count, panels.popularity(results)[0])
    return tables + [
        _intervals(title, standing, standing.tests)
        for title, standings in headline_standings(results).items()
        for standing in standings
        if standing.tests is not None
    ]
