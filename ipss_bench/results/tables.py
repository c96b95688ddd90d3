"""Rows as a result table."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ipss_bench.results.schema import ALL, TABLES


def make_table(name: str, rows: Iterable[Mapping[str, Any]] | pd.DataFrame) -> pd.DataFrame:
    """In the schema's columns, with the metrics that the rows have. k and N stay whole beside empty cells."""
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
    frame = frame.reindex(columns=TABLES[name].columns(frame.columns))
    gapped = [size for size in ("k", "n") if size in frame and frame[size].isna().any()]
    return frame.astype({size: "Int64" for size in gapped if not frame[size].isin([ALL]).any()})
