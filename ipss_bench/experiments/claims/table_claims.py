"""Turns a pasted table into claims: a level for each cell, and the orders in each column."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from ipss_bench.config.plan import Plan
from ipss_bench.errors import InputError, about, nearest
from ipss_bench.experiments.claims.claim import Claim, make_claim
from ipss_bench.experiments.claims.forms import Statement, TableKeys
from ipss_bench.experiments.claims.pasted_table import Figure, PastedTable
from ipss_bench.experiments.claims.spellings import label_spelt, metric_spelt
from ipss_bench.experiments.numbers import numbers
from ipss_bench.metrics import METRICS, kind_of
from ipss_bench.results.schema import ALL
from ipss_bench.util.validation import validated

# These lie between 0 and 1, so a larger figure can only be a percentage.
_SHARES = (
    *("coverage", "precision", "recall", "ndcg", "f1", "map", "mrr", "hit_rate"),
    *("item_coverage", "gini", "long_tail_share"),
)
_SIZE = re.compile(r"(?:.*[^\d.,])?(\d+)(?:\.0)?\D*")  # as in 10, k = 10, @10 and Top-10


class PastedColumn(NamedTuple):
    """One column of a pasted table."""

    place: int  # among the columns of figures
    heading: str
    keys: dict[str, Any]  # those of a claim that say what its figures are, such as metric and k

    @property
    def dataset(self) -> str | None:
        """Return the data set that the column is about, if the table says."""
        return self.keys.get("dataset")


def columns_of(table: PastedTable, said: TableKeys) -> list[PastedColumn]:
    """Return the columns that have figures, each with what its heading and the table's keys say."""
    shared = said.model_dump(include={"k", "n", "score", "dataset"}, exclude_none=True)
    if said.metric is not None:
        shared |= _metric_keys(said.metric)
    columns: list[PastedColumn] = []
    with about(f"{table.path}, line {table.heading_line}"):
        for place, heading in enumerate(table.headings):
            if not any(row.figures[place] for row in table.rows):
                continue
            keys = shared | _heading_keys(heading, said.columns)
            if kind_of(keys["metric"]) == "errors" and said.columns == "metric":
                keys = {key: value for key, value in keys.items() if key not in ("n", "score")}
            if any(keys == column.keys for column in columns):
                raise InputError(
                    f"two columns stand for {heading}. Give each part of the table a file of its "
                    "own, and an entry under `tables`."
                )
            columns.append(PastedColumn(place=place, heading=heading, keys=keys))
    return columns


def table_claims(
    table: PastedTable, said: TableKeys, columns: list[PastedColumn], plan: Plan, number: int
) -> Iterator[Claim]:
    """Yield the claims of these columns. `number` is the table's place in its file, from 1."""
    labels = _labels_by_line(table, columns, plan)
    proposed = _proposed_label(table, said, plan)
    for column in columns:
        name = f"table-{number}-{column.heading}"
        values = {}
        levels = []
        for row in table.rows:
            figure = row.figures[column.place]
            if figure is None:
                continue
            label = labels[row.line]
            with about(f"{table.path}, line {row.line}, under '{column.heading}'"):
                digits = _as_measured(figure, column, said)
                values[label] = float(digits)
                keys = _keys_for(label, column, list(labels.values()), plan)
                level = {"measure": label, "value": values[label], "tolerance": said.tolerance}
                claim = _claim(f"{name}-level-{label}", keys | level, plan)
            levels.append(claim._replace(rounding=_rounding(digits)))
        # A spreadsheet saves 0.700 as 0.7, so the longest figure says how the column was rounded.
        rounding = min(claim.rounding for claim in levels)
        for claim in levels:
            yield claim._replace(rounding=rounding)
        with about(f"{table.path}, under '{column.heading}'"):
            yield from _orders(name, column, values, proposed, plan)


def _orders(
    name: str, column: PastedColumn, values: dict[str, float], proposed: str | None, plan: Plan
) -> Iterator[Claim]:
    """Yield a column's ranking, and the claim that `proposed` beats those printed as worse."""
    if len(set(values.values())) < 2:
        return
    yield _claim(
        f"{name}-ranking", _keys_among(list(values), column, plan) | {"ranking": values}, plan
    )
    if proposed is None or proposed not in values:
        return
    loss = METRICS[column.keys["metric"]].loss
    beaten = [label for label, value in values.items() if loss(value) > loss(values[proposed])]
    if beaten:
        keys = _keys_among([proposed, *beaten], column, plan)
        yield _claim(f"{name}-ordering", keys | {"measure": proposed, "beats": beaten}, plan)


