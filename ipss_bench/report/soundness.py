"""Catches a folder that was cut short or edited, before anything is drawn from it."""

from pandas.api.types import is_numeric_dtype

from ipss_bench.errors import InputError
from ipss_bench.report.figures import figure_names
from ipss_bench.results.folder import INFO_FILE, Results

# The columns that figures and tables read: those of text, then those of numbers.
_COLUMNS = {
    "accuracy": ("measure", "fold k mae rmse coverage"),
    "ranking": ("measure score", "fold k n precision recall ndcg"),
    "baselines": ("measure", "fold"),
    "popularity": ("measure group", "k mae rmse"),
    "baselines-popularity": ("measure group", "mae rmse"),
    "significance": ("metric measure against", "difference ci_low ci_high p_holm"),
    "claims": ("claim verdict", "paper measured"),
    "tuned": ("measure settings", "fold"),
    "audit": ("choice value measure metric", "result rank"),
    "audit-claims": ("claim nearest", "holds readings paper measured"),
    "cold-start-significance": ("side metric measure", "kept difference p_holm"),
    "cold-start": ("side measure", "kept mae rmse coverage recall"),
}
_INFO_KEYS = ("name", "command", "config", "data", "versions")


def require_sound(results: Results) -> None:
    if problem := _problem(results):
        raise InputError(f"{results.folder}: {problem}. Rerun the experiment.")


def _problem(results: Results) -> str | None:
    for key in _INFO_KEYS:
        if key not in results.info:
            return f"{INFO_FILE} has no '{key}'"
    for name, table in results.tables.items():
        texts, numbers = map(str.split, _COLUMNS.get(name, ("", "")))
        for column in texts + numbers:
            if column not in table:
                return f"{name}.csv has no column '{column}'"
            if column in numbers and len(table) and not is_numeric_dtype(table[column]):
                return f"{name}.csv has text in its column '{column}'"
    return None if figure_names(results) else "there are no result tables"
