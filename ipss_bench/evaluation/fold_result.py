"""All that is kept of one measure's evaluation on one fold."""

from typing import NamedTuple

from ipss_bench.evaluation.errors import Errors
from ipss_bench.evaluation.hits import Hits
from ipss_bench.evaluation.settings import Key


class FoldResult(NamedTuple):
    errors: Errors | None = None
    hits: Hits | None = None
    settings: str = ""  # what tuning chose, as JSON

    def parts(self) -> list[Errors | Hits]:
        return [part for part in (self.errors, self.hits) if part is not None]

    def values(self) -> dict[Key, float]:
        return {
            key: value
            for part in self.parts()
            for key, value in zip(part.names(), part.values().ravel().tolist(), strict=True)
        }