def _claim(name: str, keys: dict[str, Any], plan: Plan) -> Claim:
    return make_claim(validated(Statement, keys | {"id": name}), plan, place=0)


def _keys_among(labels: list[str], column: PastedColumn, plan: Plan) -> dict[str, Any]:
    """Return the column's keys without a k or a score that none of these methods has."""
    offered = []
    for label in labels:
        offered += numbers(plan, label, column.keys["metric"])
    keys = dict(column.keys)
    for key in ("k", "score"):
        if all(getattr(number.key, key) is None for number in offered):
            keys.pop(key, None)
    return keys


def _keys_for(label: str, column: PastedColumn, labels: list[str], plan: Plan) -> dict[str, Any]:
    """Return the keys of one cell. A model needs no k, but some row must have the column's."""
    if _keys_among(labels, column, plan) != column.keys:
        return column.keys  # the claim then refuses the key that does not apply
    return _keys_among([label], column, plan)


def _labels_by_line(table: PastedTable, columns: list[PastedColumn], plan: Plan) -> dict[int, str]:
    """Return the label of each row that has a figure in these columns, by the row's line."""
    known = [*plan.labels, *plan.baselines]
    labels: dict[int, str] = {}
    unknown = []
    for row in table.rows:
        if not any(row.figures[column.place] for column in columns):
            continue
        label = label_spelt(row.name, known)
        if label is None:
            unknown.append(row)
        elif label in labels.values():
            raise InputError(
                f"{table.path}, line {row.line}: {label} has a row already. Delete one, or give "
                "each part of the table a file of its own."
            )
        else:
            labels[row.line] = label
    if unknown:
        first, *others = unknown
        message = f"{table.path}, line {first.line}: the config has no method '{first.name}'"
        if others:
            message += ", nor " + ", ".join(f"'{row.name}' (line {row.line})" for row in others)
        raise InputError(
            f"{message}. Its labels are {', '.join(known)}. Rename the row, add the method to the "
            "config with that `label`, or delete the row."
        )
    return labels


def _proposed_label(table: PastedTable, said: TableKeys, plan: Plan) -> str | None:
    """Return the label of the row that `proposed` names, if the key is given."""
    if said.proposed is None:
        return None
    known = [*plan.labels, *plan.baselines]
    label = label_spelt(said.proposed, known)
    if label is None or label not in [label_spelt(row.name, known) for row in table.rows]:
        hint = nearest(said.proposed, [row.name for row in table.rows])
        raise InputError(f"proposed: {table.path} has no row '{said.proposed}'. {hint}")
    return label


def _heading_keys(heading: str, axis: str) -> dict[str, Any]:
    """Return the keys of a claim that a column's heading stands for."""
    if not heading:
        raise InputError("a column of figures has no heading. Give it one, or delete it.")
    if axis == "dataset":
        return {"dataset": heading}
    if axis == "metric":
        return _metric_keys(heading)
    if re.fullmatch(r"(k\s*=\s*)?all", heading, re.IGNORECASE):
        return {axis: ALL}
    size = _SIZE.fullmatch(heading)
    if size is None:
        raise InputError(
            f"the heading '{heading}' is no value of {axis}. Delete that column, or set `columns` "
            "to what the headings are: k, n, metric or dataset."
        )
    return {axis: int(size[1])}


def _metric_keys(text: str) -> dict[str, Any]:
    metric, length = metric_spelt(text)
    if length is None:
        return {"metric": metric}
    return {"metric": metric, "n": length}


def _as_measured(figure: Figure, column: PastedColumn, said: TableKeys) -> Decimal:
    """Return a figure in our own units, in which a percentage is a share of 1."""
    metric = column.keys["metric"]
    is_share = metric in _SHARES
    is_marked = figure.is_percent or "%" in column.heading
    is_declared = said.percent and is_share
    if is_marked or is_declared:
        return figure.digits.scaleb(-2)
    if is_share and figure.digits > 1:
        raise InputError(
            f"{metric} is at most 1, but the figure is {figure.digits}. If the table is in "
            "percent, add `percent: true` to its entry under `tables`."
        )
    return figure.digits


def _rounding(digits: Decimal) -> float:
    """Return how far a value may be from these digits and still be printed as them."""
    last_place = int(digits.as_tuple().exponent)
    return 0.5 * 10.0**last_place
