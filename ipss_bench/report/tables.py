"""A run's tables, built once for the terminal, the page and LaTeX."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from ipss_bench.report.comparison import COVERAGE, LEVEL, Comparison, audit_comparisons, compare, sources
from ipss_bench.report.conclusions import VERDICTS, leading
from ipss_bench.report.names import AXIS_NAMES, BASELINE_NAMES, heading, number, setting_text, value_text
from ipss_bench.results.folder import Results
from ipss_bench.results.schema import DIGITS, TABLES


class Cell(NamedTuple):
    text: str
    place: float = 0  # 1 for the best of its column, 2 for the next
    is_significant: bool = False
    loses: bool = False  # to the baseline


class Group(NamedTuple):
    """Rows that are set apart from the others, under a heading if there is one."""

    heading: str
    rows: Sequence[Sequence[Cell]]


class Table(NamedTuple):
    name: str  # for LaTeX's \label
    title: str
    header: Sequence[str]
    align: str  # l or r for each column
    groups: Sequence[Group]
    note: str = ""

    @property
    def cells(self) -> list[Cell]:
        return [cell for group in self.groups for row in group.rows for cell in row]


def significance_key(against: str) -> str:
    return f"differs significantly from {against} (Holm-corrected p < {LEVEL})"


def plain_table(
    name: str, title: str, columns: Mapping[str, Iterable], align: str, note: str = "", by: Iterable[str] = ()
) -> Table:
    """`by` gives each row's heading."""
    rows = [[Cell("" if pd.isna(v) else str(v)) for v in row] for row in zip(*columns.values(), strict=True)]
    groups: dict[str, list[list[Cell]]] = {}
    for group, row in zip(list(by) or [""] * len(rows), rows, strict=True):
        groups.setdefault(group, []).append(row)
    return Table(name, title, list(columns), align, [Group(*group) for group in groups.items()], note)


def marked_groups(comparisons: Sequence[Comparison]) -> list[Group]:
    """A column for each setting of each comparison: the measures' rows, then the baselines'."""
    labels = {measure: each.label(measure) for each in comparisons for measure in each.values}
    rows = [[Cell(label)] for label in labels.values()]
    models = (str(each.baseline.name) for each in comparisons if each.baseline.count())
    baselines = {model: [Cell(BASELINE_NAMES[model])] for model in models}
    for each in comparisons:
        frames = (each.values, each.ranks * (each.metric != COVERAGE), each.significant, each.leads)
        arrays = [frame.reindex(columns=list(labels)).to_numpy().T.tolist() for frame in frames]
        for row, *parts in zip(rows, *arrays, strict=True):
            row += (
                Cell(number(v), at, abs(sign) == 1, lead < 0)
                for v, at, sign, lead in zip(*parts, strict=True)
            )
        for model, row in baselines.items():
            row += (Cell(number(value) * (model == each.baseline.name)) for value in each.baseline)
    return [Group("", part) for part in (rows, list(baselines.values())) if part]


def _by_metric(name: str, title: str, found: Iterable[Comparison]) -> Table:
    found = list(found)
    header = ["Measure", *(each.name for each in found)]
    return Table(name, title, header, "l" + "r" * len(found), marked_groups(found))


def _by_setting(name: str, each: Comparison) -> Table:
    by = str(each.values.index.name)
    axis = AXIS_NAMES[by][0].lower() + AXIS_NAMES[by][1:]
    title = f"{each.name} by {axis}" + f" ({setting_text(each.fixed)})" * bool(each.fixed)
    header = ["Measure", *map(value_text, each.values.index)]
    return Table(
        f"{name}-{each.metric}-by-{by}", title, header, "l".ljust(len(header), "r"), marked_groups([each])
    )


def _reported(results: Results) -> Iterator[tuple[str, str, list[Comparison]]]:
    """The name, title and metrics of each main table at the reported k and N."""
    for name, (table, fixed) in sources(results).items():
        if found := list(compare(results, table, **fixed).values()):
            yield name, heading(table, found[0].metric, found[0].fixed), found


def _tuned_settings(tuned: pd.DataFrame) -> Table:
    counts = {label: rows.value_counts() for label, rows in tuned.groupby("measure", sort=False).settings}
    settings = (json.loads(count.idxmax()) for count in counts.values())
    columns: dict[str, Iterable] = {
        "Measure": counts,
        "Folds": (f"{count.max()} of {count.sum()}" for count in counts.values()),
        "Settings": (", ".join(f"{key}={value}" for key, value in each.items()) for each in settings),
    }
    note = "tuned.csv has each fold's settings."
    return plain_table("settings", "Settings chosen most often", columns, "lrl", note)


def _audit_ranks(results: Results) -> Table:
    found = audit_comparisons(results, "rank").values()
    labels = list(dict.fromkeys(label for each in found for label in each.values))
    columns = {"Measure": labels} | {
        each.name: [_rank_range(ranks) for _, ranks in each.values.reindex(columns=labels).items()]
        for each in found
    }
    title = "Rank as configured (and its range over all choices)"
    return plain_table("audit", title, columns, "l" * len(columns))


def _rank_range(ranks: pd.Series) -> str:
    return number(ranks.iloc[0], ".0f") + f" ({ranks.min():.0f} to {ranks.max():.0f})" * (ranks.nunique() > 1)


def _cold_start(results: Results, is_summary: bool) -> Iterator[Table]:
    for side in results.tables["cold-start"]["side"].unique() if "cold-start" in results.tables else ():
        found = compare(results, "cold-start", "kept", side=side)
        for metric, each in found.items():
            if (metric in (leading(results, found), list(found)[-1]) and metric != COVERAGE) == is_summary:
                yield _by_setting(f"new-{side}s", each)


def summary_tables(results: Results) -> list[Table]:
    """The tables that close a run."""
    tables = [_by_metric(*each) for each in _reported(results)]
    if len(results.tuned):
        tables.append(_tuned_settings(results.tuned))
    if "audit" in results.tables:
        first = (each.head() for each in audit_comparisons(results).values())
        tables = [*(tables or [_by_metric("configured", "As configured", first)]), _audit_ranks(results)]
    return [*tables, *_cold_start(results, is_summary=True)]


def _short(values: Iterable[float]) -> list[str]:
    return [number(round(value, DIGITS), "z.5g") for value in values]


def claim_tables(results: Results) -> list[Table]:
    tables = []
    if (claims := results.tables.get("claims")) is not None:
        claims = claims.sort_values("verdict", key=lambda all_: all_.map(VERDICTS.index), kind="stable")
        columns = {
            "Claim": claims["claim"],
            "Paper": _short(claims["paper"]),
            "Measured": _short(claims["measured"]),
        }
        note = "Where the paper gives no figure, we show the smallest of the leads that the claim asserts."
        note, by = note * claims["paper"].hasnans, claims["verdict"].str.capitalize()
        tables.append(plain_table("claims", "The paper's claims", columns, "lrr", note, by))
    if (claims := results.tables.get("audit-claims")) is not None:
        columns = {
            "Claim": claims["claim"],
            "Holds": claims["holds"].astype(str) + " of " + claims["readings"].astype(str),
            "Nearest variant": claims["nearest"],
            "Paper": _short(claims["paper"]),
            "Measured": _short(claims["measured"]),
        }
        note = "The nearest variant was found after the fact, so its agreement confirms nothing."
        tables.append(
            plain_table("audit-claims", "The paper's claims under each variant", columns, "lrlrr", note)
        )
    return tables


def _intervals(name: str, title: str, found: list[Comparison]) -> Iterator[Table]:
    tests = pd.DataFrame([row | {"name": each.name} for each in found for row in each.tests])
    tests = tests.reindex(columns=[*TABLES["significance"].columns(), "name"])
    if len(tests):
        signed, ends = f"+z.{DIGITS}f", zip(tests["ci_low"], tests["ci_high"], strict=True)
        columns = {
            "Measure": map(found[0].label, tests["measure"]),
            "Difference": [number(value, signed) for value in tests["difference"]],
            "95% interval": [f"{low:{signed}} to {high:{signed}}" * pd.notna(low) for low, high in ends],
            "Holm p": ["< 0.001" if p < 0.001 else number(p, ".3f") for p in tests["p_holm"]],
        }
        title = f"{title}: each measure minus {tests['against'].iloc[0]}"
        yield plain_table(f"{name}-tests", title, columns, "lrrr", by=tests["name"])


def detail_tables(results: Results) -> list[Table]:
    """What the report adds to the summary."""
    tables = list(_cold_start(results, is_summary=False))
    if len(results.tables.get("popularity", ())):
        found = compare(results, "popularity", "group")
        tables += (_by_setting("errors", each) for metric, each in found.items() if metric != COVERAGE)
    return tables + [table for each in _reported(results) for table in _intervals(*each)]
